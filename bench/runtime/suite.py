"""Launches, pools, copies, compiles and graphs, beside the raw driver, PyCUDA and CuPy."""

import dataclasses
from pathlib import Path

from harness import Row, Setup, Suite, at_most, faster, limit, share

HERE = Path(__file__).parent
MIB = 1 << 20
C, DROPIN = "wherry-c", "wherry-py"
PYTHON = [DROPIN, "pycuda", "cupy"]
ALL = [C, DROPIN, "driver", "pycuda", "cupy"]


def copy_rows(large: int) -> list[Row]:
    rows = []
    for way, wanted in (("upload", 0.75), ("download", 0.65)):
        pinned = f"driver/pinned-{way}"
        targets = [share(C, wanted, pinned), share(DROPIN, wanted, pinned)]
        title = f"{large // MIB} MiB of ordinary memory"
        rows.append(Row(way, title, [*ALL, pinned], targets, rounds=5, moved_bytes=large))
    for way in ("upload", "download"):
        for size in ("4B", "4KiB", "64KiB", "1MiB"):
            targets = [at_most(DROPIN, 1, "pycuda")]
            rows.append(Row(f"{way}-{size}", "ordinary memory", PYTHON, targets, rounds=21))
    title = f"pinned memory kept after copying {4 * large // MIB} MiB each way"
    return [*rows, Row("staging", title, [C], [limit(C, 128 * MIB)], rounds=1, unit="B")]


ROWS = [
    Row(
        "launch",
        "kernel(a, b, c, np.int32(n), block=..., grid=...), and the same from C",
        [*ALL, f"{DROPIN}/prepared", "pycuda/prepared"],
        [at_most(C, 1.05, "driver"), at_most(DROPIN, 1.25, "driver")],
        rounds=25,
    ),
    Row(
        "graph",
        "each launch in a replayed graph of 100",
        [C, "driver", "cupy"],
        [at_most(C, 1.1, "driver")],
        rounds=25,
    ),
    Row(
        "alloc",
        "allocate and free 4 MiB",
        ALL,
        [faster(DROPIN, 100, "pycuda"), faster(DROPIN, 1, "cupy")],
    ),
    Row(
        "alloc-busy",
        "the host's time to allocate, launch and free, with a long kernel in flight",
        [*PYTHON, f"{DROPIN}/alloc-idle"],
        [at_most(DROPIN, 1.5, f"{DROPIN}/alloc-idle")],
    ),
    Row(
        "alloc-growth",
        "memory that 100 of those take beyond their first block",
        PYTHON,
        [limit(DROPIN, 0)],
        rounds=3,
        unit="B",
    ),
    Row(
        "million",
        "the process's growth over a million launches, each with a new allocation",
        [DROPIN],
        [limit(DROPIN, MIB)],
        rounds=1,
        unit="B",
    ),
    Row("pinned", "pagelocked_empty of 16 MiB, repeated", PYTHON, [faster(DROPIN, 100, "pycuda")]),
    Row(
        "compile-first",
        "a new small kernel, as a process's first",
        [DROPIN, "pycuda"],
        [faster(DROPIN, 5, "pycuda")],
        rounds=3,
    ),
    Row("compile", "a new small kernel, later on", PYTHON, [faster(DROPIN, 5, "pycuda")], rounds=5),
    Row("compile-cached", "the same kernel again", PYTHON, [limit(DROPIN, 2e-3)]),
]


def suite(setup: Setup) -> Suite:
    large = (256 if setup.on_gpu else 32) * MIB
    arguments = (str(HERE / "kernels.cu"), str(large))
    peers = {
        "driver": setup.program("bench_driver", *arguments, ours=False),
        "pycuda": setup.peer(HERE / "on_pycuda.py", str(large)),
        "cupy": setup.python(HERE / "on_cupy.py", str(large)),
    }
    if not setup.on_gpu:
        peers = {name: dataclasses.replace(x, absent="it needs a GPU") for name, x in peers.items()}
    ours = {
        C: setup.program("bench_wherry", *arguments),
        DROPIN: setup.dropin(HERE / "on_pycuda.py", str(large)),
    }
    return Suite(ours | peers, [*ROWS, *copy_rows(large)])
