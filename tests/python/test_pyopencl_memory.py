"""Buffers, copies, maps, images, shared virtual memory and pools."""

import gc
import weakref

import numpy as np
import pytest
from opencl_fixtures import COMPLETE, closed_gate, download, shared, upload

import pyopencl as cl
from pyopencl import characterize, cltypes, tools

pytestmark = pytest.mark.opencl

FLAGS = cl.mem_flags
FLOATS = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)


def ramp(count):
    return np.arange(count, dtype=np.int32)


def test_offsets_and_counts():
    queue, source, to = shared()[1], upload(ramp(8)), upload(np.zeros(6, np.int32))
    cl.enqueue_copy(queue, to, source)
    assert download(to).tolist() == [0, 1, 2, 3, 4, 5]
    cl.enqueue_copy(queue, to, source, src_offset=24, dest_offset=4, byte_count=8)
    cl.enqueue_copy(queue, to, np.int32(9), dst_offset=12)
    cl.enqueue_copy(queue, to, bytes([8, 0, 0, 0]), device_offset=np.int64(16))
    cl.enqueue_copy(queue, to, b"")
    part = bytearray(20)
    cl.enqueue_copy(queue, dest=part, src=to, src_offset=4)
    assert np.frombuffer(part, np.int32).tolist() == [6, 7, 9, 8, 5]
    cl._enqueue_write_buffer(queue, to, ramp(2), 16)
    cl._cl._enqueue_read_buffer(queue, to, part, src_offset=4).wait()
    assert np.frombuffer(part, np.int32).tolist() == [6, 7, 9, 0, 1]
    assert not hasattr(to, "__cuda_array_interface__")


def test_the_commands_that_enqueue_copy_replaced():
    context, queue, _ = shared()
    first, second, host = upload(ramp(8) * 0), upload(ramp(8) * 0), ramp(8) * 0
    cl.enqueue_write_buffer(queue, first, ramp(8))
    cl.enqueue_copy_buffer(queue, first, second, -1, 16).wait()
    cl.enqueue_copy_buffer_rect(queue, first, second, (4, 0), (16, 0), (4, 1))
    cl.enqueue_write_buffer_rect(queue, second, ramp(8), (20, 0), (8, 0), (4, 1))
    cl.enqueue_read_buffer(queue, second, host).wait()
    assert host.tolist() == [4, 5, 6, 7, 1, 2, 0, 0]

    one, other = (cl.Image(context, FLAGS.READ_WRITE, FLOATS, shape=(2, 1)) for _ in range(2))
    cl.enqueue_copy_buffer_to_image(queue, first, one, 0, (0, 0), (2, 1))
    cl.enqueue_write_image(queue, other, (0, 0), (2, 1), host)
    cl._enqueue_copy_image(queue, one, other, (0, 0), (1, 0), (1, 1))
    cl.enqueue_wait_for_events(
        queue, [cl.enqueue_copy_image_to_buffer(queue, other, first, (0, 0), (2, 1), 0)]
    )
    cl.enqueue_read_image(queue, other, (0, 0), (2, 1), host)
    assert host.tolist() == download(first).tolist() == [4, 5, 6, 7, 0, 1, 2, 3]
    with pytest.raises(TypeError, match="queue, mem, hostbuf"):
        cl.enqueue_read_buffer(queue, first)


@pytest.mark.parametrize(
    ("host", "options", "complaint"),
    [
        (bytearray(17), {}, "past"),
        (bytearray(4), {"src_offset": 20}, "past"),
        (bytearray(4), {"src_offset": -4}, "offset"),
        (bytearray(4), {"dst_offset": 4}, "host memory takes no offset"),
        (bytearray(4), {"src_offset": 4, "device_offset": 4}, "two names"),
        (bytearray(4), {"byte_count": 8}, "byte_count"),
        (ramp(8)[::2], {}, "contiguous"),
        (np.broadcast_to(ramp(2), 2), {}, "read-only"),
        (bytearray(7), {"buffer_origin": (), "host_origin": (), "region": (4, 2)}, "needs 8 bytes"),
        (
            bytearray(8),
            {"buffer_origin": (0, 3), "host_origin": (), "region": (4, 2)},
            "buffer of 16",
        ),
    ],
)
def test_bad_downloads_are_refused(host, options, complaint):
    with pytest.raises(cl.LogicError, match=complaint):
        cl.enqueue_copy(shared()[1], host, upload(ramp(4)), **options)


