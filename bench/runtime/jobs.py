"""The jobs that are timed from Python. Each library supplies the calls, and shares the rest.

Where a call takes only microseconds, the library supplies the loop too, so that nothing but the
call is timed.
"""

import functools
import itertools
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from worker import Rounds, check, serve

KERNELS = Path(__file__).with_name("kernels.cu")
ITEMS = 256
BLOCK_BYTES = 4 << 20
PINNED_BYTES = 16 << 20
SMALL_COPIES = {"4B": 4, "4KiB": 4 << 10, "64KiB": 64 << 10, "1MiB": 1 << 20}
BUSY_CYCLES = 30_000_000
RELAYS = 100
CACHE_VARIABLES = ("WHERRY_CACHE_DIR", "PYCUDA_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")

Memory = Any  # on the device, in the library's own terms


class Library(Protocol):
    device_name: str

    def synchronize(self) -> None: ...
    def allocate(self, size: int) -> Memory: ...
    def upload(self, to: Memory, host: NDArray[Any], count: int = 1) -> None: ...
    def download(self, host: NDArray[Any], source: Memory, count: int = 1) -> None: ...
    def allocate_and_free(self, count: int) -> None: ...
    def pin_and_free(self, count: int) -> None: ...
    def launch_add(self, a: Memory, b: Memory, c: Memory, count: int) -> None: ...
    def keep_busy(self) -> None: ...

    def relay(self, total: Memory, tell: bool = False) -> int:
        """Allocates a block, launches relay(total, block) and frees it. Can tell its address."""

    def compile(self, source: str, name: str) -> Callable[[Memory], object]:
        """Compiles and loads a kernel, and returns a function that launches one thread of it."""


def timed(library: Library, work: Callable[[], object]) -> float:
    library.synchronize()
    start = time.perf_counter()
    work()
    library.synchronize()
    return time.perf_counter() - start


def repeatedly(library: Library, loop: Callable[[int], object]) -> Rounds:
    """Seconds for each pass of a loop, which is made long enough to time."""
    loop(1)
    count = 1
    while timed(library, functools.partial(loop, count)) < 0.005:
        count *= 2
    while True:
        yield timed(library, functools.partial(loop, count)) / count


def on_device(library: Library, host: NDArray[Any]) -> Memory:
    memory = library.allocate(host.nbytes)
    library.upload(memory, host)
    return memory


def read_int(library: Library, memory: Memory) -> int:
    host = np.empty(1, np.int32)
    library.download(host, memory)
    return int(host[0])


def launches(library: Library, loop: Callable[..., object], count: int = 3000) -> Rounds:
    ramp = np.arange(ITEMS, dtype=np.float32)
    a, b, c = (on_device(library, x) for x in (ramp, ramp, np.full_like(ramp, 2)))
    result = np.empty_like(ramp)
    while True:
        library.upload(a, ramp)
        loop(a, b, c, 5)
        seconds = timed(library, lambda: loop(a, b, c, count))
        library.download(result, a)
        check(np.array_equal(result, ramp * (1 + 2 * (5 + count))), "launches were lost")
        yield seconds / count


def relays(library: Library, busy: bool) -> Rounds:
    """The host's time alone: a library that stalls pays for the kernel that is in flight."""
    while True:
        total = on_device(library, np.zeros(1, np.int32))
        library.synchronize()
        if busy:
            library.keep_busy()
        start = time.perf_counter()
        for _ in range(RELAYS):
            library.relay(total)
        seconds = time.perf_counter() - start
        check(read_int(library, total) == RELAYS, "launches were lost")
        yield seconds / RELAYS


def growth(library: Library) -> Rounds:
    while True:
        total = on_device(library, np.zeros(1, np.int32))
        library.keep_busy()
        blocks = {library.relay(total, tell=True) for _ in range(RELAYS)}
        check(read_int(library, total) == RELAYS, "launches were lost")
        yield (len(blocks) - 1) * BLOCK_BYTES


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def endurance(library: Library) -> Rounds:
    """The round of warm-up is shorter: it need only fill the pools and the driver's queues."""
    for count in itertools.chain([50_000], itertools.repeat(1_000_000)):
        total = on_device(library, np.zeros(1, np.int32))
        before = resident_bytes()
        for _ in range(count):
            library.relay(total)
        check(read_int(library, total) == count, "launches were lost")
        yield max(0, resident_bytes() - before)


def copies(library: Library, size: int, up: bool) -> Rounds:
    sent = np.random.default_rng(0).integers(2**32, size=size // 4, dtype=np.uint32)
    received = np.ones_like(sent)
    memory = library.allocate(size)
    upload = functools.partial(library.upload, memory, sent)
    download = functools.partial(library.download, received, memory)
    rounds = repeatedly(library, upload if up else download)
    while True:
        # Every page differs from the last round's, so a copy that leaves one out is caught.
        sent[::1024] += 1
        if not up:
            upload()
        seconds = next(rounds)
        if up:
            download()
        check(np.array_equal(sent, received), "the bytes changed on their round trip")
        yield seconds


def compile_once(library: Library, answer: int) -> float:
    source = f'extern "C" __global__ void tell(int *out) {{ *out = {answer} + threadIdx.x; }}'
    out = on_device(library, np.zeros(1, np.int32))
    library.synchronize()
    start = time.perf_counter()
    tell = library.compile(source, "tell")
    seconds = time.perf_counter() - start
    tell(out)
    check(read_int(library, out) == answer, "the kernel is not the one that was compiled")
    return seconds


def compiles(library: Library, cached: bool) -> Rounds:
    answer = secrets.randbits(30)
    while True:
        yield compile_once(library, answer if cached else secrets.randbits(30))


def first_compiles() -> Rounds:
    """Each in a new process, which has yet to load or start its compiler."""
    while True:
        yield float(subprocess.check_output([sys.executable, sys.argv[0], "first"]).split()[-1])


def main(
    make: Callable[[], Library], own: Callable[[Any], dict[str, Callable[[], Rounds]]]
) -> None:
    """The command line holds the size of the large copies, or "first"."""
    if sys.argv[1] == "first":
        print(compile_once(make(), secrets.randbits(30)))
        return
    with tempfile.TemporaryDirectory(prefix="wherry-bench-") as cache:
        os.environ.update({name: tempfile.mkdtemp(dir=cache) for name in CACHE_VARIABLES})
        library = make()
        cases: dict[str, Callable[[], Rounds]] = {
            "launch": lambda: launches(library, library.launch_add),
            "alloc": lambda: repeatedly(library, library.allocate_and_free),
            "alloc-busy": lambda: relays(library, busy=True),
            "alloc-idle": lambda: relays(library, busy=False),
            "alloc-growth": lambda: growth(library),
            "million": lambda: endurance(library),
            "pinned": lambda: repeatedly(library, library.pin_and_free),
            "compile-first": first_compiles,
            "compile": lambda: compiles(library, cached=False),
            "compile-cached": lambda: compiles(library, cached=True),
        }
        sizes = {f"-{label}": size for label, size in SMALL_COPIES.items()} | {"": int(sys.argv[1])}
        for suffix, size in sizes.items():
            cases[f"upload{suffix}"] = functools.partial(copies, library, size, up=True)
            cases[f"download{suffix}"] = functools.partial(copies, library, size, up=False)
        serve(library.device_name, cases | own(library))
