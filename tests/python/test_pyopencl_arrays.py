"""pyopencl.array and the modules built on it, against NumPy. Each new kernel costs a build."""

import ctypes
import importlib
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyopencl as cl
import pyopencl.array as cla
import wherry
from pyopencl import clmath, clrandom, cltypes, tools
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import ExclusiveScanKernel, GenericScanKernel

pytestmark = pytest.mark.opencl

HOST = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture(scope="module")
def queue():
    return cl.CommandQueue(cl.create_some_context(interactive=False))


@pytest.fixture
def gate(queue):
    """A user event that opens by itself after a while, so that a test fails rather than hangs."""
    event = cl.UserEvent(queue.context)
    watchdog = threading.Timer(30, event.set_status, [cl.command_execution_status.COMPLETE])
    watchdog.start()
    yield event
    watchdog.cancel()


def test_an_expression_is_one_kernel_whatever_the_layouts(queue):
    a, b = cla.to_device(queue, HOST), cla.to_device(queue, np.asfortranarray(HOST))
    before = wherry.array_counters().launches
    result = (2 * a - b / np.float32(4) > 5).get()
    assert wherry.array_counters().launches == before + 1
    assert_array_equal(result, (2 * HOST - HOST / 4 > 5).astype(np.int8), strict=True)


def test_views_share_a_buffer_and_say_where_they_start(queue):
    a = cla.to_device(queue, HOST)
    row = a[1]
    assert (row.base_data, row.offset) == (a.data, 16)
    with pytest.raises(cla.ArrayHasOffsetError):
        _ = row.data
    cl.enqueue_copy(queue, row.base_data, np.float32([-1]), dst_offset=row.offset)
    again = cla.Array(queue, 2, np.float32, data=a.data, offset=16)
    assert again.get().tolist() == [-1, 5]
    assert cla.as_strided(row, (2, 2), (16, 4)).get().tolist() == [[-1, 5], [8, 9]]
    assert cla.empty(queue, 0, np.float32).data is None
    with pytest.raises(ValueError, match="would span"):
        cla.Array(queue, 12, np.float32, data=a.data, offset=4)


def test_a_library_that_has_a_sub_buffer_sees_later_array_work(queue):
    a, host = cla.to_device(queue, HOST), np.zeros_like(HOST)
    part = a.data[: a.nbytes]
    words = queue.int_ptr, part.int_ptr, True, 0, host.nbytes, host.ctypes.data, 0, 0, 0
    a *= 2
    assert ctypes.CDLL("libOpenCL.so.1").clEnqueueReadBuffer(*map(ctypes.c_size_t, words)) == 0
    assert_array_equal(host, 2 * HOST)


def test_an_array_without_a_queue_says_so(queue):
    a = cla.to_device(queue, HOST).with_queue(None)
    assert "no queue" in repr(a)
    assert a.T[1].context is queue.context
    for operation in (a.get, lambda: a + a, a.copy):
        with pytest.raises(ValueError, match="with_queue"):
            operation()
    assert_array_equal(a.get(queue), HOST)


def test_another_queue_waits_for_earlier_writes(queue, gate):
    other = cl.CommandQueue(queue.context)
    a = cla.zeros(queue, 4, np.float32)
    a.fill(7, wait_for=[gate])
    host, event = a.copy(other).get_async()
    assert event.command_execution_status != cl.command_execution_status.COMPLETE
    gate.set_status(cl.command_execution_status.COMPLETE)
    event.wait()
    assert host.tolist() == [7] * 4


def test_added_events_hold_back_the_array_and_its_views(queue, gate):
    a = cla.zeros(queue, 4, np.float32)
    a.finish()
    assert a.events == []
    a[2:].add_event(gate)
    (copied,) = a.copy().events
    assert copied.command_execution_status != cl.command_execution_status.COMPLETE
    gate.set_status(cl.command_execution_status.COMPLETE)
    copied.wait()


