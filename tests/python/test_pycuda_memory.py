"""Allocations, host arrays, copies and fills of pycuda.driver."""

import gc
import threading
import weakref

import numpy as np
import pytest

import pycuda.driver as drv
from pycuda.tools import DeviceMemoryPool

pytestmark = pytest.mark.usefixtures("current")
rng = np.random.default_rng(2)


def test_an_allocation_that_leads_back_to_itself_is_collected():
    for allocate in (drv.mem_alloc, DeviceMemoryPool().allocate):
        memory = allocate(4)
        memory.holder = [memory]
        witness = weakref.ref(memory)
        del memory
        gc.collect()
        assert witness() is None


def test_allocations_are_addresses_and_keys():
    first, second = drv.mem_alloc(np.int64(16)), drv.mem_alloc(bytes=16)
    assert int(first) == np.intp(first) == first + 0 == (4 + first) - 4 != int(second)
    names = {first: "first", second: "second"}
    first.label = "attributes stick"
    first.free()
    assert names[first] == "first"
    with pytest.raises(drv.LogicError, match="freed"):
        int(first)


def test_running_out_collects_garbage_and_is_survivable():
    cycle = [drv.mem_alloc(16)]
    cycle.append(cycle)
    alive = weakref.ref(cycle[0])
    del cycle
    with pytest.raises(drv.MemoryError):
        drv.mem_alloc(4 * drv.mem_get_info()[1])
    assert alive() is None
    assert drv.from_device(drv.to_device(b"ok"), (), "S2") == b"ok"


@pytest.mark.parametrize("order", "CF")
def test_round_trip_keeps_the_order(order):
    array = np.asarray(rng.random((3, 4)), order=order)
    back = drv.from_device_like(drv.to_device(array), array)
    np.testing.assert_array_equal(back, array)
    assert back.strides == array.strides


def test_copies_take_keywords_and_any_buffer():
    first, second, back, stream = drv.mem_alloc(4), drv.mem_alloc(4), bytearray(4), drv.Stream()
    drv.memcpy_htod(src=b"abcd", dest=first)
    drv.memcpy_dtod(second, first, 4)
    drv.memcpy_dtod_async(second + 2, first, size=2, stream=stream)
    drv.memcpy_dtoh_async(memoryview(back), second, stream)
    assert back == b"abab"


@pytest.mark.parametrize(
    "call",
    [
        lambda memory: drv.memcpy_htod(memory),
        lambda memory: drv.memcpy_htod(memory, b"x", None, None),
        lambda memory: drv.memcpy_htod(memory, b"x", dest=memory),
        lambda memory: drv.memcpy_htod(memory, source=b"x"),
        lambda memory: drv.memcpy_htod(np.zeros(1), memory),
        lambda memory: drv.memcpy_htod(memory, memory),
        lambda memory: drv.memcpy_htod(memory, bytes(9)),
        lambda memory: drv.memcpy_htod(0, b"x"),
        lambda memory: drv.memset_d8(memory, 256, 1),
        lambda memory: drv.memset_d32(memory, 0, 3),
        lambda memory: memory.as_buffer(4, 5),
    ],
)
def test_mistakes_are_logic_errors(call):
    with pytest.raises(drv.LogicError):
        call(drv.mem_alloc(8))


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize("suffix", ["", "_async"])
def test_memsets(bits, suffix):
    expected = np.zeros((4, 8), f"int{bits}")
    memory, stream = drv.to_device(expected), [drv.Stream()] if suffix else []
    getattr(drv, f"memset_d{bits}{suffix}")(memory, -2, 30, *stream)
    getattr(drv, f"memset_d2d{bits}{suffix}")(memory, bits, 2**bits - 1, 3, 2, *stream)
    getattr(drv, f"memset_d2d{bits}{suffix}")(memory, bits, 9, 3, 0, *stream)
    expected.flat[:30] = -2
    expected[:2, :3] = -1
    np.testing.assert_array_equal(drv.from_device_like(memory, expected), expected)


