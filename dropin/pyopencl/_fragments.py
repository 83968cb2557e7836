"""What the elementwise, reduction and scan kernels share."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any, Literal

import pyopencl as cl
from pyopencl._array import Array, Queue, WaitList, choose_queue, run
from pyopencl.tools import VectorArg
from wherry import _core

Arguments = str | Iterable[Any]
Options = str | Iterable[str] | None

_RESPELLED = {r"\blong\s+long\b": "long", r"\bsize_t\b": "ulong", r"\bbool\b": "uchar"}
_COMPLEX_HEADER = "#include <pyopencl-complex.h>\n"


def _declarator(argument: Any) -> str:
    if isinstance(argument, VectorArg):  # the engine sees to offsets
        argument = VectorArg(argument.dtype, argument.name)
    return argument if isinstance(argument, str) else str(argument.declarator())


def declare(arguments: Arguments, *more: str) -> str:
    """A parameter list, from one or from the argument objects of `pyopencl.tools`."""
    if isinstance(arguments, str):
        parts = [arguments.strip().rstrip(",")]
    else:
        parts = [_declarator(each) for each in arguments]
    text = "\n, ".join(filter(None, (*parts, *more)))
    for pattern, word in _RESPELLED.items():
        text = re.sub(pattern, word, text)
    return text


def make_kernel(
    kind: Literal["elementwise", "reduction", "scan"],
    name: str,
    options: Options,
    preamble: str,
    **fragments: Any,
) -> _core.ArrayKernel:
    """A kernel of the engine. Its complex types bring their header with them."""
    types = f"{fragments.get('arguments')} {fragments.get('type_name')} {preamble}"
    head = "#define PYOPENCL_ELWISE_CONTINUE continue\n"
    if "cdouble_t" in types:
        head += "#define PYOPENCL_DEFINE_CDOUBLE\n" + _COMPLEX_HEADER
    elif "cfloat_t" in types:
        head += _COMPLEX_HEADER
    words = shlex.split(options) if isinstance(options, str) else list(options or ())
    words += ["-I", cl._find_pyopencl_include_path()]
    preamble = f'{head}#line 1 "preamble"\n{preamble}'
    return _core.ArrayKernel(kind, name, preamble=preamble, options=tuple(words), **fragments)


def finds_elements_itself(declared: str, statements: str) -> bool:
    """Whether it does more with its index and its pointers than to pair the elements up."""
    pointers = re.findall(r"(\w+)\s*(?:,|$)", "".join(re.findall(r"\*[^,]*,?", declared)))
    rest = re.sub(r"\w+\s*\[\s*i\s*\]", "", statements)
    return bool({"i", *pointers} & set(re.findall(r"\w+", rest)))


def as_they_lie(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Flat views for such a kernel, or the engine would give all arrays the first one's order."""
    flags = [arg.flags for arg in args if isinstance(arg, Array)]
    if not any(each.fnc for each in flags) or not all(each.forc for each in flags):
        return args
    return tuple(a.ravel("F") if isinstance(a, Array) and a.flags.fnc else a for a in args)


def as_slice(indices: slice | range | None) -> slice | None:
    """A kernel's `range`, which may be given as either."""
    return (
        slice(indices.start, indices.stop, indices.step) if isinstance(indices, range) else indices
    )


def run_with_event(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    queue: Queue,
    wait_for: WaitList,
    build: Callable[[cl.CommandQueue], object],
    **options: Any,
) -> tuple[Any, cl.Event]:
    """Like `run`, for work that may write to any of its arrays. Gives an event too.

    On a profiled queue, `build` first compiles what the work needs.
    """
    queue, start = choose_queue(queue, args), None
    if queue.properties & cl.command_queue_properties.PROFILING_ENABLE:
        # Neither compiling nor waiting belongs in the profile.
        run(lambda *_: build(queue), *args, queue=queue, wait_for=wait_for)
        start, wait_for = cl.enqueue_marker(queue), None
    result = run(function, *args, queue=queue, wait_for=wait_for, **options)
    event = cl.enqueue_marker(queue)
    event._command_type, event._start = cl.command_type.NDRANGE_KERNEL, start
    for arg in args:
        if isinstance(arg, Array):
            arg._storage.note_write(queue)
    return result, event


def builder(*kernels: _core.ArrayKernel) -> Callable[[cl.CommandQueue], object]:
    """The `build` of run_with_event, for work that is made of these kernels."""
    return lambda queue: [kernel.module(queue.context) for kernel in kernels]
