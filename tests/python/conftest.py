import contextlib
import gc
import threading
from pathlib import Path

import numpy as np
import opengl
import pytest

import wherry


@pytest.fixture(scope="session")
def kernel_source():
    return Path(__file__).with_name("kernels.cu").read_text()


@pytest.fixture(scope="session")
def kernels(context, kernel_source):
    """The settings are SourceModule's, so that the drop-in's tests find this in the cache."""
    return wherry.Module(kernel_source, context, name="kernel.cu", extern_c=True)


@pytest.fixture
def current():
    """A context of the drop-in, current for the test."""
    from pycuda.tools import init_cuda_context_fixture

    yield from init_cuda_context_fixture()


@pytest.fixture
def source_module(current, kernel_source):
    from pycuda.compiler import SourceModule

    return SourceModule(kernel_source)


@pytest.fixture
def stalled(kernels):
    """A context manager in which a stream makes no progress. It gives the function that ends that.

    A test that blocks inside it is let go after a while, so that it fails rather than hangs.
    """

    @contextlib.contextmanager
    def stall(stream):
        flag = wherry.pinned_empty(1, np.int32, kind="mapped")
        flag[0] = 0
        gc.collect()  # unloading a module waits for a GPU to be idle
        kernels.kernel("wait_for")(flag, block=1, stream=stream)
        watchdog = threading.Timer(10, flag.fill, [1])
        watchdog.start()
        try:
            yield lambda: flag.fill(1)
        finally:
            watchdog.cancel()
            flag[0] = 1
            stream.synchronize()

    return stall


@pytest.fixture
def gl_context():
    """A current OpenGL context, in which the test may leave no error."""
    opengl.start()
    yield
    assert opengl.gl.GetError() == 0
