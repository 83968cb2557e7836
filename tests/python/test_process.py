"""The wherry command, install(), and how a process ends."""

import importlib.metadata
import os
import sys
from pathlib import Path

import pytest
from programs import attempt

import wherry

LOAD_KERNELS = f"""
import numpy as np, wherry
source = open({str(Path(__file__).with_name("kernels.cu"))!r}).read()
kernels = wherry.Module(source, name="kernel.cu", extern_c=True)
"""


@pytest.fixture
def rival(tmp_path):
    """A search path that has another pycuda on it, and not the drop-in."""
    (tmp_path / "site/pycuda").mkdir(parents=True)
    (tmp_path / "site/pycuda/__init__.py").write_text("")
    others = [path for path in os.environ["PYTHONPATH"].split(os.pathsep) if "dropin" not in path]
    return os.pathsep.join([str(tmp_path / "site"), *others])


def command(*words, interpreter=(), **environment):
    return attempt(sys.executable, *interpreter, "-m", "wherry", *words, **environment)


def test_devices_lists_every_back_end(context):
    result = command("devices")
    rows = dict(line.split(None, 1) for line in result.stdout.splitlines() if line[0] != " ")
    assert result.returncode == 0
    assert rows["default"] == context.device.id
    assert context.device.name in rows[context.device.id]
    assert "cuda:0" in rows or "libcuda" in result.stdout


@pytest.mark.cpu
def test_run_reaches_scripts_and_their_children(tmp_path, rival):
    script = tmp_path / "a script.py"
    script.write_text("""
import multiprocessing, sys
import pycuda.autoinit

def device_id():
    return pycuda.autoinit.device.native.id

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(device_id), sys.argv[1:], sys.flags.optimize)
    sys.exit(7)
""")
    words = ("run", "--device", "cpu", str(script), "--device", "x y")
    result = command(*words, interpreter=["-O"], PYTHONPATH=rival)
    assert result.stdout == "cpu:0 ['--device', 'x y'] 1\n", result.stderr
    assert result.returncode == 7


@pytest.mark.cpu
def test_run_takes_a_module(tmp_path, rival):
    (tmp_path / "site/program.py").write_text("import pycuda; print(pycuda.WHERRY_VERSION)")
    assert command("run", "-m", "program", PYTHONPATH=rival).stdout == f"{wherry.__version__}\n"


@pytest.mark.cpu
@pytest.mark.parametrize("words", [["run"], ["run", "--device"], ["run", "--fast", "x.py"]])
def test_usage_errors(words):
    result = command(*words)
    assert result.returncode == 2
    assert "usage" in result.stderr


@pytest.mark.cpu
def test_install_leaves_an_imported_pycuda_alone(run_python, rival):
    result = run_python("import wherry, pycuda; wherry.install()", PYTHONPATH=rival)
    assert "StateError: PyCUDA itself is imported already" in result.stderr


def test_exit_flushes_what_kernels_printed(run_python):
    result = run_python("""
        import pycuda.autoinit
        from pycuda.compiler import SourceModule
        source = '#include <stdio.h>\\n__global__ void greet() { printf("hello\\\\n"); }'
        SourceModule(source).get_function("greet")(block=(2, 1, 1))
        """)
    assert (result.stdout, result.returncode) == ("hello\nhello\n", 0), result.stderr


@pytest.mark.usefixtures("kernels")
@pytest.mark.parametrize(
    "work",
    [
        "flag = wherry.pinned_empty(1, np.int32, kind='mapped'); flag[0] = 0\n"
        "kernels.kernel('wait_for')(flag, block=1, stream=stream)",
        "import time\nfor _ in range(300): stream.call(lambda: time.sleep(0.001))",
    ],
    ids=["endless kernel", "callbacks"],
)
def test_exit_keeps_its_status_with_work_in_flight(run_python, work):
    result = run_python(f"{LOAD_KERNELS}\nstream = wherry.Stream()\n{work}\nraise SystemExit(7)")
    assert result.returncode == 7, result.stderr
    assert "Traceback" not in result.stderr


def test_a_forked_child_is_told_what_to_do(run_python):
    result = run_python("""
        import os, pycuda.autoinit, pycuda.driver as drv
        memory = drv.mem_alloc(4)
        if os.fork():
            raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
        try:
            drv.memcpy_htod(memory, b"x")
        except drv.LogicError as error:
            print(error)
        del memory
        """)
    assert result.returncode == 0, result.stderr
    assert "spawn" in result.stdout
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("name", ["pycuda", "pyopencl"])
def test_package_metadata_has_the_drop_ins_versions(name):
    assert importlib.metadata.version(name) == importlib.import_module(name).VERSION_TEXT
