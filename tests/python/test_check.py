"""`wherry run --check`. The programs are in check/, and its harness says how to add one."""

import functools
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from check.harness import HEADING, read_expectations
from programs import ROOT, attempt, build, read_png

import wherry

FOLDER = Path(__file__).with_name("check")
DEVICE = wherry.find_device()
CHECK = sys.executable, "-m", "wherry", "run", "--check"


def run(*command, device=DEVICE.id, **environment):
    return attempt(*command, WHERRY_DEVICE=device, **environment)


def findings(text):
    return set(re.findall(r"^wherry: (\w+\[[\w-]+\]): ", text, re.M))


def lines_named(text, file):
    return {int(number) for number in re.findall(rf"\b{re.escape(file)}:(\d+)", text)}


@functools.cache
def run_once(file, device):
    return run(*CHECK, FOLDER / file, device=device)


def outputs(file, device):
    """What each twin of each program in the file writes to standard error."""
    done = run_once(file, device)
    sections = dict(part.split("\n", 1) for part in done.stderr.split(HEADING)[1:])
    assert done.returncode == 3, done.stderr
    assert "the end" in sections, done.stderr
    assert not findings(sections["the end"]), done.stderr
    return sections


def every_program():
    runs = [(path, DEVICE.id) for path in sorted(FOLDER.glob("*_programs.py"))]
    for path, device in [*runs, (FOLDER / "wherry_programs.py", "opencl:0")]:
        backend = "opencl" if "opencl" in path.name else device.split(":")[0]
        marks = pytest.mark.opencl if backend == "opencl" else ()
        for name, expected in read_expectations(path):
            if backend in expected.on:
                label = f"{path.stem.removesuffix('_programs')}-{backend}-{name}"
                yield pytest.param(
                    path.name, device, backend, name, expected, id=label, marks=marks
                )


@pytest.mark.parametrize(("file", "device", "backend", "name", "expected"), list(every_program()))
def test_program(file, device, backend, name, expected):
    sections, finding = outputs(file, device), expected.finding_on(backend)
    fixed = sections[f"{name} fixed"]
    if not expected.is_faulty:
        assert all(finding and found.startswith(finding) for found in findings(fixed)), fixed
        assert "Traceback" not in fixed
        return
    assert fixed == ""
    report, _, traceback = sections[f"{name} faulty"].partition("Traceback")
    assert findings(report) == {finding}, report
    assert expected.lines
    assert lines_named(report, file) >= set(expected.lines), report
    assert all(piece in report for piece in [*expected.says, "  fix: "]), report
    assert bool(traceback) == expected.refused, traceback


@pytest.fixture(scope="module")
def c_program(tmp_path_factory):
    return build(FOLDER / "programs.c", tmp_path_factory.mktemp("check"))


@pytest.mark.parametrize("device", [DEVICE.id, pytest.param("opencl:0", marks=pytest.mark.opencl)])
@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("stream_race", "error[stream-race]"),
        ("host_race", "error[host-race]"),
        ("host_race_in_a_write", "error[host-race]"),
        ("use_after_free", "error[use-after-free]"),
        ("leak", "warning[leak]"),
    ],
)
def test_c_program(c_program, device, name, finding):
    source = (FOLDER / "programs.c").read_text().splitlines()
    first = source.index(f"static void {name}(bool fixed)")
    marked = {n + 1 for n in range(first, source.index("}", first)) if "/* ! */" in source[n]}
    fixed = run(c_program, name, "fixed", device=device, WHERRY_CHECK="1")
    assert (fixed.returncode, fixed.stderr) == (0, "")
    faulty = run(c_program, name, device=device, WHERRY_CHECK="1")
    assert faulty.returncode == 0
    assert findings(faulty.stderr) == {finding}, faulty.stderr
    assert marked
    assert lines_named(faulty.stderr, "programs.c") >= marked, faulty.stderr


def test_nothing_is_checked_unless_asked(c_program):
    assert run(c_program, "stream_race", WHERRY_CHECK="0").stderr == ""
    assert "WHERRY_CHECK" in run(c_program, "stream_race", WHERRY_CHECK="yes").stderr


def test_a_real_fault_still_ends_the_program(c_program):
    assert run(c_program, "crash", WHERRY_CHECK="1").returncode == -signal.SIGSEGV


def check_source(source):
    return run(*CHECK, "-c", textwrap.dedent(source))