@pytest.mark.parametrize(
    "finish",
    [
        lambda host, device: drv.memset_d32(host.base.get_device_pointer(), 7, 1),
        lambda host, device: drv.memcpy_dtod(host.base.get_device_pointer(), device, 4),
        lambda host, device: drv.memcpy_dtoh(host, device),
        lambda host, device: (drv.memcpy_dtoh_async(host, device), device.free()),
    ],
    ids=["memset", "dtod", "dtoh", "free"],
)
def test_synchronous_calls_finish_writes_to_host_memory(finish, stalled):
    host = drv.pagelocked_zeros(1, np.int32, mem_flags=drv.host_alloc_flags.DEVICEMAP)
    device = drv.to_device(np.int32(7))
    with stalled(drv.Stream()) as release:
        threading.Timer(0.02, release).start()
        finish(host, device)
        assert host[0] == 7


def test_only_blocking_streams_hold_up_the_default_one(stalled):
    with stalled(drv.Stream(drv.stream_flags.NON_BLOCKING)):
        assert drv.Event().record().synchronize().query()
    with stalled(drv.Stream()):
        assert not drv.Event().record().query()


@pytest.mark.parametrize("family", ["pagelocked", "managed", "aligned"])
def test_host_array_families(family):
    empty, zeros = (getattr(drv, f"{family}_{name}") for name in ("empty", "zeros"))
    empty((3, 5), "i4,f8").view(np.uint8).fill(255)
    array = zeros((3, 5), "i4,f8", "F")
    assert array.tobytes() == bytes(180)
    assert isinstance(array.base, drv.HostPointer)
    for name in ("empty_like", "zeros_like"):
        like = getattr(drv, f"{family}_{name}")(array)
        assert (like.shape, like.strides, like.dtype) == ((3, 5), (12, 36), array.dtype)
    assert zeros(0, np.int8).shape == (0,)
    assert zeros(np.int64(2), np.int8).shape == (2,)
    with pytest.raises(ValueError, match="negative"):
        empty((2, -1), np.int8)


def test_pagelocked_flags():
    flags = drv.host_alloc_flags.PORTABLE | drv.host_alloc_flags.WRITECOMBINED
    assert drv.pagelocked_empty(4, np.int8, mem_flags=flags).base.get_flags() == flags
    with pytest.raises(drv.LogicError):
        drv.pagelocked_empty(4, np.int8, mem_flags=64)


def test_managed_array_is_a_kernel_argument(source_module):
    counter, stream = (
        drv.managed_zeros(1, np.int32, mem_flags=drv.mem_attach_flags.HOST),
        drv.Stream(),
    )
    counter.base.attach(drv.mem_attach_flags.SINGLE, stream)
    source_module.get_function("increment")(counter, block=(5, 1, 1), stream=stream)
    stream.synchronize()
    assert counter[0] == 5
    assert counter.base.get_device_pointer() == int(counter.base) == counter.ctypes.data


def test_registered_memory(source_module):
    plain = drv.aligned_zeros(1024, np.int32, alignment=1 << 16)
    pinned = drv.register_host_memory(plain, drv.mem_host_register_flags.DEVICEMAP)
    assert plain.ctypes.data % (1 << 16) == 0
    assert pinned.base.base is plain
    assert plain.base.get_device_pointer() == pinned.base.get_device_pointer()
    source_module.get_function("increment")(pinned, block=(3, 1, 1))
    pinned.base.unregister()
    assert plain[0] == 3
    np.testing.assert_array_equal(drv.from_device_like(drv.to_device(pinned), plain), plain)


class Holder(drv.PointerHolderBase):
    def __init__(self, allocation):
        self.allocation = allocation

    def get_pointer(self):
        return self.allocation


def test_pointer_holder(source_module):
    holder = Holder(drv.to_device(np.int32(1)))
    source_module.get_function("increment")(holder, block=(1, 1, 1))
    assert drv.from_device(holder, (), np.int32) == 2


@pytest.mark.parametrize("wrap", [lambda memory: memory, Holder])
def test_as_buffer_lies_at_the_device_address(wrap):
    memory = drv.to_device(b"abcdef")
    view, back = wrap(memory).as_buffer(3, offset=2), bytearray(3)
    assert (view.nbytes, view.readonly) == (3, False)
    assert np.frombuffer(view, np.uint8).ctypes.data == memory + 2
    copy = drv.Memcpy2D()
    copy.set_src_unified(view)
    copy.set_dst_unified(back)
    copy.width_in_bytes, copy.height = 3, 1
    copy(True)
    assert back == b"cde"