def test_results_come_from_the_allocator(queue):
    pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
    a = cla.to_device(queue, HOST, allocator=pool)
    copy = a.copy()
    assert copy.allocator is pool
    assert isinstance(copy.data, tools.PooledBuffer)
    assert pool.active_blocks == 2


def test_mapping_shows_the_same_memory(queue):
    a = cla.to_device(queue, HOST)
    mapped = a[1:].map_to_host()
    mapped[0, 0] = -1
    mapped.base.release(queue)
    assert a.get()[1].tolist() == [-1, 5, 6, 7]


def test_takes_puts_and_reductions(queue):
    a, picks = cla.to_device(queue, HOST.ravel()), cla.to_device(queue, np.int32([3, 0, 7]))
    places = cla.to_device(queue, np.int32([2, 1, 0]))
    (moved,) = cla.multi_take_put([a], places, picks, dest_shape=3)
    assert moved.get().tolist() == [7, 0, 3]
    assert cla.sum(a, slice=slice(2, 5), initial=1).get() == 10
    with pytest.raises(IndexError):
        cla.take(a[:5], picks)


def test_an_array_can_be_given_other_strides_and_another_dtype(queue):
    a = cla.to_device(queue, HOST)
    a.shape, a.strides = (4, 3), (4, 16)
    a.dtype = np.int32
    assert_array_equal(a.get(), HOST.T.view(np.int32), strict=True)


def test_mul_add_keeps_the_imaginary_part_of_a_factor(queue):
    a = cla.to_device(queue, HOST)
    assert_array_equal(a.mul_add(1j, a, 2).get(), 1j * HOST + 2 * HOST, strict=True)


def test_math_functions(queue):
    a = cla.to_device(queue, np.float32([0.5, 2.5, -1.5]))
    assert clmath.round(a).get().tolist() == [1, 3, -2]
    assert_allclose(clmath.atan2pi(a, a).get(), [0.25, 0.25, -0.75], rtol=1e-6)


def test_what_is_not_provided_says_so():
    with pytest.raises(ImportError, match="does not provide"):
        importlib.import_module("pyopencl.algorithm")
    with pytest.raises(NotImplementedError, match="does not provide"):
        clmath.bessel_jn(0, None)


def test_a_seed_fixes_the_random_numbers(queue):
    def draw(seed):
        generator = clrandom.PhiloxGenerator(queue.context, seed=seed)
        return generator.uniform(queue, 1000, cltypes.float2, a=2, b=4).get().view(np.float32)

    first = draw(1)
    assert_array_equal(first, draw(1))
    assert (first != draw(2)).mean() > 0.99
    assert 2 <= first.min() < 2.01 < 3.99 < first.max() <= 4
    assert abs(np.corrcoef(first[::2], first[1::2])[0, 1]) < 0.1


def test_an_elementwise_kernel_that_asks_has_a_work_item_for_each_element(queue):
    x = cla.zeros(queue, 1000, np.int32)
    ElementwiseKernel(queue.context, "int *x", "x[i] = get_global_id(0)")(x)
    assert x.get().tolist() == list(range(1000))


def test_elementwise_kernels_take_offsets_and_give_a_profile(queue):
    profiled = cl.CommandQueue(
        queue.context, properties=cl.command_queue_properties.PROFILING_ENABLE
    )
    kernel = ElementwiseKernel(
        queue.context,
        "cfloat_t a, __global const float *x, cfloat_t *y",
        "if (x[i] == 2) PYOPENCL_ELWISE_CONTINUE; y[i] = cfloat_mulr(a, x[i])",
    )
    x, y = cla.to_device(profiled, HOST[0]), cla.zeros(profiled, 4, np.complex64)
    event = kernel(2j, x[1:], y[1:])
    assert y.get().tolist() == [0, 2j, 0, 6j]
    assert event.profile.queued <= event.profile.start < event.profile.end
    with pytest.raises(cl.RuntimeError, match="missing"):
        ElementwiseKernel(queue.context, "float *x", "x[i] = missing")(x)