def test_copies_that_have_no_form_are_refused():
    queue, buffer = shared()[1], upload(ramp(4))
    for to, source, options in [
        (ramp(4), ramp(4), {}),
        ([0], buffer, {}),
        (ramp(4), buffer, {"offset": 1}),
    ]:
        with pytest.raises(TypeError, match="enqueue_copy"):
            cl.enqueue_copy(queue, to, source, **options)


def test_a_large_copy_arrives():
    sent = np.random.default_rng(0).integers(2**31, size=(5 << 20) + 3, dtype=np.int32)
    buffer = cl.Buffer(shared()[0], FLAGS.READ_WRITE, sent.nbytes)
    event = cl.enqueue_copy(shared()[1], buffer, sent)
    assert event.command_execution_status == COMPLETE
    assert np.array_equal(download(buffer), sent)


def test_a_non_blocking_copy_keeps_its_host_memory():
    queue, buffer, host = shared()[1], upload(ramp(4)), ramp(4) + 5
    alive = weakref.ref(host)
    with closed_gate() as gate:
        event = cl.enqueue_copy(queue, buffer, host, is_blocking=False, wait_for=[gate])
        del host
        assert event.get_ward() is alive() is not None
    event.wait()
    assert alive() is None
    back = np.zeros(4, np.int32)
    cl.enqueue_copy(queue, back, buffer, is_blocking=False)  # Dropping the event waits.
    assert back.tolist() == [5, 6, 7, 8]


def test_rectangles():
    queue, cube = shared()[1], np.arange(4 * 5 * 6, dtype=np.uint8).reshape(4, 5, 6)
    first, second, back = (
        upload(np.zeros(24, np.uint8)),
        upload(0 * cube),
        np.zeros((2, 3, 4), "u1"),
    )
    region, pitches = (4, 3, 2), (6, 30)
    cl.enqueue_copy(
        queue,
        first,
        cube,
        buffer_origin=(),
        host_origin=(1, 2, 1),
        region=region,
        host_pitches=pitches,
    )
    cl.enqueue_copy(
        queue,
        second,
        first,
        src_origin=(0,),
        dst_origin=(2, 0, 2),
        region=region,
        dst_pitches=pitches,
    )
    cl.enqueue_copy(
        queue,
        back,
        second,
        buffer_origin=(2, 0, 2),
        host_origin=(0, 0),
        region=region,
        buffer_pitches=pitches,
    )
    expected = np.zeros_like(cube)
    expected[2:, :3, 2:] = cube[1:3, 2:, 1:5]
    assert np.array_equal(download(second, np.uint8), expected.ravel())
    assert np.array_equal(back, cube[1:3, 2:, 1:5])


def test_fills_sub_buffers_and_migration():
    queue = shared()[1]
    step = queue.device.mem_base_addr_align // 8
    whole = upload(np.zeros(4 * step, np.uint8))
    inner = whole[step:][step : 2 * step]
    assert (inner.offset, inner.size, inner.associated_memobject) == (2 * step, step, whole)
    cl.enqueue_fill_buffer(queue, inner, np.uint16(0x0201), 2, 4)
    cl.enqueue_fill(queue, whole, b"\x07", 1, offset=1)
    cl.enqueue_migrate_mem_objects(queue, [whole], cl.mem_migration_flags.HOST)
    expected = np.zeros(4 * step, np.uint8)
    expected[1], expected[2 * step + 2 : 2 * step + 6] = 7, [1, 2, 1, 2]
    assert np.array_equal(download(whole, np.uint8), expected)
    whole.release()
    assert download(inner, np.uint8)[2] == 1
    for attempt in (
        whole.release,
        lambda: whole.size,
        lambda: cl.enqueue_fill_buffer(queue, inner, b"0", 1, step),
    ):
        with pytest.raises(cl.LogicError):
            attempt()


def test_a_buffer_keeps_the_host_memory_that_it_uses():
    context, queue, program = shared()
    host = ramp(4)
    buffer, alive = cl.Buffer(context, FLAGS.USE_HOST_PTR, hostbuf=host), weakref.ref(host)
    assert buffer.hostbuf is host
    assert buffer.get_host_array(4, np.int32).ctypes.data == host.ctypes.data
    with closed_gate() as gate:
        program.mark(queue, (4,), (4,), buffer, 0, wait_for=[gate])
        del host, buffer
        assert alive() is not None
    queue.finish()
    gc.collect()
    assert alive() is None
    with pytest.raises(cl.LogicError, match="only 16 bytes"):
        cl.Buffer(context, FLAGS.COPY_HOST_PTR, 17, ramp(4))


