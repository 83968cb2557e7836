"""What tracing costs when it is on, and what the observers' hooks cost when nobody watches."""

import dataclasses
import os

from harness import BENCH, Row, Setup, Suite, Target, at_most, exceeds_by

MIB = 1 << 20
CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU = 2, 4


def traced_row(name: str, title: str) -> Row:
    return Row(f"trace-{name}", title, [f"on/{name}", f"off/{name}"], [within_budget(name)], 15)


def within_budget(case: str, suffix: str = "") -> Target:
    return exceeds_by(f"on{suffix}/{case}", 2e-6, f"off{suffix}/{case}")


ROWS = [
    traced_row("launch", "a launch from C, in a loop that is bound by launches"),
    Row(
        "trace-launch-py",
        "the same through the PyCUDA drop-in",
        ["on-py/launch", "off-py/launch"],
        [within_budget("launch", "-py")],
        rounds=15,
    ),
    traced_row("launch-wait", "a launch, and a wait for it"),
    traced_row("launch-long", "the host's time to launch a kernel of about 100 us"),
    traced_row("launch-long-wait", "such a kernel, and a wait for it"),
    traced_row("launch-longest", "the host's time to launch one of 2 ms, which is always timed"),
    Row(
        "trace-launch-opencl",
        "a launch through the PyOpenCL drop-in",
        ["on-cl/launch", "off-cl/launch"],
        [within_budget("launch", "-cl")],
        rounds=15,
    ),
    Row(
        "trace-off",
        "a launch from C with nobody watching, beside a build without the hook",
        ["off/launch", "off/launch-unhooked"],
        [at_most("off/launch", 1.01, "off/launch-unhooked")],
        rounds=41,
    ),
    Row(
        "trace-memory",
        "the process's peak memory after a million launches",
        ["on/memory", "off/memory"],
        [exceeds_by("on/memory", 32 * MIB, "off/memory")],
        rounds=1,
        unit="B",
    ),
]


def suite(setup: Setup) -> Suite:
    device_type = CL_DEVICE_TYPE_GPU if setup.on_gpu else CL_DEVICE_TYPE_CPU
    off = {
        "off": setup.program("bench_trace"),
        "off-py": setup.dropin(BENCH / "runtime/on_pycuda.py", str(MIB)),
        "off-cl": setup.dropin(BENCH / "opencl/on_pyopencl.py", str(MIB), str(device_type)),
    }
    on = {
        name.replace("off", "on"): dataclasses.replace(x, environment={"WHERRY_TRACE": os.devnull})
        for name, x in off.items()
    }
    return Suite(off | on, ROWS)
