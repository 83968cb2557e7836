import ctypes
import faulthandler
import os
import socket
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from harness import faulty, main, sound

import pycuda.autoinit
import pycuda.driver as drv
import wherry
from pycuda import gpuarray
from pycuda.compiler import SourceModule
from pycuda.tools import DeviceMemoryPool

N = 4096
BYTES = 4 * N
ALL = {"block": (256, 1, 1), "grid": (N // 256, 1)}
ONE_BLOCK = {"block": (32, 1, 1)}
NON_BLOCKING = 1
MAPPED = drv.host_alloc_flags.DEVICEMAP

module = SourceModule(Path(__file__).with_name("kernels.cu").read_text())
fill, twice = module.get_function("fill"), module.get_function("twice")
a, b = drv.Stream(), drv.Stream()


def zeros():
    return drv.to_device(np.zeros(N, np.int32))


def pinned(value=0, count=N, flags=0):
    array = drv.pagelocked_empty(count, np.int32, mem_flags=flags)
    array[:] = value
    return array


def follow(later, earlier):
    later.wait_for_event(drv.Event().record(earlier))


# ---- Streams ----


@faulty("error[stream-race]", elsewhere="warning[stream-race]", says=("kernel fill", "fix:"))
def download_overtakes_kernel(fixed):
    data, out = drv.mem_alloc(BYTES), pinned()  # !
    fill(data, 1, N, stream=a, **ALL)  # !
    if fixed:
        follow(b, a)
    drv.memcpy_dtoh_async(out, data, b)  # !


@faulty("error[stream-race]", elsewhere="warning[stream-race]")
def kernel_overtakes_upload(fixed):
    data, out = zeros(), zeros()
    drv.memcpy_htod_async(data, pinned(1), a)  # !
    twice(out, data, N, stream=a if fixed else b, **ALL)  # !


@faulty("error[stream-race]", elsewhere="warning[stream-race]")
def race_that_never_shows(fixed):
    data = zeros()
    fill(data, 1, N, stream=a, **ALL)  # !
    time.sleep(0.02)
    while fixed and not a.is_done():
        pass
    fill(data, 2, N, stream=b, **ALL)  # !


@faulty("error[stream-race]")
def event_recorded_too_early(fixed):
    data, event = zeros(), drv.Event().record(a)
    drv.memset_d32_async(data, 1, N, a)  # !
    b.wait_for_event(event.record(a) if fixed else event)
    drv.memcpy_dtoh_async(pinned(), data, b)  # !


@faulty("error[stream-race]")
def upload_overwrites_what_is_still_read(fixed):
    data, out, source = zeros(), zeros(), pinned(1)
    drv.memcpy_dtod_async(out, data, BYTES, a)  # !
    (a if fixed else b).synchronize()
    drv.memcpy_htod_async(data, source, b)  # !


@faulty("error[stream-race]", says=("the default stream",))
def default_stream_does_not_wait_for_a_non_blocking_one(fixed):
    data, stream = zeros(), drv.Stream(0 if fixed else NON_BLOCKING)
    drv.memset_d32_async(data, 1, N, stream)  # !
    drv.memcpy_dtoh(np.empty(N, np.int32), data)  # !


@faulty("error[stream-race]", says=("byte 8188",))
def halves_overlap_by_an_element(fixed):
    data = zeros()
    drv.memset_d32_async(data, 1, N // 2, a)  # !
    drv.memset_d32_async(int(data) + BYTES // 2 - (0 if fixed else 4), 2, N // 2, b)  # !


@faulty("error[stream-race]")
def columns_overlap(fixed):
    data = zeros()
    drv.memset_d2d32_async(data, 256, 1, 8, 64, a)  # !
    drv.memset_d2d32_async(int(data) + (32 if fixed else 28), 256, 2, 8, 64, b)  # !


@faulty("error[stream-race]", elsewhere="warning[stream-race]")
def pointer_hidden_in_a_struct(fixed):
    data = zeros()
    view = np.array((int(data), N), np.dtype([("data", np.uint64), ("count", np.int32)], True))
    module.get_function("fill_view")(view[()], stream=a, **ONE_BLOCK)  # !
    drv.memcpy_dtoh_async(pinned(), data, a if fixed else b)  # !


@faulty("error[stream-race]")
def threads_with_a_stream_each(fixed):
    data = zeros()

    def work():
        stream = drv.Stream()
        drv.memset_d32_async(data, 1, N, stream)  # !
        if fixed:
            stream.synchronize()

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    drv.memcpy_dtoh_async(pinned(), data, b)  # !


@sound()
def kernels_on_disjoint_halves():
    data, half = drv.mem_alloc(BYTES), {"block": (256, 1, 1), "grid": (N // 512, 1)}
    fill(data, 1, N // 2, stream=a, **half)
    fill(np.uintp(int(data) + BYTES // 2), 2, N // 2, stream=b, **half)
    assert drv.from_device(data, N, np.int32).sum() == 3 * N // 2


@sound(elsewhere="warning[stream-race]")
def kernels_on_alternate_elements():
    data = drv.mem_alloc(BYTES)
    for first, stream in enumerate([a, b]):
        module.get_function("fill_every_other")(data, first, N, stream=stream, **ALL)
    assert drv.from_device(data, N, np.int32).sum() == N // 2


@sound(elsewhere="warning[stream-race]")
def kernels_that_share_an_atomic():
    total = zeros()
    for stream in a, b:
        module.get_function("count")(total, stream=stream, **ONE_BLOCK)
    assert drv.from_device(total, 1, np.int32) == 64


@sound()
def concurrent_readers():
    data, outs = zeros(), [zeros(), zeros()]
    twice(outs[0], data, N, stream=a, **ALL)
    twice(outs[1], data, N, stream=b, **ALL)
    drv.memcpy_dtoh_async(pinned(), data, drv.Stream())


@sound()
def default_stream_orders_the_others():
    data, other = drv.mem_alloc(BYTES), zeros()
    fill(data, 1, N, stream=a, **ALL)
    fill(other, 2, N, **ALL)
    twice(other, data, N, stream=b, **ALL)
    assert (drv.from_device(other, N, np.int32) == 2).all()


@sound()
def order_passes_through_a_third_stream():
    data, middle = zeros(), drv.Stream()
    fill(data, 1, N, stream=a, **ALL)
    follow(middle, a)
    follow(b, middle)
    fill(data, 2, N, stream=b, **ALL)


@sound()
def more_streams_than_lanes():
    data, streams = zeros(), [drv.Stream() for _ in range(80)]
    for _ in range(2):
        for i, stream in enumerate(streams):
            drv.memset_d32_async(int(data) + 4 * i, i, 1, stream)
    assert drv.from_device(data, 80, np.int32).tolist() == list(range(80))


@sound()
def block_is_reused_under_a_running_kernel():
    for value in range(40):
        fill(drv.mem_alloc(BYTES - 4 * value), value, N - value, stream=[a, b][value % 2], **ALL)


# ---- The host ----


@faulty("error[host-race]", says=("the host writes it",))
def source_changes_before_the_wait(fixed):
    data = zeros()
    source = drv.pagelocked_zeros(N, np.int32)  # !
    drv.memcpy_htod_async(data, source, a)  # !
    if fixed:
        a.synchronize()
    source[N // 2] = 2  # !
    a.synchronize()


@faulty("error[host-race]")
def one_staging_buffer_for_every_frame(fixed):
    data, source, sent = zeros(), pinned(count=3), drv.Event()
    for frame in range(3):
        if fixed:
            sent.synchronize()
        source[:] = frame  # !
        drv.memcpy_htod_async(data, source, a)  # !
        sent.record(a)


@faulty("error[host-race]")
def registered_source_changes(fixed):
    data, source = zeros(), drv.register_host_memory(drv.aligned_zeros(N, np.int32))
    drv.memcpy_htod_async(data, source, a)  # !
    if fixed:
        drv.Context.synchronize()
    source += 1
    a.synchronize()  # !


@faulty("error[host-race]")
def destination_is_read_at_once(fixed):
    data = zeros()
    out = drv.pagelocked_zeros(4, np.int32)  # !
    drv.memcpy_dtoh_async(out, data, a)  # !
    if fixed:
        a.synchronize()
    assert out[0] == 0  # !


@faulty("error[host-race]")
def destination_is_summed_after_the_wrong_wait(fixed):
    data, out = zeros(), pinned()
    drv.memcpy_dtoh_async(out, data, a)  # !
    time.sleep(0.02)
    (a if fixed else b).synchronize()
    assert out.sum() == 0  # !


@faulty("error[host-race]")
def registered_destination_is_read(fixed):
    data, out = zeros(), drv.register_host_memory(drv.aligned_zeros(N, np.int32))
    drv.memcpy_dtoh_async(out, data, a)  # !
    if fixed:
        out.base.unregister()
    assert not out.any()  # !


@faulty("error[host-race]")
def destination_goes_to_a_file(fixed):
    data, out = zeros(), pinned()
    with tempfile.TemporaryFile() as file:
        drv.memcpy_dtoh_async(out, data, a)  # !
        if fixed:
            a.synchronize()
        out.tofile(file)  # !
        assert file.tell() == BYTES


@faulty("error[host-race]")
def system_calls_on_a_destination_still_work(fixed):
    data, out, libc = zeros(), pinned(), ctypes.CDLL(None)
    sender, receiver = socket.socketpair()
    with sender, receiver, tempfile.TemporaryFile(buffering=0) as file:
        for call in (
            lambda: os.write(file.fileno(), out),  # !
            lambda: os.writev(file.fileno(), [out[:5], out[5:]]),
            lambda: os.preadv(file.fileno(), [out], 0),
            lambda: libc.write(file.fileno(), ctypes.c_void_p(out.ctypes.data), BYTES),
            lambda: sender.sendmsg([out]),
            lambda: receiver.recv_into(out, BYTES, socket.MSG_WAITALL),
        ):
            drv.memcpy_dtoh_async(out, data, a)  # !
            if fixed:
                a.synchronize()
            assert call() == BYTES
            a.synchronize()


@faulty("error[host-race]")
def another_handler_of_faults_comes_and_goes(fixed):
    data, out = zeros(), pinned()
    for switch in faulthandler.enable, faulthandler.disable:
        drv.memcpy_dtoh_async(out, data, a)
        switch()
        a.synchronize()
        drv.memcpy_dtoh_async(out, data, a)  # !
        if fixed:
            a.synchronize()
        assert out[0] == 0  # !
        a.synchronize()


@faulty("warning[host-race]")
def mapped_memory_under_a_kernel(fixed):
    out = pinned(flags=MAPPED)
    fill(np.uintp(out.base.get_device_pointer()), 0, N, stream=a, **ALL)  # !
    if fixed:
        a.synchronize()
    assert out[0] == 0  # !


@sound("warning")
def polling_then_fetching_the_result():
    flags, data, out = pinned(count=2, flags=MAPPED), zeros(), pinned()
    module.get_function("report_and_wait")(flags, data, block=(1, 1, 1), stream=a)
    while not flags[0]:
        time.sleep(0.001)
    drv.memcpy_dtoh_async(out, data, b)
    b.synchronize()
    flags[1] = 1
    assert out[0] == 7


@sound()
def pinned_memory_relays_between_copies():
    first, second, relay = drv.to_device(np.ones(N, np.int32)), zeros(), pinned()
    drv.memcpy_htod_async(second, relay, a)
    drv.memcpy_dtoh_async(relay, first, a)
    drv.memcpy_htod_async(second, relay, a)
    assert drv.from_device(second, N, np.int32).all()


@sound()
def halves_of_one_page_take_turns():
    data, host = zeros(), pinned(count=16)
    drv.memcpy_dtoh_async(host[:8], data, a)
    host[8:] = 1
    drv.memcpy_htod_async(int(data) + 32, host[8:], b)


@faulty("error[host-race]")
def neighbour_on_its_page_is_read_first(fixed):
    data, host = zeros(), pinned()
    drv.memcpy_dtoh_async(host[100:], data, a)  # !
    host[:100].sum()
    if fixed:
        a.synchronize()
    host[100:].sum()  # !


@sound(on=("cpu",))
def forked_child_has_its_own_pinned_memory():
    host, (ready, go) = pinned(1), os.pipe()
    if not (child := os.fork()):
        os.read(ready, 1)
        host[1] = 2
        os._exit(host[0])
    host[0] = 3
    os.write(go, b"!")
    assert (os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), host[1]) == (1, 1)


@sound()
def free_waits_for_a_download():
    data, out = drv.to_device(np.ones(N, np.int32)), pinned()
    drv.memcpy_dtoh_async(out, data, a)
    data.free()
    assert out.all()


@sound()
def ordinary_source_is_free_at_once():
    data, source = zeros(), np.ones(N, np.int32)
    drv.memcpy_htod_async(data, source, a)
    source[:] = 2


# ---- Lifetimes and bounds ----


@faulty("error[use-after-free]", refused=True)
def copy_from_a_stale_address(fixed):
    data = drv.to_device(np.zeros(N + 777, np.int32))  # !
    address = int(data)
    if not fixed:
        data.free()  # !
    drv.memcpy_dtoh(np.empty(N, np.int32), address)  # !


@faulty("error[use-after-free]")
def stale_address_where_the_pool_would_reuse_the_block(fixed):
    old = drv.mem_alloc(9 * BYTES)  # !
    address = int(old)
    old.free()  # !
    new = drv.mem_alloc(9 * BYTES)
    drv.memcpy_htod(int(new) if fixed else address, np.zeros(N, np.int32))  # !


@faulty("error[use-after-free]", says=("kernel fill",))
def launch_with_the_address_of_a_temporary(fixed):
    kept = drv.mem_alloc(BYTES)
    address = int(kept if fixed else drv.mem_alloc(BYTES))  # !
    fill(np.uintp(address), 1, N, **ALL)  # !


@sound()
def memory_pool_hands_an_address_out_again():
    pool = DeviceMemoryPool()
    assert int(pool.allocate(77 * BYTES)) == int(pool.allocate(77 * BYTES))


@faulty("error[out-of-bounds]", refused=True, says=("16384 bytes",))
def allocation_counts_elements_for_bytes(fixed):
    data = drv.mem_alloc(BYTES if fixed else N)  # !
    drv.memcpy_htod(data, np.zeros(N, np.int32))  # !


@faulty("error[out-of-bounds]", refused=True)
def fill_from_an_offset_runs_over(fixed):
    data = drv.mem_alloc(BYTES)  # !
    drv.memset_d32(int(data) + 4, 0, N - fixed)  # !


# ---- Contents ----


@faulty("error[uninitialized]")
def download_of_fresh_memory(fixed):
    data = drv.mem_alloc(BYTES)  # !
    if fixed:
        drv.memset_d8(data, 0, BYTES)
    drv.from_device(data, N, np.int32)  # !


@faulty("error[uninitialized]", says=("bytes 4096 to 16383",))
def fill_counts_elements_for_bytes(fixed):
    data = drv.mem_alloc(BYTES)  # !
    drv.memset_d8(data, 0, BYTES if fixed else N)  # !
    drv.from_device(data, N, np.int32)  # !


@faulty("error[uninitialized]")
def copy_of_unwritten_memory(fixed):
    data, copy = zeros() if fixed else drv.mem_alloc(BYTES), drv.mem_alloc(BYTES)  # !
    drv.memcpy_dtod(copy, data, BYTES)
    drv.from_device(copy, N, np.int32)  # !


@faulty("error[uninitialized]")
def empty_array_is_fetched(fixed):
    array = gpuarray.empty(N, np.int32)  # !
    if fixed:
        fill(array, 1, N, **ALL)
    array.get()  # !


@sound()
def kernel_writes_through_a_table():
    data = drv.mem_alloc(BYTES)
    table = drv.to_device(np.array([int(data)], np.uint64))
    module.get_function("fill_through_table")(table, N, **ONE_BLOCK)
    assert drv.from_device(data, N, np.int32).all()


@sound()
def padding_is_downloaded_too():
    structs, (rows, pitch) = drv.mem_alloc(16 * 32), drv.mem_alloc_pitch(100, 4, 4)
    module.get_function("fill_fields")(structs, **ONE_BLOCK)
    drv.from_device(structs, 16 * 32, np.uint8)
    drv.memset_d2d8(rows, pitch, 0, 100, 4)
    drv.from_device(rows, 4 * pitch, np.uint8)


@sound()
def one_struct_ends_in_padding():
    result = np.empty(1, np.dtype("f8, i4", align=True))
    module.get_function("fill_fields")(drv.Out(result), block=(1, 1, 1))


@sound("warning[uninitialized]")
def structs_are_mostly_padding():
    module.get_function("fill_wide_fields")(drv.Out(np.empty(32 * 32, np.uint8)), **ONE_BLOCK)


@faulty("warning[dtype]", says=("int64", "int32", "parameter 2, in"))
def numpys_default_integers_for_int(fixed):
    source = np.arange(N, dtype=np.int32 if fixed else np.int64)
    twice(zeros(), drv.In(source), N, **ALL)  # !


@faulty("warning[dtype]", says=("float32",))
def float_array_for_int(fixed):
    array = gpuarray.empty(N, np.uint32 if fixed else np.float32)  # !
    fill(array, 1, N, **ALL)  # !


main(wherry.find_device().backend, pycuda.autoinit.context.synchronize)