@pytest.mark.parametrize("kind", [drv.Memcpy3D, drv.Memcpy3DPeer])
def test_box_copy(kind):
    volume, expected = rng.integers(1, 99, (4, 5, 6), np.int16), np.zeros((3, 4, 8), np.int16)
    device, pitch = drv.mem_alloc_pitch(16, 12, 4)
    drv.memset_d2d16(device, pitch, 0, 8, 12)
    copy = kind()
    copy.set_src_host(volume)
    copy.set_dst_device(int(device))
    copy.src_x_in_bytes, copy.src_y, copy.src_z, copy.src_pitch, copy.src_height = 2, 1, 2, 12, 5
    copy.dst_x_in_bytes, copy.dst_y, copy.dst_z, copy.dst_pitch, copy.dst_height = 4, 0, 1, pitch, 4
    copy.width_in_bytes, copy.height, copy.depth = 8, 3, 2
    copy()
    expected[1:, :3, 2:6] = volume[2:, 1:4, 1:5]
    rows = drv.from_device(device, (3, 4, pitch // 2), np.int16)
    np.testing.assert_array_equal(rows[..., :8], expected)
    with pytest.raises(drv.LogicError, match="source and destination"):
        kind()()


def test_rows_go_into_a_window_of_a_host_array():
    rows, image = rng.integers(1, 99, (2, 3), np.int32), np.zeros((4, 6), np.int32)
    copy = drv.Memcpy2D()
    copy.set_src_device(drv.to_device(rows))
    copy.set_dst_host(image[1:3, 2:5])
    copy.width_in_bytes, copy.height = 12, 2
    with pytest.raises(ValueError, match="contiguous"):
        copy(aligned=False)
    copy.dst_pitch = image.strides[0]
    copy(aligned=False)
    np.testing.assert_array_equal(image, np.pad(rows, [(1, 1), (2, 1)]))


@pytest.mark.cpu
def test_two_devices(run_python):
    result = run_python(
        """
        import numpy as np, pycuda.driver as drv
        first = drv.Device(0).make_context()
        source = drv.to_device(np.arange(4))
        second = drv.Device(1).make_context()
        assert drv.Context.get_device().can_access_peer(drv.Device(0))
        second.enable_peer_access(first)
        target = drv.mem_alloc(32)
        drv.memcpy_peer(target, source, 32, second, first)
        drv.memcpy_peer_async(target, source + 16, 16, second, first, drv.Stream())
        second.pop()
        print(drv.from_device(target, 4, int), target.context.device.id)
        """,
        WHERRY_CPU_DEVICES="2",
    )
    assert result.stdout == "[2 3 2 3] cpu:1\n", result.stderr


@pytest.mark.cpu
def test_the_cpu_says_that_it_cannot_share_memory():
    with pytest.raises(drv.LogicError, match="another process"):
        drv.mem_get_ipc_handle(drv.mem_alloc(4))
    with pytest.raises(drv.LogicError, match="64 bytes"):
        drv.IPCMemoryHandle(b"short")


@pytest.mark.gpu
def test_memory_and_events_cross_processes(run_python):
    memory = drv.to_device(np.zeros(4, np.int32))
    event = drv.Event(drv.event_flags.INTERPROCESS | drv.event_flags.DISABLE_TIMING).record()
    result = run_python(f"""
        import pycuda.autoinit, pycuda.driver as drv
        drv.Event.from_ipc_handle({event.ipc_handle()!r}).synchronize()
        memory = drv.IPCMemoryHandle({drv.mem_get_ipc_handle(int(memory))!r})
        drv.memset_d32(memory, 9, 4)
        drv.Context.synchronize()
        memory.close()
        """)
    assert result.returncode == 0, result.stderr
    assert drv.from_device(memory, 4, np.int32).tolist() == [9] * 4


@pytest.mark.gpu
def test_an_upload_is_done_with_memory_that_another_library_pinned(run_python):
    result = run_python("""
        import ctypes, numpy as np, pycuda.autoinit, pycuda.driver as drv

        size, pinned = 1 << 20, ctypes.c_void_p()
        driver = ctypes.CDLL("libcuda.so.1")
        assert driver.cuMemHostAlloc(ctypes.byref(pinned), ctypes.c_size_t(size), 0) == 0
        host = np.frombuffer((ctypes.c_char * size).from_address(pinned.value), np.uint8)
        memory = drv.mem_alloc(size)
        for value in range(1, 20):
            host[-1] = value
            drv.memcpy_htod(memory, host)
            host[-1] = 0
            assert drv.from_device_like(memory, host)[-1] == value
        """)
    assert result.returncode == 0, result.stderr
