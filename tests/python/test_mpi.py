"""wherry.mpi, and through it the C library; and PyCUDA programs that use mpi4py by themselves."""

import functools
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from mpi_launch import mpirun, run_cases

import wherry

HERE = Path(__file__).parent
BACKEND = wherry.find_device().backend

# Between them: every back end, both paths, and progress with a thread and without.
JOBS = {
    "threaded": {"WHERRY_DEVICE": BACKEND},
    "funneled-staged": {
        "WHERRY_DEVICE": BACKEND,
        "WHERRY_MPI_STAGED": "1",
        "MPI4PY_RC_THREAD_LEVEL": "funneled",
    },
    "opencl": {"WHERRY_DEVICE": "opencl"},
    # A GPU's memory has to be within reach of an MPI that need not be CUDA-aware.
    "pycuda": {"WHERRY_MANAGED": "1"},
}


def cases_in(script):
    return tuple(re.findall(r"^def (case_\w+)", (HERE / script).read_text(), re.MULTILINE))


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    @functools.cache
    def run(script, names, ranks, job):
        folder = tmp_path_factory.mktemp(job)
        return run_cases(HERE / script, names, ranks, folder, WHERRY_CPU_DEVICES="3", **JOBS[job])

    def check(script, case, ranks, job):
        names = cases_in(script) if case.startswith("case_") else (case,)
        if problem := run(script, names, ranks, job)[case]:
            pytest.fail(problem, pytrace=False)

    return check


@pytest.mark.parametrize("case", cases_in("mpi_cases.py"))
@pytest.mark.parametrize(
    "job", ["threaded", "funneled-staged", pytest.param("opencl", marks=pytest.mark.opencl)]
)
def test_on_four_ranks(check, job, case):
    check("mpi_cases.py", case, 4, job)


@pytest.mark.gpu
def test_a_message_over_2_gib_and_an_all_reduce_in_pieces(check):
    check("mpi_cases.py", "long_messages", 4, "threaded")


@pytest.mark.parametrize("case", cases_in("mpi_pycuda_cases.py"))
def test_programs_on_three_ranks(check, case):
    check("mpi_pycuda_cases.py", case, 3, "pycuda")


@pytest.mark.gpu
@pytest.mark.parametrize("managed", ["0", "1"])
def test_a_view_that_would_crash_mpi_comes_with_a_warning(run_python, managed):
    done = run_python(
        """
        import ctypes, pycuda.autoinit, pycuda.driver
        from mpi4py import MPI
        pycuda.driver.mem_alloc(8).as_buffer(8)
        print(ctypes.CDLL(MPI.__file__).MPIX_Query_cuda_support())
        """,
        WHERRY_MANAGED=managed,
    )
    assert done.returncode == 0, done.stderr
    assert ("not CUDA-aware" in done.stderr) == (managed == done.stdout.strip() == "0")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def test_ranks_that_start_together_build_once(tmp_path):
    log, mpicc = tmp_path / "log", shutil.which("mpicc")
    counting = script(tmp_path / "cc", f'echo >>{shlex.quote(str(log))}; exec {mpicc} "$@" -O0')
    program = """if True:
        import os, wherry._mpi_build as build, wherry.mpi
        wherry.mpi.find_device()
        os.environ["MPICC"] = "not-needed-again"
        build.load()
    """
    cache = tmp_path / "cache"
    done = mpirun(3, sys.executable, "-c", program, MPICC=counting, WHERRY_CACHE_DIR=str(cache))
    assert done.returncode == 0, done.stderr
    assert log.read_text() == "\n"
    assert sorted(path.suffix for path in (cache / "mpi").iterdir()) == ["", ".so"]


def test_a_missing_broken_or_foreign_mpicc_is_explained(tmp_path, run_python):
    (tmp_path / "other.c").write_text("int MPI_Init(void) { return 0; }")
    compilers = [
        "no-such-mpicc",
        script(tmp_path / "broken", "echo no licence >&2; exit 1"),
        script(
            tmp_path / "foreign",
            f'while [ "$1" != -o ]; do shift; done; exec cc -shared -o "$2" {tmp_path}/other.c',
        ),
    ]
    done = run_python(
        f"""
        import os, wherry, wherry.mpi
        for os.environ["MPICC"] in {compilers}:
            try:
                wherry.mpi.find_device()
            except wherry.Error as error:
                print(repr(error))
        """,
        WHERRY_CACHE_DIR=str(tmp_path / "cache"),
        MPI4PY_RC_INITIALIZE="0",
    )
    missing, broken, foreign = done.stdout.splitlines()
    assert re.match("UnavailableError.*there is no no-such-mpicc. Set MPICC", missing)
    assert re.match("CompileError.*no licence", broken)
    assert re.match("UnavailableError.*another MPI. Set MPICC", foreign)
    assert [path.name for path in (tmp_path / "cache/mpi").iterdir()] == ["lock"]
