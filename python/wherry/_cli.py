"""The `wherry` command."""

import argparse
import os
import sys
import textwrap
from typing import NoReturn

from ._core import BACKENDS, VERSION, Device, find_device
from ._devices import devices
from ._install import install
from ._process import start_trace
from ._tally import supervise
from .errors import Error, UnavailableError


def _describe(device: Device) -> str:
    kinds = {"cpu": "cores", "opencl": "compute units"}
    units = kinds.get(device.backend, f"multiprocessors, {device.target}")
    return f"{device.name}, {device.memory_bytes / 2**30:.1f} GiB, {device.compute_units} {units}"


def _print_row(name: str, text: str) -> None:
    print(f"{name:9} " + textwrap.indent(text, " " * 10).lstrip())


def _list_devices() -> int:
    status = 0
    for backend in BACKENDS:
        try:
            for device in devices(backend):
                _print_row(device.id, _describe(device))
        except UnavailableError as error:
            _print_row(backend, f"absent: {error}")
        except Error as error:
            _print_row(backend, f"broken: {error}")
            status = 1
    try:
        _print_row("default", find_device().id)
    except Error as error:
        _print_row("default", f"none: {error}")
        status = 1
    return status


def _interpreter_options() -> list[str]:
    """What stood between `python` and this command."""
    options = sys.orig_argv[1 : -len(sys.argv)]
    if options and options[-1].startswith("-") and options[-1].endswith("m"):
        options[-1] = options[-1].removesuffix("m")
    return [option for option in options if option != "-"]


def _start_trace(path: str) -> None:
    if not path or path.endswith(".py"):
        sys.exit(f"wherry run: --trace needs a file to write, such as out.json, not {path!r}")
    os.environ["WHERRY_TRACE"] = path
    try:
        start_trace()
    except Error as error:
        sys.exit(f"wherry run: {error}")


def _run(options: argparse.Namespace, program: list[str]) -> NoReturn:
    """Replaces this process, so the program sees exactly what `python` would give it."""
    if sys.flags.ignore_environment:
        sys.exit("wherry run: the drop-in is found through PYTHONPATH, which -E and -I ignore")
    if options.device:
        os.environ["WHERRY_DEVICE"] = options.device
    if options.check:
        os.environ["WHERRY_CHECK"] = "1"
    if options.trace is not None:
        _start_trace(options.trace)
    install()
    if options.check:
        supervise()
    os.execv(sys.executable, [sys.executable, *_interpreter_options(), *program])


def _split_off_program(words: list[str]) -> tuple[list[str], list[str]]:
    """The words for this command, and those that `run` hands to Python."""
    if words[:1] != ["run"]:
        return words, []
    end = 1
    while end < len(words) and (words[end].startswith("--") or words[end] == "-h"):
        if words[end] == "--":
            return words[:end], words[end + 1 :]
        end += 2 if words[end] in ("--device", "--trace") else 1
    return words[:end], words[end:]


def main() -> int:
    parser = argparse.ArgumentParser(prog="wherry", description="Run kernels on a GPU or the CPU.")
    parser.add_argument("--version", action="version", version=f"wherry {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("devices", help="list the devices, and say why a back end is absent")
    run = commands.add_parser(
        "run",
        help="run a PyCUDA or PyOpenCL program on Wherry",
        usage="wherry run [--device DEVICE] [--check] [--trace FILE]\n"
        "                  (script.py | -m module | -c code) [argument ...]",
        allow_abbrev=False,
    )
    run.add_argument("--device", help="cpu, cuda:1, opencl or the like; sets WHERRY_DEVICE")
    run.add_argument(
        "--check", action="store_true", help="report races and bad accesses; sets WHERRY_CHECK"
    )
    run.add_argument(
        "--trace",
        metavar="FILE",
        help="write a timeline, as JSON for Perfetto or as an .html page; sets WHERRY_TRACE",
    )

    own_words, program = _split_off_program(sys.argv[1:])
    options = parser.parse_args(own_words)
    if options.command == "devices":
        return _list_devices()
    if not program:
        run.error("name a script, or a module after -m")
    _run(options, program)
