"""What a timeline holds, and how the processes of a run share its file."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mpi_launch import mpirun
from programs import ROOT, build, run
from tracing import PRELUDE, Trace, Traced, end


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_kind_of_work_has_its_lane_line_and_time():
    traced = Traced("""
        import threading, time
        import pycuda.autoinit, pycuda.driver as cuda
        side = wherry.Stream()
        data = np.arange(1 << 18, dtype=np.float32)
        block = cuda.mem_alloc(data.nbytes)  # allocate
        cuda.memcpy_htod(block, data)  # upload
        cuda.memset_d32(block, 0, 4)  # fill
        cuda.memcpy_dtoh(data, block)  # download
        block.free()
        kernel(cell, 0)
        before = wherry.Event().record(stream)
        kernel(cell, 3_000_000)  # long
        after = wherry.Event().record(stream)
        side.wait(after)
        side.call(lambda: time.sleep(0.02))  # callback
        def elsewhere():
            kernel(cell, 0, stream=side)  # thread
            side.synchronize()  # wait
        thread = threading.Thread(target=elsewhere)
        thread.start(), thread.join()
        with side.capture() as graph:
            kernel(cell, 0, stream=side)
        graph.launch()  # graph
        side.synchronize()
        print(after.milliseconds_since(before), cuda.from_device(cell, 1, "f")[0], data[:6].sum())
        """)
    milliseconds, value, total = map(float, traced.stdout.split())
    assert (value, total) == (5, 9)

    (long,), (callback,) = traced.at("long", "kernel"), traced.at("callback", "callback")
    (call,), (behind,) = traced.at("long", "call"), traced.at("thread", "kernel")
    (wait,) = traced.at("wait", "wait")
    assert (long["name"], call["lane"], wait["lane"]) == ("spin", "main thread", "thread 1")
    assert re.fullmatch(r"\w+:\d default stream", long["lane"])
    assert re.fullmatch(r"\w+:\d stream 1", behind["lane"])
    assert call["bind_id"] == long["bind_id"]
    assert 1000 < long["dur"] <= 1000 * milliseconds + 1
    assert callback["dur"] >= 20_000
    slack = 5000  # between the host's clock and that of a GPU which processes share
    assert call["ts"] <= long["ts"] < end(long) < callback["ts"] + slack
    assert end(callback) <= behind["ts"] <= end(behind) < end(wait) + slack

    for way in ("upload", "download"):
        (copy,) = traced.at(way, way)
        assert copy["args"]["bytes"] == 1 << 20
        assert copy["args"]["GB/s"] == pytest.approx((1 << 20) / copy["dur"] / 1000, abs=0.002)
    assert [event["args"]["bytes"] for event in traced.at("fill", "fill")] == [16]
    assert len(traced.at("graph", "graph")) == 1
    assert len(traced.trace.of("kernel")) == 3
    assert len(traced.trace.of("compile")) == 1
    levels = [event["args"]["bytes"] for event in traced.trace.events if event["ph"] == "C"]
    assert levels[:3] == [4, 4 + (1 << 20), 4]
    assert f"peak memory: 1.00 MiB, at {traced.line('allocate')}" in traced.summary
    assert re.search(rf" 3 .* kernel spin, {traced.line('long')} and 2 more", traced.summary)
    assert traced.advice == []


def test_a_long_run_merges_slices_and_still_counts_each(monkeypatch):
    monkeypatch.setenv("WHERRY_DEVICE", "cpu")
    traced = Traced("""
        for _ in range(150_000):
            kernel(cell, 0)
        stream.synchronize()
        """)
    assert len(traced.trace.slices) < 1 << 18
    assert sum(event["args"].get("merged", 1) for event in traced.trace.of("kernel")) == 150_000
    assert re.search(r" 150,000 .* kernel spin", traced.summary)
    assert "the timeline has merged" in traced.summary


@pytest.mark.opencl
def test_pyopencl_is_timed_on_queues_that_show_no_profiling():
    traced = Traced(
        f"""
        import numpy as np, pyopencl as cl, unittest
        context = cl.create_some_context(interactive=False)
        mark = cl.Program(context, open("{Path(__file__).with_name("kernels.cl")}").read())
        mark = mark.build().mark
        flags = cl.command_queue_properties
        plain = cl.CommandQueue(context)
        profiled = cl.CommandQueue(context, properties=flags.PROFILING_ENABLE)
        loose = cl.CommandQueue(context, properties=flags.OUT_OF_ORDER_EXEC_MODE_ENABLE)
        data = np.zeros(1 << 20, np.int32)
        buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, data.nbytes)  # allocate
        part = buffer.get_sub_region(0, 4096)
        event = cl.enqueue_copy(plain, buffer, data)  # upload
        assert (plain.properties, loose.properties) == (0, flags.OUT_OF_ORDER_EXEC_MODE_ENABLE)
        with unittest.TestCase().assertRaisesRegex(cl.RuntimeError, "PROFILING_INFO_NOT_AVAILABLE"):
            event.profile.start
        timed = mark(profiled, (1,), None, buffer, np.int32(1))  # profiled
        timed.wait()
        gate = cl.UserEvent(context)
        mark(loose, (1,), None, buffer, np.int32(2), wait_for=[gate])  # held
        cl.enqueue_marker(loose, wait_for=[timed])
        gate.set_status(cl.command_execution_status.COMPLETE)
        loose.finish()
        for i in range(4000):
            mark(plain, (1,), None, buffer, np.int32(3))  # loop
            if i % 500 == 0:
                plain.finish()
        plain.finish()
        print(timed.profile.end - timed.profile.start)
        """,
        prelude="",
    )
    (profiled,) = traced.at("profiled", "kernel")
    assert round(1000 * profiled["dur"]) == int(traced.stdout)
    assert [event["args"]["bytes"] for event in traced.at("upload", "upload")] == [4 << 20]
    assert len(traced.at("held", "kernel")) == 1
    assert f"peak memory: 4.00 MiB, at {traced.line('allocate')}" in traced.summary
    loop = traced.at("loop", "kernel")
    estimated = sum("estimated" in event["args"] for event in loop)
    assert len(loop) == 4000
    assert "estimated" not in loop[0]["args"]
    assert f"~ marks estimates: {estimated:,} repeated operations" in traced.summary


def test_children_share_the_file_however_they_end():
    Path("out.json").write_text("left from before")
    Path("work.py").write_text(PRELUDE + "kernel(cell, 0)\nstream.synchronize()\n")
    traced = Traced(
        """
        import multiprocessing, os, subprocess, sys
        import wherry
        def work():
            import work
        if __name__ == "__main__":
            forked = multiprocessing.get_context("fork").Process(target=work)
            forked.start(), forked.join()
            with multiprocessing.get_context("fork").Pool(1) as terminated:
                terminated.apply(work)
            script = os.path.abspath("work.py")
            subprocess.run([sys.executable, script], cwd="/", env=dict(os.environ), check=True)
            work()
            raise KeyboardInterrupt
        """,
        prelude="",
        status=-signal.SIGINT,
    )
    assert len(traced.trace.processes) == 4
    assert [event["pid"] for event in traced.trace.of("kernel")] == [1, 2, 3, 4]
    starts = [event["ts"] for event in traced.trace.of("kernel")]
    assert starts == sorted(starts)


@pytest.mark.opencl
def test_sigterm_is_caught_though_the_opencl_driver_has_a_handler():
    traced = Traced(
        """
        import signal, wherry
        context = wherry.Context("opencl")
        context.stream.upload(wherry.Buffer(8, context), bytes(8))  # upload
        context.synchronize()
        signal.raise_signal(signal.SIGTERM)
        """,
        prelude="",
        status=-signal.SIGTERM,
    )
    assert len(traced.at("upload", "upload")) == 1


@pytest.fixture(scope="module")
def axpy(tmp_path_factory):
    return build(ROOT / "examples/axpy.c", tmp_path_factory.mktemp("axpy"), "-g0")


def test_ranks_join_their_job_and_a_new_job_starts_afresh(axpy):
    def start(job, rank):
        launcher = {"PMIX_NAMESPACE": job, "PMIX_RANK": str(rank), "WHERRY_TRACE": "out.json"}
        return subprocess.Popen([axpy], env=os.environ | launcher, stdout=subprocess.DEVNULL)

    def ranks():
        trace = Trace(Path("out.json").read_text())
        assert len(trace.of("kernel")) == len(trace.processes)
        return sorted(name.partition(":")[0] for name in trace.processes.values())

    assert [each.wait() for each in [start("a", rank) for rank in range(3)]] == [0, 0, 0]
    assert start("a", 3).wait() == 0
    assert ranks() == ["rank 0", "rank 1", "rank 2", "rank 3"]
    assert start("b", 1).wait() == 0
    assert ranks() == ["rank 1"]


def test_mpirun_leaves_one_file_with_every_rank(axpy):
    assert mpirun(2, axpy, WHERRY_TRACE="out.json").returncode == 0
    trace = Trace(Path("out.json").read_text())
    assert sorted(name[:6] for name in trace.processes.values()) == ["rank 0", "rank 1"]
    assert len(trace.of("kernel")) == 2


def launch_site(program, monkeypatch):
    monkeypatch.setenv("WHERRY_TRACE", "out.json")
    assert run(program).stdout == "12 24 36 48\n"
    (kernel,) = Trace(Path("out.json").read_text()).of("kernel")
    return kernel["args"]["line"]


@pytest.mark.parametrize("compiler", ["cc", *filter(shutil.which, ["clang"])])
@pytest.mark.parametrize("flags", [("-O0", "-gdwarf-4"), ("-O2", "-gdwarf-5")], ids="".join)
def test_c_calls_have_their_lines(compiler, flags, tmp_path, monkeypatch):
    source = Path(shutil.copy(ROOT / "examples/axpy.c", "."))
    (number,) = [i for i, x in enumerate(source.read_text().split("\n"), 1) if "wh_launch(" in x]
    program = build(source, tmp_path, *flags, compiler=compiler)
    assert launch_site(program, monkeypatch) == f"axpy.c:{number}"


def test_c_calls_without_debug_information_have_their_function(axpy, monkeypatch):
    assert re.fullmatch(r"main\+0x[0-9a-f]+ in axpy", launch_site(axpy, monkeypatch))


@pytest.mark.parametrize(
    ("path", "reason"),
    [("no/out.json", "No such file"), (".", "Is a directory"), ("/dev/full", "not a regular file")],
)
def test_a_file_that_cannot_be_written_is_an_error_at_the_start(path, reason, axpy, monkeypatch):
    monkeypatch.setenv("WHERRY_TRACE", path)
    assert re.search(f"cannot write the trace to .*: .*{reason}", run(axpy, status=1).stderr)


@pytest.mark.parametrize(
    ("path", "words"), [("no/out.json", "No such file"), ("a.py", "not 'a.py'")]
)
def test_the_command_refuses_before_the_program_runs(path, words):
    Path("a.py").write_text("print('ran')")
    done = run(sys.executable, "-m", "wherry", "run", "--trace", path, "a.py", status=1)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert words in done.stderr
    assert Path("a.py").read_text() == "print('ran')"


def test_a_full_disk_leaves_a_whole_file_and_the_table():
    traced = Traced("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        kernel(cell, 0)
        """)
    assert "but cannot write the trace" in traced.summary
    assert "kernel spin" in traced.summary
    assert traced.trace.events == []