def test_maps():
    queue, buffer = shared()[1], upload(ramp(8))
    both = cl.map_flags.READ | cl.map_flags.WRITE
    array, _ = cl.enqueue_map_buffer(queue, buffer, both, 8, (2, 3), np.int32, order="F")
    with array.base:
        assert array.tolist() == [[2, 4, 6], [3, 5, 7]]
        array[1] = 0
    with pytest.raises(cl.LogicError, match="already"):
        array.base.release()
    cl.enqueue_map_buffer(queue, buffer, both, 0, 1, np.int32)[0][0] = 9  # Dropping it unmaps.
    assert download(buffer).tolist() == [9, 1, 2, 0, 4, 0, 6, 0]
    with pytest.raises(cl.LogicError, match="buffer of 32"):
        cl.enqueue_map_buffer(queue, buffer, both, 0, (2, 3), np.int32, strides=(32, 4))


def test_images_are_sampled():
    context, queue, program = shared()
    texels = np.zeros((3, 4), cltypes.float4)
    texels["x"] = ramp(12).reshape(3, 4)
    image, out = cl.image_from_array(context, texels), upload(np.float32([0]))
    assert (image.shape, image.format, image.element_size) == ((4, 3), FLOATS, FLOATS.itemsize)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.LINEAR)
    program.sample(queue, (1,), None, out, image, sampler)
    assert download(out, np.float32)[0] == 5.5
    assert FLOATS in cl.get_supported_image_formats(context, FLAGS.READ_ONLY, image.type)


def test_copies_of_images():
    context, queue, _ = shared()
    texels = np.random.default_rng(1).random((2, 3, 4, 4), np.float32)
    whole = {"origin": (0, 0, 0), "region": (4, 3, 2)}
    volume, layers = (
        cl.Image(context, FLAGS.READ_WRITE, FLOATS, (4, 3, 2), is_array=flag)
        for flag in (False, True)
    )
    buffer, back = cl.Buffer(context, 0, texels.nbytes + 16), np.zeros_like(texels)
    cl.enqueue_copy(queue, volume, texels, **whole)
    cl.enqueue_copy(queue, buffer, volume, offset=16, **whole)
    cl.enqueue_copy(queue, layers, buffer, offset=16, **whole)
    cl.enqueue_fill_image(queue, volume, np.float32([1, 2, 3, 4]), (0, 0, 0), (2, 1, 1))
    cl.enqueue_copy(queue, layers, volume, src_origin=(0, 0), dest_origin=(1, 2, 1), region=(2,))
    cl.enqueue_copy(queue, back, layers, **whole)
    texels[1, 2, 1:3] = [1, 2, 3, 4]
    assert np.array_equal(back, texels)
    row, _, pitch, _ = cl.enqueue_map_image(
        queue, volume, cl.map_flags.READ, (1, 0), (2, 1), (2, 4), "f4"
    )
    assert (row.tolist(), pitch >= 32) == ([[1, 2, 3, 4], texels[0, 0, 2].tolist()], True)
    row.base.release()
    with pytest.raises(cl.LogicError, match="needs 384 bytes"):
        cl.enqueue_copy(queue, back[0], layers, **whole)
    with pytest.raises(cl.LogicError, match="needs 384 bytes"):
        cl.Image(context, FLAGS.COPY_HOST_PTR, FLOATS, (4, 3, 2), hostbuf=back[0])


def test_shared_virtual_memory_works_or_is_refused():
    context, queue, program = shared()
    if not characterize.has_coarse_grain_buffer_svm(queue.device):
        with pytest.raises(cl.Error, match=r"shared virtual memory|needs OpenCL 2"):
            cl.csvm_empty(context, 8, np.int32)
        return
    array = cl.SVM(cl.csvm_empty(context, 8, np.int32))
    pool = tools.SVMPool(tools.SVMAllocator(context, queue=queue))
    block, back = pool(32), np.zeros(8, np.int32)
    cl.enqueue_svm_memfill(queue, array, np.int32(1))
    with array.map_rw(queue) as mapped:
        mapped[7] = 2
    cl.enqueue_copy(queue, block, array)
    program.mark(queue, (4,), (4,), block, 0)
    cl.enqueue_copy(queue, back, block)
    assert (back.tolist(), pool.active_bytes) == ([4, 4, 4, 4, 1, 1, 1, 2], 32)
    with pytest.raises(cl.LogicError, match="33"):
        cl.enqueue_copy(queue, block, array, byte_count=33)
    block.enqueue_release().wait()
    assert pool.active_blocks == 0
    with pytest.raises(cl.LogicError, match="freed"):
        program.mark(queue, (4,), (4,), block, 0)


