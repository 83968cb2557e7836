"""What the checker costs: the runtime suite's programs, with it and without."""

import dataclasses
from pathlib import Path

from harness import Row, Setup, Suite, at_most, limit

HERE = Path(__file__).parent
RUNTIME = HERE.parent / "runtime"
MIB = 1 << 20


def suite(setup: Setup) -> Suite:
    def beside_unchecked(case: str, title: str, *names: str) -> Row:
        pairs = [(f"{name}-checked/{case}", f"{name}/{case}") for name in names]
        # The bound is on the host's checks. On the cpu device the kernel is instrumented too.
        targets = [at_most(checked, 3, plain) for checked, plain in pairs if setup.on_gpu]
        return Row(f"check-{case}", title, [run for pair in pairs for run in pair], targets)

    arguments = str(RUNTIME / "kernels.cu"), str(MIB)
    plain = {
        "c": setup.program("bench_wherry", *arguments),
        "python": setup.dropin(RUNTIME / "on_pycuda.py", str(MIB)),
        "streams": setup.dropin(HERE / "on_streams.py"),
    }
    checked = {
        f"{name}-checked": dataclasses.replace(contender, environment={"WHERRY_CHECK": "1"})
        for name, contender in plain.items()
    }
    endurance = "python-checked/million", "streams-checked/million"
    rows = [
        beside_unchecked("launch", "a launch with three buffers", "c", "python"),
        beside_unchecked("graph", "each launch in a replayed graph of 100", "c"),
        beside_unchecked("frame", "pinned upload, launch and download over two streams", "streams"),
        Row(
            "check-million",
            "the process's growth over a million allocations and launches, or operations on frames",
            endurance,
            [limit(run, 4 * MIB) for run in endurance],
            rounds=1,
            unit="B",
        ),
    ]
    return Suite(plain | checked, rows)
