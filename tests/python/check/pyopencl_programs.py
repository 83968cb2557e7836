import threading
from pathlib import Path

import numpy as np
from harness import faulty, main, sound

import pyopencl as cl

N = 4096
BYTES = 4 * N
COMPLETE = cl.command_execution_status.COMPLETE

context = cl.create_some_context(interactive=False)
a, b = cl.CommandQueue(context), cl.CommandQueue(context)
unordered = cl.CommandQueue(
    context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
)
program = cl.Program(context, Path(__file__).with_name("kernels.cl").read_text()).build()


def zeros():
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(N, np.int32))


def download(queue, buffer, **options):
    host = np.empty(buffer.size // 4, np.int32)
    cl.enqueue_copy(queue, host, buffer, **options)
    return host


@faulty("error[stream-race]", says=("wait for the event",))
def second_queue_has_no_wait_list(fixed):
    data = cl.Buffer(context, 0, BYTES)  # !
    filled = cl.enqueue_fill_buffer(a, data, np.int32(1), 0, BYTES)  # !
    cl.enqueue_copy(b, np.empty(N, np.int32), data, wait_for=[filled] * fixed)  # !


@faulty("warning[stream-race]", says=("kernel fill may write it",))
def download_overtakes_kernel(fixed):
    data = zeros()
    program.fill(a, (N,), None, data, 1, N)  # !
    if fixed:
        a.finish()
    cl.enqueue_copy(b, np.empty(N, np.int32), data)  # !


@faulty("error[stream-race]")
def out_of_order_queue_has_no_barrier(fixed):
    data, copy = zeros(), zeros()
    cl.enqueue_fill_buffer(unordered, data, np.int32(1), 0, BYTES)  # !
    if fixed:
        cl.enqueue_barrier(unordered)
    cl.enqueue_copy(unordered, copy, data)  # !


@faulty("error[stream-race]")
def out_of_order_event_covers_only_its_own_command(fixed):
    data, other = zeros(), zeros()
    cl.enqueue_fill_buffer(unordered, data, np.int32(1), 0, BYTES)  # !
    last = cl.enqueue_fill_buffer(unordered, other, np.int32(1), 0, BYTES)
    (cl.enqueue_marker(unordered) if fixed else last).wait()
    cl.enqueue_copy(a, other, data)  # !


@faulty("error[stream-race]")
def sub_buffers_overlap(fixed):
    data = zeros()
    first, second = data[: BYTES // 2], data[BYTES // (2 if fixed else 4) :]
    # OpenCL leaves this undefined, and NVIDIA's driver crashes on it, under PyOpenCL too.
    if not fixed and "NVIDIA" in context.devices[0].platform.name:
        second = first
    cl.enqueue_fill_buffer(a, first, np.int32(1), 0, first.size)  # !
    cl.enqueue_fill_buffer(b, second, np.int32(2), 0, second.size)  # !
    a.finish()
    b.finish()


@faulty("error[host-race]")
def source_of_a_non_blocking_write_changes(fixed):
    data, source = zeros(), np.zeros(10, np.int32)
    written = cl.enqueue_copy(a, data, source, is_blocking=fixed)  # !
    source[3] = 1
    written.wait()  # !


@faulty("error[host-race]")
def destination_of_a_non_blocking_read_is_used(fixed):
    data, out = zeros(), np.zeros(N, np.int32)
    read = cl.enqueue_copy(a, out, data, is_blocking=False)  # !
    while fixed and read.command_execution_status != COMPLETE:
        pass
    assert out.sum() == 0  # !


@faulty("error[out-of-bounds]", refused=True)
def write_past_the_end(fixed):
    data = cl.Buffer(context, 0, BYTES)  # !
    cl.enqueue_copy(a, data, np.zeros(N, np.int32), dst_offset=0 if fixed else 4)  # !


@faulty("error[uninitialized]")
def read_of_a_fresh_buffer(fixed):
    data = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, BYTES)  # !
    if fixed:
        program.fill(a, (N,), None, data, 1, N)
    cl.enqueue_copy(a, np.empty(N, np.int32), data)  # !


@faulty("warning[dtype]")
def doubles_for_int(fixed):
    host = np.zeros(N, np.int32 if fixed else np.float64)
    data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)  # !
    program.fill(a, (N,), None, data, 1, N)  # !


@sound()
def concurrent_readers():
    data = zeros()
    for queue in a, b:
        program.twice(queue, (N,), None, zeros(), data, N)


@sound()
def written_by_mapping_and_through_a_sub_buffer():
    parent = cl.Buffer(context, 0, BYTES)
    cl.enqueue_fill_buffer(a, parent[:BYTES], np.int32(1), 0, BYTES)
    assert download(a, parent).all()
    data = cl.Buffer(context, 0, BYTES)
    host, _ = cl.enqueue_map_buffer(a, data, cl.map_flags.WRITE, 0, N, np.int32)
    host[:] = 1
    host.base.release(a)
    assert download(a, data).all()


@sound()
def blocking_map_is_a_wait():
    data, out = zeros(), np.ones(N, np.int32)
    read = cl.enqueue_copy(a, out, data, is_blocking=False)
    cl.enqueue_map_buffer(a, data, cl.map_flags.READ, 0, N, np.int32)
    assert not out.any()
    read.wait()


@sound()
def one_array_goes_up_and_comes_back():
    data, host = zeros(), np.ones(N, np.int32)
    written = cl.enqueue_copy(a, data, host, is_blocking=False)
    program.fill(a, (N,), None, data, 2, N)
    cl.enqueue_copy(a, host, data)
    assert (host == 2).all()
    written.wait()


@sound()
def source_is_filled_behind_a_user_event():
    data, source, gate = zeros(), np.zeros(N, np.int32), cl.UserEvent(context)
    written = cl.enqueue_copy(a, data, source, is_blocking=False, wait_for=[gate])
    source[:] = 1
    gate.set_status(COMPLETE)
    assert download(b, data, wait_for=[written]).all()


@sound()
def callback_reads_the_destination():
    out, sums, called = np.ones(N, np.int32), [], threading.Event()
    read = cl.enqueue_copy(a, out, zeros(), is_blocking=False)
    read.set_callback(COMPLETE, lambda _: (sums.append(out.sum()), called.set()))
    assert called.wait(10)
    assert sums == [0]


main("opencl", lambda: [queue.finish() for queue in (a, b, unordered)])