def test_a_pool_reuses_memory_and_keeps_its_books():
    context, queue, _ = shared()
    pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
    queue.finish()
    pool.free_held()
    block = pool(1000)
    handle = block._handle
    assert (block.size, block.get_info(cl.mem_info.SIZE), pool.active_bytes) == (1000,) * 3
    with pytest.raises(cl.LogicError, match="buffer of 1000"):
        cl.enqueue_fill_buffer(queue, block, b"0", 0, 1001)
    block.release()
    assert (pool.active_blocks, pool.held_blocks) == (0, 1)
    assert pool.allocate(1000)._handle == handle
    pool.free_held()
    assert (pool.held_blocks, context.memory_info().cached_bytes) == (0, 0)
    with pytest.raises(cl.MemoryError):
        pool(1 << 50)
    assert tools.DeferredAllocator(context, FLAGS.READ_ONLY)(8).flags & FLAGS.READ_ONLY
    assert tools.DeferredAllocator(context)(0) is None


def test_a_pool_of_shared_memory_reuses_a_block_once_its_work_is_done():
    context, queue, program = shared()
    if not characterize.has_coarse_grain_buffer_svm(queue.device):
        pytest.skip("the device has no shared virtual memory")
    pool = tools.SVMPool(tools.SVMAllocator(context, queue=queue))
    block = pool(1000)
    address = block.svm_ptr
    with closed_gate() as gate:
        program.mark(queue, (1,), None, block, 0, wait_for=[gate])
        block.release()
        other = pool(1000)
        assert other.svm_ptr != address
    queue.finish()
    assert pool(1001).svm_ptr == address
    assert pool.held_blocks == 1
    with other.map_rw(queue, size=4) as mapped:
        mapped[:4] = 0
    pool.free_held()
    assert pool.held_blocks == 0


def test_a_pool_of_read_only_memory_reuses_it_too():
    queue = shared()[1]
    pool = tools.MemoryPool(tools.ImmediateAllocator(queue, FLAGS.READ_ONLY))
    assert pool(100).flags == FLAGS.READ_ONLY
    assert pool.held_blocks == 1


def test_large_copies_keep_their_flags_and_their_profile():
    """They are staged where the device has memory of its own."""
    context, host = shared()[0], ramp(3 << 20)
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    flags = FLAGS.READ_ONLY | FLAGS.COPY_HOST_PTR
    buffer, back = cl.Buffer(context, flags, hostbuf=host), np.empty_like(host)
    event = cl.enqueue_copy(queue, back, buffer)
    assert np.array_equal(back, host)
    assert (buffer.flags, event.command_type) == (flags, cl.command_type.READ_BUFFER)
    fastest_bytes_a_nanosecond = 1000
    assert event.profile.end - event.profile.start > host.nbytes / fastest_bytes_a_nanosecond


def test_a_fill_far_into_a_buffer_goes_through_the_core(monkeypatch):
    monkeypatch.setattr("pyopencl._memory._SAFE_FILL_REACH", 8)
    buffer = upload(ramp(7))
    cl.enqueue_fill_buffer(shared()[1], buffer, np.int32(9), 4, 20).wait()
    assert download(buffer).tolist() == [0, 9, 9, 9, 9, 9, 6]


def test_host_memory_that_is_read_only_can_be_used_unless_the_flags_say_it_is_written():
    context = shared()[0]
    assert download(cl.Buffer(context, FLAGS.USE_HOST_PTR, hostbuf=bytes(4))).tolist() == [0]
    with pytest.raises(BufferError):
        cl.Buffer(context, FLAGS.USE_HOST_PTR | FLAGS.READ_WRITE, hostbuf=bytes(4))


def test_a_parameter_takes_shared_memory_and_buffers_by_turns():
    context, queue, program = shared()
    if not characterize.has_coarse_grain_buffer_svm(queue.device):
        pytest.skip("the device has no shared virtual memory")
    memory, buffer = cl.SVM(cl.csvm_empty(context, 1, np.int32)), upload(ramp(1))
    for value, to in enumerate([memory, buffer] * 2):
        program.mark(queue, (1,), (1,), to, value)
    with memory.map_ro(queue) as mapped:
        assert (mapped[0], download(buffer)[0]) == (3, 4)