def test_the_event_of_generated_kernels_spans_their_work(queue):
    context = queue.context
    profiled = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    x = cla.empty(profiled, 1000, np.int32)
    total = ReductionKernel(context, np.int32, "0", "a + b")
    scan = GenericScanKernel(context, np.int32, "int *x", "x[i]", "a + b", "0", "x[i] = item")
    events = [
        clrandom.PhiloxGenerator(context, seed=1).fill_uniform(x, 0, 9),
        total(x, return_event=True)[1],
        scan(x),
    ]
    drawn = clrandom.PhiloxGenerator(context, seed=1).uniform(queue, 1000, np.int32, a=0, b=9)
    assert_array_equal(x.get(), drawn.get().cumsum())
    for event in events:
        assert event.command_type == cl.command_type.NDRANGE_KERNEL
        assert event.profile.start < cl.Event.from_int_ptr(event.int_ptr).profile.start
    x.events[-1].wait()
    with pytest.warns(UserWarning, match="enqueue_marker"):
        assert x.events[-1].profile.start >= events[-1].profile.end


def test_a_kernel_that_works_out_an_index_sees_memory_as_it_lies(queue):
    rows, columns = cla.to_device(queue, HOST), cla.to_device(queue, np.asfortranarray(HOST))
    arguments, out = "float *z, const float *x", cla.empty_like(rows)
    for operation in ("z[i] = x[i % 4 * 3 + i / 4]", "z[i] = x[i]"):
        ElementwiseKernel(queue.context, arguments, operation)(out.fill(0), columns)
        assert_array_equal(out.get(), HOST)
    gather = ReductionKernel(queue.context, "f4", 0, "a + b", "z[i] * x[(int)z[i]]", arguments)
    assert gather(rows, columns).get() == HOST.ravel() @ HOST.ravel("F")


