"""Starts ranks with mpirun, and runs many cases in one job, since its start is what costs."""

import json
import os
import subprocess
import sys
import traceback
from pathlib import Path

SECONDS = 110
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    # The ranks share one machine, and looking for a network takes longer than most cases.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OPENBLAS_NUM_THREADS": "1",
}


def mpirun(ranks, *command, **environment):
    return subprocess.run(
        ["mpirun", "--timeout", str(SECONDS), "-n", str(ranks), *map(str, command)],
        env=ENVIRONMENT | dict(os.environ) | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


def serve(namespace):
    """Runs a script's `case_` functions in order on this rank, and records how each ended."""
    from mpi4py import MPI

    outcomes, path = {}, Path(sys.argv[1], f"{MPI.COMM_WORLD.rank}.json")
    for name in sys.argv[2:]:
        try:
            namespace[name]()
            outcomes[name] = "passed"
        except BaseException:  # pytest.raises fails with more than an Exception
            outcomes[name] = traceback.format_exc()
        path.with_suffix(".new").write_text(json.dumps(outcomes))
        path.with_suffix(".new").replace(path)
        if outcomes[name] != "passed":
            os._exit(1)  # mpirun then ends the other ranks, which may be waiting for this one.


def run_cases(script, names, ranks, folder, **environment):
    """What went wrong in each case of a script that calls `serve`: nothing, if it passed."""
    command = [sys.executable, "-m", "wherry", "run", script, folder, *names]
    done = mpirun(ranks, *command, **environment)
    paths = [folder / f"{rank}.json" for rank in range(ranks)]
    outcomes = [json.loads(path.read_text()) if path.exists() else {} for path in paths]
    problems = {}
    for name in names:
        found = [each.get(name, "did not finish") for each in outcomes]
        problems[name] = "".join(
            f"rank {rank}: {text}\n" for rank, text in enumerate(found) if text != "passed"
        )
    if done.returncode:
        first_failed = next((name for name in names if problems[name]), names[-1])
        problems[first_failed] += f"exit status {done.returncode}\n{done.stderr}"
    return problems
