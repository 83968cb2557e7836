"""Threads that share everything, objects dropped anywhere, forks, and running out of memory."""

import queue
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import wherry

THREADS = 8
LOAD_KERNELS = f"""
import os, threading, numpy as np, wherry
source = open({str(Path(__file__).with_name("kernels.cu"))!r}).read()
kernels = wherry.Module(source, name="kernel.cu", extern_c=True)
"""


def test_eight_threads_share_streams_and_kernels_and_drop_each_others_objects(context, kernels):
    streams = [context.stream, wherry.Stream(context), wherry.Stream(context)]
    axpy, increment = kernels.kernel("axpy"), kernels.kernel("increment")
    counter = wherry.upload(np.zeros(1, np.int32))
    context.synchronize()
    handed_on = queue.SimpleQueue()
    rounds, size = 25, 64

    def work(seed):
        chance = random.Random(seed)
        for turn in range(rounds):
            stream = chance.choice([*streams, wherry.Stream(context)])
            host = wherry.pinned_empty(size, np.float32)
            host[:] = seed
            x, y = wherry.Buffer(host.nbytes, context), wherry.Buffer(host.nbytes, context)
            stream.upload(x, host)
            stream.fill(y, np.float32(turn), size)
            axpy(y, x, 2, size, threads=size, stream=stream)
            increment(counter, block=1, stream=stream)
            leavings = [host, x, wherry.Event(context).record(stream)]
            del host, x
            chance.shuffle(leavings)
            while leavings:
                handed_on.put(leavings.pop())
            for _ in range(3):
                handed_on.get()
            result = np.empty(size, np.float32)
            stream.download(result, y)
            assert (result == turn + 2 * seed).all()

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))
    context.synchronize()
    assert wherry.download(counter, np.int32)[0] == THREADS * rounds


@pytest.mark.usefixtures("kernels")
def test_exit_is_quiet_with_cycles_and_busy_daemon_threads(run_python):
    result = run_python(f"""{LOAD_KERNELS}
import atexit, sys
def everything():
    stream, memory, host = wherry.Stream(), wherry.Buffer(4), wherry.pinned_empty(1, np.int32)
    kernels.kernel("increment")(memory, block=1, stream=stream)
    stream.download(host, memory)
    stream.call(lambda: None)
    cycle = [stream, memory, host, wherry.Event().record(stream), kernels]
    cycle.append(cycle)
    return cycle
def churn():
    while True:
        everything()[0].synchronize()
        started.set()
started = threading.Event()
for _ in range(4):
    threading.Thread(target=churn, daemon=True).start()
started.wait()
sys.kept, local = everything(), threading.local()
local.kept = everything()
atexit.register(everything)
raise SystemExit(7)
""")
    assert (result.returncode, result.stderr) == (7, "")


@pytest.mark.opencl
def test_a_child_forked_after_a_driver_started_is_told_to_use_spawn(run_python):
    result = run_python("""
        import os, wherry
        device = wherry.find_device("opencl")
        if os.fork():
            raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
        try:
            wherry.Context(device)
        except wherry.StateError as error:
            print(error)
        """)
    assert result.returncode == 0, result.stderr
    assert "spawn" in result.stdout


@pytest.mark.cpu
@pytest.mark.usefixtures("kernels")
def test_a_program_carries_on_after_the_host_runs_out(run_python):
    result = run_python(f"""{LOAD_KERNELS}
import resource
counter, increment = wherry.upload(np.zeros(1, np.int32)), kernels.kernel("increment")
increment(counter, block=1)
wherry.Context().synchronize()
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (256 << 20), resource.RLIM_INFINITY))
for kind in ("device", "pinned"):
    hoard = []
    try:
        while len(hoard) < 100:
            hoard.append(wherry.Buffer(16 << 20, kind=kind))
    except wherry.OutOfMemoryError:
        print(kind, len(hoard) > 4)
    del hoard
    increment(counter, block=1)
print(wherry.download(counter, np.int32)[0])
""")
    assert result.stdout == "device True\npinned True\n3\n", result.stderr