def test_the_complex_header_agrees_with_numpy(queue):
    rng = np.random.default_rng(1)
    a, b = (rng.normal(size=(2, 64)) + 1j * rng.normal(size=(2, 64))).astype(np.complex64)
    r = np.abs(b.real)
    names = ("exp", "log", "sqrt", "conj", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    expected = {
        **{f"{name}(a)": getattr(np, name)(a) for name in names},
        "neg(a)": -a, "add(a, b)": a + b, "addr(a, r)": a + r, "radd(r, a)": r + a,
        "sub(a, b)": a - b, "mul(a, b)": a * b, "rmul(r, a)": r * a, "fma(a, b, a)": a * b + a,
        "divide(a, b)": a / b, "divider(a, r)": a / r, "rdivide(r, a)": r / a, "pow(a, b)": a**b,
        "powr(a, r)": a**r, "rpow(r, a)": r**a, "fromreal(cfloat_abs(a))": abs(a), "cast(a)": a,
    }  # fmt: skip
    lines = [f"out[{k} * n + i] = cfloat_{call};" for k, call in enumerate(expected)]
    kernel = ElementwiseKernel(
        queue.context,
        "cfloat_t *as, cfloat_t *bs, cfloat_t *out",
        "cfloat_t a = as[i], b = bs[i]; float r = fabs(b.real);" + "\n".join(lines),
    )
    out = cla.empty(queue, (len(expected), a.size), np.complex64)
    kernel(cla.to_device(queue, a), cla.to_device(queue, b), out)
    for (call, values), got in zip(expected.items(), out.get(), strict=True):
        assert_allclose(got, values, rtol=2e-5, err_msg=call)


def test_a_reduction_can_run_over_a_range_alone(queue):
    kernel = ReductionKernel(queue.context, np.int64, "0", "a + b", "i * k", "int k")
    out = cla.zeros(queue, 2, np.int64)
    assert kernel(2, range=range(9, 0, -2), queue=queue).get() == 2 * sum(range(9, 0, -2))
    result, event = kernel(3, range=slice(5, 1000, 7), out=out[1], return_event=True)
    event.wait()
    assert out.get().tolist() == [0, 3 * sum(range(5, 1000, 7))] == [0, result.get()]


def test_a_generic_scan_compacts(queue):
    kernel = GenericScanKernel(
        queue.context,
        np.int32,
        "const int *x, int *out, int *count",
        input_expr="i == 0 || here != earlier",
        scan_expr="a + b",
        neutral="0",
        output_statement="if (prev_item != item) out[item - 1] = x[i];"
        "if (i == N - 1) *count = last_item;",
        input_fetch_exprs=[("here", "x", 0), ("earlier", "x", -1)],
    )
    values = np.sort(np.random.default_rng(2).integers(0, 9000, 20000, np.int32))
    out, count = cla.empty(queue, values.size, np.int32), cla.empty(queue, (), np.int32)
    kernel(cla.to_device(queue, values), out, count)
    assert_array_equal(out[: int(count.get())].get(), np.unique(values))


def test_a_segmented_scan_starts_afresh(queue):
    kernel = GenericScanKernel(
        queue.context,
        np.int32,
        "int *x",
        input_expr="x[i]",
        scan_expr="across_seg_boundary ? b : a + b",
        neutral="0",
        output_statement="x[i] = prev_item",
        is_segment_start_expr="i % 5000 == 0",
    )
    values = np.random.default_rng(3).integers(0, 9, (4, 5000), np.int32)
    x = cla.to_device(queue, values.ravel())
    kernel(x)
    assert_array_equal(x.get().reshape(4, -1), values.cumsum(1) - values)


def test_an_exclusive_scan_can_leave_its_input(queue):
    x = cla.to_device(queue, np.int32([3, 1, 4, 1]))
    result = ExclusiveScanKernel(queue.context, np.int32, "max(a, b)", "-1")(x, "new")
    assert (result.get().tolist(), x.get().tolist()) == ([-1, 3, 3, 4], [3, 1, 4, 1])


def test_a_subclass_keeps_its_class_and_attributes_can_be_replaced(queue):
    class Field(cla.Array):
        pass

    a, b = Field(queue, 2, np.int32).fill(1), Field(queue, 2, np.int32).fill(2)
    assert {type(x) for x in (a.copy(), a[1:], cla.empty_like(a), a._new_like_me())} == {Field}
    a.base_data, b.base_data = b.base_data, a.base_data
    a.allocator, a.events = tools.MemoryPool(tools.ImmediateAllocator(queue)), []
    copy = a.copy()
    assert (copy.get().tolist(), b.get().tolist()) == ([2, 2], [1, 1])
    assert a.allocator.active_blocks == 1


@pytest.mark.parametrize("is_pooled", [False, True])
@pytest.mark.parametrize("rows", [3, 700])
def test_arrays_in_coarse_grained_shared_memory(queue, is_pooled, rows):
    """On a GPU the host's view of it is stale, so each copy and fill must be the driver's."""
    allocator = tools.SVMAllocator(queue.context, queue=queue)
    allocator = tools.SVMPool(allocator) if is_pooled else allocator
    host = np.random.default_rng(rows).random((rows, 1000), np.float32)
    shared = cla.to_device(queue, host, allocator=allocator)
    assert_array_equal((shared + shared).get(), 2 * host)

    plain = cla.empty(queue, host.shape, host.dtype)
    plain[:] = shared + shared + (shared + shared)
    shared[:] = plain / 2
    assert_array_equal((shared + shared).copy().get(), 4 * host)
    shared[1].fill(7)
    host[1] = 3.5
    assert_array_equal((shared + shared).get(), 4 * host)
    assert_array_equal((shared + shared)[:, 5:9].get(), 4 * host[:, 5:9])