def test_an_error_in_a_child_process_sets_the_status(c_program):
    done = check_source(f"import os; os.system('{c_program} stream_race'); os._exit(0)")
    assert done.returncode == 3
    assert "found 1 error\n" in done.stderr


def test_what_is_pending_at_an_abrupt_exit_is_reported():
    done = check_source("""
        import os, wherry
        source = wherry.pinned_empty(64, "u1")
        wherry.Stream().upload(wherry.Buffer(64), source)
        source += 1
        os._exit(0)
    """)
    assert (done.returncode, findings(done.stderr)) == (3, {"error[host-race]"})


def test_pinned_arrays_can_outnumber_the_mappings_of_a_process():
    source = """
        import numpy as np, wherry
        kept = [wherry.pinned_empty(4096, "u1") for _ in range(33000)]
        late, data = wherry.pinned_empty(1 << 16, "u1"), wherry.Buffer(1 << 16)
        stream = wherry.Stream()
        stream.upload(data, np.ones(1 << 16, "u1"))
        stream.download(late, data)
        print(late.sum())
    """
    done = run(*CHECK, "-c", textwrap.dedent(source), device="cpu")
    assert done.stdout == "65536\n", done.stderr
    assert findings(done.stderr) == {"error[host-race]", "warning[leak]"}


@pytest.mark.parametrize("is_early", [True, False])
def test_a_program_may_block_all_signals(is_early):
    done = check_source(f"""
        import signal, wherry
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals() if {is_early} else [])
        host, data, stream = wherry.pinned_empty(64, "u1"), wherry.Buffer(64), wherry.Stream()
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        stream.upload(data, host[:32])
        host[32:] = 1
    """)
    assert (done.returncode, findings(done.stderr)) == (0, set())


def test_without_an_error_the_status_is_the_programs_own(c_program):
    done = check_source(f"import os; os.system('{c_program} leak'); raise SystemExit(7)")
    assert done.returncode == 7
    assert findings(done.stderr) == {"warning[leak]"}


def test_a_signal_reaches_the_program_and_its_end_is_passed_back():
    source = "import time; print(flush=True); time.sleep(60)"
    with subprocess.Popen([*CHECK, "-c", source], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM


def test_a_loop_is_reported_once_and_what_it_keeps_is_listed():
    done = check_source("""
        import numpy as np, wherry
        variable, kept, a, b = wherry.Buffer(64), [], wherry.Stream(), wherry.Stream()
        for _ in range(50):
            kept.append(wherry.Buffer(64))
            a.fill(variable, np.ones(1, "u1"), 64)
            b.fill(variable, np.ones(1, "u1"), 64)
    """)
    assert done.stderr.count("error[stream-race]") == done.stderr.count("warning[leak]") == 1
    assert "3200 bytes are still held at exit\n  <string>:5: 50 allocations" in done.stderr


def test_a_kernel_from_a_file_is_named_by_its_own_line(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(int *p)\n{\n    p[1] = 1;\n}\n")
    script = f"""
        import pycuda.autoinit, pycuda.compiler, pycuda.driver
        module = pycuda.compiler.SourceModule(open("{tmp_path}/k.cu").read())
        module.get_function("k")(pycuda.driver.mem_alloc(4), block=(1, 1, 1))
    """
    done = run(*CHECK, "-c", textwrap.dedent(script), device="cpu")
    assert done.returncode == 3
    assert "\n  kernel.cu:3: p[1] = 1;\n" in done.stderr, done.stderr


def test_the_manuals_finding_is_real(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "check.md").read_text()
    program, finding = re.search(r"```python\n(.*?)```.*?```\n(.*?)```", page, re.DOTALL).groups()
    monkeypatch.chdir(tmp_path)
    Path("race.py").write_text(program)
    done = run(*CHECK, "race.py", device="cpu")
    assert done.returncode == 3
    assert finding.split("\n", 1)[1] == done.stderr


def test_the_heat_examples_are_clean_and_draw_the_same_picture(tmp_path):
    in_c = [build(ROOT / "examples" / "heat.c", tmp_path)]
    in_python = [*CHECK, ROOT / "examples" / "heat.py"]
    pictures = set()
    for command, setting in (in_c, "0"), (in_c, "1"), (in_python, "1"):
        done = run(*command, "40", "21", tmp_path / "heat.png", WHERRY_CHECK=setting)
        assert done.returncode == 0
        assert "wherry: error" not in done.stderr
        pictures.add(read_png(tmp_path / "heat.png", 40)[0].tobytes())
    assert len(pictures) == 1
