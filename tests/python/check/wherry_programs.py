import threading
from pathlib import Path

import numpy as np
from harness import faulty, main, sound

import wherry

N = 4096
BYTES = 4 * N

context = wherry.Context()
backend = context.device.backend
source = Path(__file__).with_name("kernels.cl" if backend == "opencl" else "kernels.cu").read_text()
# The settings are SourceModule's, so that the other programs find this in the cache.
settings = {} if backend == "opencl" else {"name": "kernel.cu", "extern_c": True}
fill = wherry.Module(source, context, **settings).kernel("fill")
a, b = wherry.Stream(context), wherry.Stream(context)
ONE = np.ones(1, np.int32)


def zeros():
    data = wherry.Buffer(BYTES, context)
    a.upload(data, np.zeros(N, np.int32))
    a.synchronize()
    return data


def pinned():
    array = wherry.pinned_empty(N, np.int32)
    array[:] = 0
    return array


@faulty("error[stream-race]")
def streams_do_not_join_the_default_one(fixed):
    data = wherry.Buffer(BYTES, context)  # !
    context.stream.fill(data, ONE, N)  # !
    if fixed:
        a.wait(wherry.Event(context).record())
    a.download(np.empty(N, np.int32), data)  # !


@faulty("error[stream-race]", elsewhere="warning[stream-race]", says=("in the graph replayed",))
def download_overtakes_a_graph(fixed):
    data = zeros()
    with a.capture() as graph:
        fill(data, 1, N, threads=N, stream=a)  # !
    graph.launch(a)  # !
    (a if fixed else b).download(np.empty(N, np.int32), data)  # !


@faulty("error[stream-race]")
def graph_is_replayed_on_two_streams(fixed):
    data = zeros()
    with a.capture() as inner:
        a.fill(data, ONE, N)  # !
    with a.capture() as graph:
        inner.launch(a)
    graph.launch(a)  # !
    graph.launch(a if fixed else b)  # !


@faulty("error[host-race]")
def graphs_source_changes_between_replays(fixed):
    data, host = zeros(), pinned()
    with a.capture() as graph:
        a.upload(data, host)  # !
    for step in range(2):
        host[:] = step
        graph.launch(a)  # !
        if fixed:
            a.synchronize()


@faulty("error[host-race]")
def destination_is_read_before_its_event(fixed):
    data, out = zeros(), pinned()
    a.download(out, data)  # !
    arrived = wherry.Event(context).record(a)
    if fixed:
        arrived.synchronize()
    assert out.max() == 0  # !


@faulty("error[uninitialized]", says=("bytes 16380 to 16383",))
def upload_is_an_element_short(fixed):
    data = wherry.Buffer(BYTES, context)  # !
    a.upload(data, np.zeros(N if fixed else N - 1, np.int32))  # !
    a.download(np.empty(N, np.int32), data)  # !


@sound()
def callbacks_fill_the_source_and_announce_the_result():
    data, source, out, arrived = zeros(), pinned(), pinned(), threading.Event()
    a.call(lambda: source.fill(3))
    a.upload(data, source)
    a.download(out, data)
    a.call(arrived.set)
    assert arrived.wait(10)
    assert (out == 3).all()
    b.fill(data, ONE, N)


@sound()
def upload_is_queued_while_the_callback_that_fills_its_source_runs():
    data, source, started, queued = zeros(), pinned(), threading.Event(), threading.Event()

    def fill():
        started.set()
        queued.wait(10)
        source.fill(3)

    a.call(fill)
    assert started.wait(10)
    a.upload(data, source)
    queued.set()
    a.synchronize()


@sound()
def capture_runs_nothing():
    data, out = zeros(), pinned()
    with a.capture():
        a.download(out, data)
    b.fill(data, ONE, N)
    assert not out.any()


@sound("warning[stream-race]", on=("cpu", "cuda"))
def another_library_may_order_a_stream():
    data, lent = zeros(), wherry.Stream(context)
    assert lent.handle
    lent.fill(data, ONE, N)
    b.fill(data, ONE, N)


@faulty("error[uninitialized]", on=("cpu",), says=("bytes 400 to 16383",))
def pipelines_second_run_leaves_items_out(fixed):
    pipeline, out = wherry.Pipeline(a), wherry.Out(np.empty(N, np.int32))
    pipeline.run(fill, out, 1, pipeline.COUNT)
    pipeline.run(fill, out, 2, pipeline.COUNT if fixed else 100)  # !


@faulty("warning[dtype]", says=("float32",))
def pipelines_second_run_has_the_wrong_dtype(fixed):
    pipeline = wherry.Pipeline(a)
    for dtype in np.uint32, np.int32 if fixed else np.float32:
        pipeline.run(fill, wherry.Out(np.empty(N, dtype)), 1, pipeline.COUNT)  # !


main(backend, context.synchronize)
