"""wherry.Pipeline. The conformance suite covers the kinds of memory and the order of the work."""

import os
import signal
import time

import numpy as np
import pytest

import wherry
from wherry import In, InOut, Out, Pipeline

N = 100_003
X = np.random.default_rng(0).integers(0, 1000, N).astype(np.float32)


@pytest.fixture
def axpy(kernels):
    return kernels.kernel("axpy")


def test_from_a_read_only_file_to_a_file(axpy, tmp_path):
    X.tofile(tmp_path / "x")
    np.ones(N, np.float32).tofile(tmp_path / "y")
    x, y = np.memmap(tmp_path / "x", np.float32, "r"), np.memmap(tmp_path / "y", np.float32, "r+")
    pipeline, reports = Pipeline(), []
    args = InOut(y), In(x), 3, pipeline.COUNT
    pipeline.run(axpy, *args, chunk_items=40_000, progress=lambda *report: reports.append(report))
    y.flush()
    np.testing.assert_array_equal(np.fromfile(tmp_path / "y", np.float32), 1 + 3 * X)
    assert reports == [(40_000, N), (80_000, N), (N, N)]
    assert pipeline.done == N


@pytest.mark.parametrize("items", [0, 1, 255, 256, 257, 1024])
def test_the_last_chunk(axpy, items):
    y = np.ones(items + 1, np.float32)
    Pipeline(chunk_bytes=2048).run(axpy, InOut(y[:-1]), In(X[:items]), 1, Pipeline.COUNT, block=64)
    np.testing.assert_array_equal(y, [*(1 + X[:items]), 1])


def test_a_function_gets_arrays_and_carries_state(stream):
    rows = X[:9000].reshape(-1, 3)
    out, seen = np.empty((len(rows) - 2, 3), np.float32), []
    last = wherry.empty(3, np.float32, stream=stream)

    def work(out, window, offset, count, last):
        seen.append((offset, count, window.shape))
        assert out.stream is stream
        out[...] = window[2:] - window[:-2]
        last[...] = out[-1]

    args = Out(out), In(rows, overlap=2), Pipeline.OFFSET, Pipeline.COUNT, last
    Pipeline(stream).run(work, *args, chunk_items=2000)
    np.testing.assert_array_equal(out, rows[2:] - rows[:-2])
    np.testing.assert_array_equal(last.get(), out[-1])
    assert seen == [(0, 2000, (2002, 3)), (2000, 998, (1000, 3))]


def fail(*_):
    raise KeyError("mine")


@pytest.mark.parametrize(
    ("progress", "error"),
    [
        (lambda *_: False, wherry.CancelledError),
        (fail, KeyError),
        (lambda *_: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_a_stopped_run_can_be_resumed(axpy, progress, error):
    y, pipeline = np.zeros(N, np.float32), Pipeline(chunk_bytes=8000)
    with pytest.raises(error):
        pipeline.run(axpy, InOut(y), In(X), 1, pipeline.COUNT, progress=progress)
    done = pipeline.done
    assert 0 < done <= 4000
    pipeline.run(axpy, InOut(y[done:]), In(X[done:]), 1, pipeline.COUNT)
    np.testing.assert_array_equal(y, X)


def test_an_exception_in_the_function_comes_through():
    y, pipeline = np.zeros(N, np.float32), Pipeline()

    def work(out, x, offset):
        out[...] = x if offset < 7000 else fail()

    with pytest.raises(KeyError, match="mine"):
        pipeline.run(work, Out(y), In(X), pipeline.OFFSET, chunk_items=1000)
    assert pipeline.done == 7000
    np.testing.assert_array_equal(y, np.where(np.arange(N) < 7000, X, 0))


def test_ctrl_c_in_a_slow_chunk_leaves_nothing_running(stream):
    y, pipeline = np.zeros(N, np.float32), Pipeline(stream, depth=2)

    def slow():
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.2)

    def work(out, x, offset):
        out[...] = x
        if offset == 1000:
            stream.call(slow)

    with pytest.raises(KeyboardInterrupt):
        pipeline.run(work, Out(y), In(X), pipeline.OFFSET, chunk_items=1000)
    assert 1000 <= pipeline.done <= 3000
    np.testing.assert_array_equal(y, np.where(np.arange(N) < pipeline.done, X, 0))


def test_mistakes_are_named_and_change_nothing(axpy):
    y, pipeline = np.zeros(N, np.float32), Pipeline()
    frozen = np.frombuffer(bytes(4 * N), np.float32)
    for error, words, call in [
        (ValueError, "lengths", lambda: pipeline.run(axpy, InOut(y), In(X[1:]), 1, 1)),
        (ValueError, "read-only", lambda: pipeline.run(axpy, Out(frozen), In(X), 1, 1)),
        (ValueError, "overlap", lambda: pipeline.run(axpy, Out(y[1:-1]), In(y, 2), 1, 1)),
        (ValueError, "at least 1", lambda: pipeline.run(axpy, Out(y), chunk_items=0)),
        (ValueError, "contiguous", lambda: In(X[::2])),
        (ValueError, "byte order", lambda: In(X.astype(">f4"))),
        (ValueError, "overlap", lambda: In(X, -1)),
        (ValueError, "depth", lambda: Pipeline(depth=17)),
        (TypeError, "NumPy array", lambda: Out([1, 2])),
        (TypeError, "Python objects", lambda: pipeline.run(print, In(np.array([None])))),
        (TypeError, "In, Out or InOut", lambda: pipeline.run(axpy, 1)),
        (TypeError, "ordinary host memory", lambda: pipeline.run(axpy, Out(y), X, 1, 1)),
        (TypeError, "block must be an integer", lambda: pipeline.run(axpy, Out(y), block=(8, 1))),
        (TypeError, "takes 4 arguments", lambda: pipeline.run(axpy, Out(y), In(X))),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert not y.any()


def test_a_function_of_the_pycuda_drop_in(source_module):
    y = np.ones(N, np.float32)
    axpy = source_module.get_function("axpy")
    Pipeline(chunk_bytes=100_000).run(axpy, InOut(y), In(X), np.float32(2), Pipeline.COUNT)
    np.testing.assert_array_equal(y, 1 + 2 * X)


@pytest.mark.opencl
def test_a_kernel_of_the_pyopencl_drop_in():
    from opencl_fixtures import shared

    _, queue, program = shared()
    y = np.empty(100, np.int32)
    Pipeline(queue).run(program.mark, Out(y), Pipeline.OFFSET, chunk_items=32, block=4)
    np.testing.assert_array_equal(y, np.arange(100) // 32 * 32 + 4)
