"""Ctrl-C and other signals in a long wait, and the GIL in a full queue."""

import contextlib
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import wherry


@contextlib.contextmanager
def signalled(handler):
    """Runs the handler for a SIGINT that comes once the block has had time to get stuck."""
    previous = signal.signal(signal.SIGINT, handler)
    timer = threading.Timer(0.03, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    timer.start()
    try:
        yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)


def interrupt(wait):
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler):
        wait()


def test_ctrl_c_ends_each_wait_and_the_work_goes_on(context, stream, stalled):
    array = wherry.arange(5, stream=stream)
    assert array.get().tolist() == [0, 1, 2, 3, 4]
    with stalled(stream):
        event = wherry.Event(context).record(stream)
        for wait in (stream.synchronize, event.synchronize, context.synchronize, array.get):
            interrupt(wait)
        assert not event.is_done()
    assert array.get().tolist() == [0, 1, 2, 3, 4]


def test_ctrl_c_ends_the_waits_of_the_pycuda_drop_in(context, current, stalled):
    import pycuda.driver as drv

    host = np.arange(4)
    memory = drv.to_device(host)
    drv.memcpy_dtoh(host, memory)
    with stalled(context.stream):
        event = drv.Event().record()
        interrupt(drv.Context.synchronize)
        interrupt(lambda: drv.memcpy_dtoh(host, memory))
        interrupt(lambda: drv.memcpy_htod(memory, host))
        assert not event.query()
    assert drv.from_device_like(memory, host).tolist() == [0, 1, 2, 3]


def test_a_handler_that_returns_may_use_the_device_and_the_wait_goes_on(context, stream, stalled):
    other, seen = wherry.Stream(context), np.zeros(1, np.int32)
    memory = wherry.Buffer(4, context)
    other.upload(memory, np.array([7], np.int32))
    other.download(np.zeros_like(seen), memory)
    with (
        stalled(stream) as release,
        signalled(lambda *_: (other.download(seen, memory), release())),
    ):
        started = time.monotonic()
        stream.synchronize()
        assert stream.is_done()
    assert seen[0] == 7
    assert time.monotonic() - started < 9, "the watchdog ended the wait"


@pytest.mark.cpu
def test_a_full_queue_lets_other_threads_run_and_can_be_interrupted(context, stream, stalled):
    memory, pattern = wherry.Buffer(4, context), np.int32(1)

    def overfill():
        for _ in range(5000):
            stream.fill(memory, pattern, 1)

    with stalled(stream):
        interrupt(overfill)
        assert not stream.is_done()


@pytest.mark.opencl
def test_ctrl_c_ends_the_waits_of_the_pyopencl_drop_in():
    from opencl_fixtures import closed_gate, download, shared, upload

    import pyopencl as cl

    queue = shared()[1]
    buffer, host = upload(np.arange(4, dtype=np.int32)), np.zeros(4, np.int32)
    with closed_gate() as gate:
        event = cl.enqueue_marker(queue, wait_for=[gate])
        with pytest.raises(KeyboardInterrupt), cl.CommandQueue(queue.context) as other:  # noqa: PT012
            cl.enqueue_marker(other, wait_for=[gate])
            raise KeyboardInterrupt
        interrupt(queue.finish)
        interrupt(event.wait)
        interrupt(lambda: cl.wait_for_events([event]))
        interrupt(lambda: cl.enqueue_copy(queue, host, buffer))
        interrupt(lambda: cl.enqueue_copy(queue, buffer, host))
        assert event.command_execution_status > cl.command_execution_status.COMPLETE
    queue.finish()
    assert download(buffer).tolist() == [0, 1, 2, 3]
    assert not host.any()


@pytest.mark.usefixtures("kernels")
def test_ctrl_c_ends_a_program_whose_kernel_never_does(run_python):
    result = run_python(f"""
        import os, signal, threading, numpy as np, pycuda.autoinit, pycuda.driver as drv
        from pycuda.compiler import SourceModule
        signal.signal(signal.SIGINT, signal.default_int_handler)
        module = SourceModule(open({str(Path(__file__).with_name("kernels.cu"))!r}).read())
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        module.get_function("wait_for")(drv.InOut(np.zeros(1, np.int32)), block=(1, 1, 1))
        """)
    assert result.stderr.endswith("KeyboardInterrupt\n")
    assert result.returncode == -signal.SIGINT


@pytest.mark.usefixtures("kernels")
def test_a_program_that_catches_ctrl_c_can_drop_its_objects_and_exit(run_python):
    result = run_python(f"""
        import os, signal, threading, numpy as np, pycuda.autoinit, pycuda.driver as drv
        from pycuda.compiler import SourceModule
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def main():
            module = SourceModule(open({str(Path(__file__).with_name("kernels.cu"))!r}).read())
            flag = drv.to_device(np.zeros(1, np.int32))
            registered = drv.register_host_memory(drv.aligned_zeros(1024, np.int32))
            module.get_function("wait_for")(flag, block=(1, 1, 1))
            drv.memcpy_dtoh_async(registered[:1], flag)
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            drv.Context.synchronize()
        try:
            main()
        except KeyboardInterrupt:
            pass
        raise SystemExit(7)
        """)
    assert (result.returncode, result.stderr) == (7, "")


@pytest.mark.gpu
def test_a_wait_that_polls_still_brings_out_what_kernels_printed(run_python):
    result = run_python("""
        import ctypes, wherry
        module = wherry.Module('__global__ void greet() { printf("kernel "); }')
        stream = wherry.Stream()
        for wait in (stream.synchronize, lambda: wherry.Event().record(stream).synchronize()):
            module.kernel("greet")(block=1, stream=stream)
            wait()
            ctypes.CDLL(None).printf(b"host ")
        """)
    assert result.stdout == "kernel host kernel host ", result.stderr
