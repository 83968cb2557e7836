"""CUDA C on the cpu device, beside PoCL running the same kernels as OpenCL C."""

import dataclasses
import shutil
from pathlib import Path

from harness import Contender, Row, Setup, Suite, Target, at_most, faster

HERE = Path(__file__).parent
CLANG, GCC, POCL = "wherry-clang", "wherry-gcc", "pocl"
NO_SLOWER = at_most(CLANG, 1.3, POCL)
THRICE_AS_FAST = faster(CLANG, 3, POCL)


def row(name: str, title: str, target: Target, rounds: int = 15) -> Row:
    return Row(name, title, [CLANG, GCC, POCL], [target], rounds=rounds)


ROWS = [
    row("saxpy", "2^20 items", NO_SLOWER),
    row("stencil", "five points, 1000 x 1000", NO_SLOWER),
    row("mandelbrot", "512 x 512, up to 256 turns", NO_SLOWER),
    row("nbody", "2048 bodies", NO_SLOWER),
    row("histogram", "2^21 bytes, by atomics", NO_SLOWER),
    row("reduction", "2^18 items, in shared memory", THRICE_AS_FAST),
    row("matmul", "256 x 256, in tiles of 16", THRICE_AS_FAST),
    row("stride", "saxpy as a grid-stride loop", THRICE_AS_FAST),
    row(
        "cold-compile",
        "compile a new saxpy, not the first, and run it once",
        THRICE_AS_FAST,
        rounds=5,
    ),
    row("cold-compile-include", "the same with an #include", THRICE_AS_FAST, rounds=5),
    row("cold-compile-alone", "the first again, after a pause", THRICE_AS_FAST, rounds=3),
]


def wherry_with(setup: Setup, compiler: str) -> Contender:
    contender = setup.program("bench_cpu_wherry", str(HERE / "kernels.cu"))
    if not shutil.which(compiler):
        return dataclasses.replace(contender, absent=f"{compiler} is not installed")
    return dataclasses.replace(contender, environment={"WHERRY_CXX": compiler})


def suite(setup: Setup) -> Suite:
    pocl = setup.program("bench_cpu_pocl", str(HERE / "kernels.cl"), ours=False)
    pocl = dataclasses.replace(pocl, environment={"POCL_KERNEL_CACHE": "0"})
    contenders = {CLANG: wherry_with(setup, "clang++"), GCC: wherry_with(setup, "g++"), POCL: pocl}
    return Suite(contenders, ROWS)
