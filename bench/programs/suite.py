"""Whole PyCUDA scripts, run unchanged on PyCUDA and on the drop-in."""

import atexit
import dataclasses
import shutil
import tempfile
import time
from pathlib import Path

from harness import Mean, Row, Setup, Suite, at_most, faster

HERE = Path(__file__).parent
DROPIN, PEER = "wherry-py", "pycuda"

# Each script's loop count, which makes PyCUDA take a second or two on a GPU.
SCRIPTS = {
    "time_stepping": (40_000, "steps of two small launches"),
    "small_arrays": (5_000, "rounds of allocate, upload, launch and download, of 4 KB"),
    "large_arrays": (16, "rounds of the same, of 256 MiB"),
    "video_frames": (60, "4K frames, through new streams and pinned arrays"),
    "array_arithmetic": (1_000, "steps of arithmetic and a sum on 10^6 floats"),
    "generated_kernels": (4, "kernels generated, compiled and run"),
}


def suite(setup: Setup) -> Suite:
    counts = {name: n if setup.on_gpu else max(n // 50, 1) for name, (n, _) in SCRIPTS.items()}
    shared = tempfile.mkdtemp(prefix="wherry-bench-")
    atexit.register(shutil.rmtree, shared)
    # Seeds that no earlier run has had keep the generated kernels out of both caches.
    words = [shared, str(time.time_ns()), *(f"{name}={n}" for name, n in counts.items())]
    peer = setup.peer(HERE / "on_pycuda.py", *words)
    contenders = {
        DROPIN: setup.dropin(HERE / "on_pycuda.py", *words),
        PEER: peer if setup.on_gpu else dataclasses.replace(peer, absent="it needs a GPU"),
    }
    rows = [
        Row(name, f"{counts[name]:,} {what}", [DROPIN, PEER], [at_most(DROPIN, 1, PEER)], rounds=3)
        for name, (_, what) in SCRIPTS.items()
    ]
    startup = Row("startup", "a process that only opens a context", [DROPIN, PEER], rounds=3)
    mean = Mean("programs", list(SCRIPTS), faster(DROPIN, 4, PEER))
    return Suite(contenders, [*rows, startup], [mean])
