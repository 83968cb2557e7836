"""Gives each round of each script a new process, on whichever `pycuda` this one has.

usage: on_pycuda.py SHARED_FOLDER FIRST_SEED NAME=COUNT...
"""

import functools
import itertools
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from worker import Rounds, check, serve

HERE = Path(__file__).parent
DEVICE_NAME = "import pycuda.autoinit; print(pycuda.autoinit.device.name())"


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def agree(result: np.ndarray, wanted: np.ndarray) -> bool:
    return np.abs(result - wanted.astype(float)).max() <= 1e-3 * np.abs(wanted).max()


def script_rounds(name: str, count: str, shared: Path, first_seed: int) -> Rounds:
    """Whoever runs a round second holds its result against the other contender's."""
    for seed in itertools.count(first_seed):
        first, second = (shared / f"{name}-{seed}-{turn}.npz" for turn in (1, 2))
        out = second if first.exists() else first
        mode = "with-reference" if out == first and seed == first_seed else "alone"
        python(HERE / "once.py", out, mode, HERE / "scripts" / f"{name}.py", count, seed)
        own = np.load(out)
        result = own["result"]
        if "reference" in own:
            check(agree(result[: len(own["reference"])], own["reference"]), "NumPy disagrees")
        elif out == second:
            check(agree(result, np.load(first)["result"]), "the other contender disagrees")
        yield own["seconds"]


def startup_rounds() -> Rounds:
    while True:
        start = time.perf_counter()
        python("-c", DEVICE_NAME)
        yield time.perf_counter() - start


def main() -> None:
    shared, first_seed = Path(sys.argv[1]), int(sys.argv[2])
    counts = dict(word.split("=") for word in sys.argv[3:])
    cases = {
        name: functools.partial(script_rounds, name, count, shared, first_seed)
        for name, count in counts.items()
    }
    serve(python("-c", DEVICE_NAME), cases | {"startup": startup_rounds})


if __name__ == "__main__":
    main()
