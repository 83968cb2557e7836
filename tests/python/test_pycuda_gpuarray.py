"""What the drop-in's arrays add to wherry.Array. PyCUDA's own tests run in `make compat`."""

import importlib
import operator
import threading

import numpy as np
import pytest
from array_cases import assert_same

import wherry
from pycuda import cumath, curandom, driver, gpuarray, tools
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel
from pycuda.reduction import ReductionKernel
from pycuda.scan import ExclusiveScanKernel

pytestmark = pytest.mark.usefixtures("current")

HOST = np.arange(12, dtype="f4").reshape(3, 4)
VALUES = {
    "i": np.int32([7, -7, 5, 0]),
    "j": np.int32([2, 2, 3, 1]),
    "u": np.uint8([200, 100, 3, 1]),
    "f": np.float32([1.5, -2.5, 3, 0]),
    "d": np.float64([1.1, 2.2, 3, 4]),
    "nan": np.float32([1, np.nan, 3, 2]),
}


def on_device(call):
    names = call.__code__.co_varnames[: call.__code__.co_argcount]
    return call(*(gpuarray.to_gpu(VALUES[name]) for name in names))


@pytest.mark.parametrize(
    ("call", "observed"),
    [
        (lambda i, j: i / j, np.int32([3, -3, 1, 0])),
        (lambda j: 7 / j, np.int32([3, 3, 2, 7])),
        (lambda i: i / 1, VALUES["i"]),
        (lambda i: i + 0.0, VALUES["i"]),
        (lambda i, f: operator.iadd(i, f), np.int32([8, -9, 8, 0])),
        (lambda f: f > 1, np.float32([1, 0, 1, 0])),
        (lambda f, d: f > d, np.float64([1, 0, 0, 0])),
        (lambda i: i > 1.5, np.int32([1, 0, 1, 0])),
        (lambda u: gpuarray.sum(u), np.uint8(48)),
        (lambda nan: gpuarray.max(nan), np.float32(3)),
        (lambda nan, f: gpuarray.maximum(nan, f), np.float32([1.5, -2.5, 3, 2])),
        (lambda f: gpuarray.maximum(f, np.float64(0)), np.float32([1.5, 0, 3, 0])),
        (lambda f: cumath.frexp(f)[1], np.float32([1, 2, 2, 0])),
    ],
)
def test_results_observed_with_pycuda_2025_1(call, observed):
    assert_same(on_device(call), observed)


@pytest.mark.parametrize(
    "call",
    [
        lambda i: i / 2,
        lambda i, j: i // j,
        lambda u: u - 1,
        lambda f: f[::-1] + f,
        lambda f: f.reshape(2, 2).T + f.reshape(2, 2),
        lambda f: f.reshape(2, 2).T.ravel(),
        lambda i: i[(i > 0) & ~(i == 5)],
        lambda f: f.reshape(2, 2).sum(axis=0),
    ],
)
def test_numpy_results_where_pycuda_raises_or_scrambles(call):
    names = call.__code__.co_varnames[: call.__code__.co_argcount]
    result = on_device(call)
    assert type(result) is gpuarray.GPUArray
    assert_same(result, call(*(VALUES[name] for name in names)))


def test_gpudata_takes_part_in_driver_calls():
    a = gpuarray.to_gpu(HOST)
    doubled = a * 2
    driver.memcpy_htod(a.gpudata, -HOST)
    assert_same(doubled, HOST * 2)
    assert isinstance(a.gpudata, driver.DeviceAllocation)
    assert a[1:].gpudata == int(a.gpudata) + 16 == a.ptr + 16
    assert_same(gpuarray.GPUArray(4, "f4", gpudata=a.ptr + 16), -HOST[1])
    assert_same(gpuarray.GPUArray((4, 3), "f4", gpudata=a.gpudata, order="F"), -HOST.T)


def test_launches_and_gpudata_leave_fusion_on():
    kernel = SourceModule("__global__ void k(float *x, float *y) { *x = y[1]; }").get_function("k")
    a = gpuarray.to_gpu(HOST)
    kernel(a, a.gpudata, block=(1, 1, 1))
    before = wherry.array_counters().launches
    result = 2 * a + a * a - 1
    wherry.flush()
    assert wherry.array_counters().launches == before + 1
    assert result[0, 0].get() == 2


@pytest.mark.parametrize("allocator", [None, tools.DeviceMemoryPool().allocate])
def test_freeing_gpudata_gives_the_memory_back(allocator):
    context = driver.Context.get_current().native
    a = gpuarray.zeros(1 << 20, "f4", allocator)
    held = context.memory_info().used_bytes
    a.gpudata.free()
    context.synchronize()
    assert context.memory_info().used_bytes <= held - (4 << 20)
    with pytest.raises(driver.LogicError, match="freed"):
        a.get()


def test_gpudata_and_shape_can_be_assigned():
    a, b = gpuarray.to_gpu(HOST), gpuarray.to_gpu(-HOST)
    a.gpudata, b.gpudata = b.gpudata, a.gpudata
    b.shape, b.label = (2, -1), "mine"
    assert_same(a, -HOST)
    assert_same(b, HOST.reshape(2, 6))
    assert b.label == "mine"
    with pytest.raises(AttributeError, match="contiguous"):
        a[:, ::2].shape = 6


def test_results_come_from_the_operand_s_allocator():
    class Block:
        def __init__(self, size):
            self.memory = driver.mem_alloc(size)

        def __int__(self):
            return int(self.memory)

        __index__ = __int__

    result = gpuarray.to_gpu(HOST, Block) * 2
    assert (type(result.gpudata), result.allocator) == (Block, Block)
    assert_same(result, HOST * 2)
    assert gpuarray.empty(1, "f4").allocator is driver.mem_alloc


def test_an_allocator_s_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        gpuarray.sum(gpuarray.to_gpu(HOST), allocator=lambda size: size / 0)


def test_asynchronous_copies():
    stream = driver.Stream()
    source, target = (driver.pagelocked_empty(HOST.shape, "f4") for _ in range(2))
    source[...] = HOST
    a = gpuarray.to_gpu_async(source, stream=stream)
    a.mul_add(2, a, 3, stream=stream).get_async(stream, target)
    stream.synchronize()
    np.testing.assert_array_equal(target, 5 * HOST)
    np.testing.assert_array_equal(a.get_async(stream), HOST)


def test_dropping_an_array_waits_for_copies_to_the_host(stalled):
    stream, target = driver.Stream(), driver.pagelocked_zeros(HOST.shape, "f4")
    a = gpuarray.to_gpu(HOST)
    with stalled(stream) as resume:
        a.get_async(stream, target)
        threading.Timer(0.05, resume).start()
        del a
        np.testing.assert_array_equal(target, HOST)


def test_copies_between_shapes_go_in_memory_order():
    a = gpuarray.empty((3, 4), "f4", order="F")
    a.set(HOST.ravel())
    assert_same(a, HOST.reshape(4, 3).T)
    np.testing.assert_array_equal(a.get(np.empty(12, "f4")), HOST.ravel())


def test_elementwise_takes_complex_and_vector_scalars():
    kernel = ElementwiseKernel(
        "pycuda::complex<float> a, float2 v, pycuda::complex<float> *z", "z[i] = a * z[i] + v.y"
    )
    for factor in (2j, np.complex64(2j), np.complex128(2j), 3, 0.5):
        z = gpuarray.to_gpu(HOST.astype("c8"))
        kernel(factor, gpuarray.vec.make_float2(0, y=1), z)
        assert_same(z, (factor * HOST + 1).astype("c8"))


@pytest.mark.parametrize(
    ("thread", "preamble"),
    [
        ("blockIdx.x * blockDim.x + threadIdx.x", ""),
        ("cta_start + tid", ""),
        ("own()", "__device__ int own() { return blockIdx.x * blockDim.x + threadIdx.x; }"),
    ],
)
def test_an_elementwise_kernel_that_asks_has_a_thread_for_each_element(thread, preamble):
    x = gpuarray.zeros(100_000, np.int32)
    ElementwiseKernel("int *x", f"x[i] = {thread}", preamble=preamble)(x)
    assert_same(x, np.arange(x.size, dtype=np.int32))


def test_elementwise_range_and_argument_objects():
    a = gpuarray.zeros(4, "f4")
    ElementwiseKernel([tools.VectorArg("f4", "x")], "x[i] = i")(a, range=slice(3, 0, -2))
    assert a.get().tolist() == [0, 1, 0, 3]


def test_fragments_written_for_pycuda_s_index_and_headers():
    kernel = ElementwiseKernel(
        "float *y, float2 *z, unsigned w",
        "y[i] = abs(complex<float>(z[max(i - 1, 0)].x, z[min(w, i)].y))",
        preamble="using namespace pycuda;",
    )
    z, y = np.complex64([3 + 4j, 1 + 2j, 5j, 7]), gpuarray.empty(4, "f4")
    kernel(y, gpuarray.to_gpu(z), 2)
    np.testing.assert_allclose(y.get(), np.hypot(z.real[[0, 0, 1, 2]], z.imag[[0, 1, 2, 2]]), 1e-6)


@pytest.mark.parametrize(
    ("declaration", "operation", "dtype", "size", "cause"),
    [
        ("double *x", "x[i] = y[i]", "f4", 8, "8 bytes.*float32"),
        ("const long int x[]", "y[i] = i + x [ i ]", "i4", 8, "8 bytes.*int32"),
        ("unsigned *x", "if (y[i] > 0) x[i] = 1", "?", 8, "4 bytes.*bool"),
        ("pycuda::complex<double> *x", "x[i] = 0", "c8", 8, "16 bytes.*complex64"),
        ("float4 *x", "/* if */ x[i].w = 0", "f4", 31, "16 bytes.*float32"),
        ("float *x", "float t = 2 * i; x[i] = t", "f4", 7, "runs to 7.*7 elements"),
    ],
)
def test_running_past_an_array_is_refused(declaration, operation, dtype, size, cause):
    kernel = ElementwiseKernel(f"float *y, {declaration}", operation)
    with pytest.raises(driver.Error, match=cause):
        kernel(gpuarray.zeros(8, "f4"), gpuarray.zeros(size, dtype))


def test_a_reduction_or_a_range_past_an_array_is_refused():
    a = gpuarray.to_gpu(HOST)
    with pytest.raises(TypeError, match="float32"):
        ReductionKernel("f8", 0, "a+b")(a[:, 0])
    with pytest.raises(TypeError, match="float32"):
        ReductionKernel("f8", 0, "a+b")(gpuarray.GPUArray(8, "f4", gpudata=a.ptr))
    for indices in (slice(0, 13, 4), slice(12, 0, -1)):
        with pytest.raises(ValueError, match="runs to 12"):
            ElementwiseKernel("float *x", "x[i] = 0")(a, range=indices)


def test_arrays_can_be_reinterpreted_on_purpose():
    a, unused = gpuarray.to_gpu(HOST.ravel()), gpuarray.zeros(1, "u1")
    negate = ElementwiseKernel("float2 *p", "p[i].y = -p[i].y")
    negate(a[:6])
    negate(a, range=slice(1))
    ElementwiseKernel(
        "float4 *p, double *q, unsigned short *u, int on",
        "q[i] = on; if (i < n / 4) p[i].x = 100; if (on) u[i] = 1",
        preamble="#define double float",
    )(a, gpuarray.empty_like(a), unused, 0)
    assert a.get().tolist() == [100, 1, 2, -3, 100, -5, 6, -7, 100, -9, 10, -11]


def test_reductions_and_scans_may_be_named_after_functions():
    a = gpuarray.to_gpu(HOST.ravel())
    assert ReductionKernel("f4", 0, "a+b", name="norm")(a).get() == HOST.sum()
    assert_same(ExclusiveScanKernel("f4", "a+b", 0, "max")(a), HOST.cumsum() - HOST.ravel())


def test_elementwise_reads_a_texture():
    preamble = "texture<float, 1> source;"
    kernel = ElementwiseKernel(
        "float *x", "x[i] = tex1Dfetch(source, n - 1 - i)", preamble=preamble
    )
    a, result = gpuarray.to_gpu(HOST), gpuarray.empty(HOST.size, "f4")
    a.bind_to_texref_ext(kernel.get_texref("source"))
    kernel(result)
    assert_same(result, HOST.ravel()[::-1])


def test_reduction_and_scan_of_views():
    a = gpuarray.to_gpu(HOST)
    assert ReductionKernel("f4", 0, "a+b")(a[:, 1]).get() == HOST[:, 1].sum()
    ExclusiveScanKernel("f4", "a+b", "0")(a.T)
    assert_same(a.T, HOST.T.cumsum().reshape(4, 3) - HOST.T)


def test_multi_take_put():
    a = gpuarray.to_gpu(HOST.ravel())
    to, source = gpuarray.to_gpu(np.int32([1, 0])), gpuarray.to_gpu(np.int32([2, 5]))
    results = gpuarray.multi_take_put([a, a], to, source, (2,), src_offsets=[0, 3])
    assert [result.get().tolist() for result in results] == [[5, 2], [8, 5]]


def test_seeds_and_skipping_are_repeatable():
    def make(offset=0):
        return curandom.XORWOWRandomNumberGenerator(lambda n: gpuarray.zeros(n, "i4"), offset)

    step = make().generators_per_block
    whole = make().gen_uniform(3 * step, "f4").get()
    assert_same(make(offset=2).gen_uniform(step, "f4"), whole[2 * step :])
    other = make()
    other.call_skip_ahead_sequence(1)
    assert not np.array_equal(other.gen_uniform(3 * step, "f4").get(), whole)


@pytest.mark.parametrize("name", ["Sobol32", "ScrambledSobol64"])
def test_sobol_points_fill_every_cell(name):
    generator = getattr(curandom, f"{name}RandomNumberGenerator")()
    shape = (512, generator.generators_per_block)
    points = np.vstack([generator.gen_uniform(shape, "f8").get() for _ in range(2)])
    cells = np.sort((points * 1024).astype(int), axis=0)
    assert (cells == np.arange(1024)[:, None]).all()
    assert len(np.unique((points[:, :2] * 32).astype(int), axis=0)) == 1024
    assert len(np.unique(points, axis=1).T) == shape[1]


def test_sobol_distributions():
    generator = curandom.ScrambledSobol32RandomNumberGenerator()
    normal = generator.gen_normal(1 << 18, "f4").get()
    counts = generator.gen_poisson(1 << 18, "u4", 13.0).get()
    moments = normal.mean(), normal.var(), counts.mean(), counts.var()
    assert moments == pytest.approx((0, 1, 13, 13), abs=0.05)


def test_sparse_says_that_it_is_missing():
    with pytest.raises(ImportError, match="does not provide"):
        importlib.import_module("pycuda.sparse.cg")


def test_copies_and_products_of_integer_comparisons_are_still_masks():
    host = VALUES["i"]
    i = gpuarray.to_gpu(host)
    assert_same(i[(i > 0).copy()], host[host > 0])
    assert_same(i[(i > 0) * (i < 6)], host[(host > 0) * (host < 6)])


def test_assigning_a_dtype_of_another_size_changes_the_last_axis():
    a = gpuarray.to_gpu(HOST)
    a.dtype = np.int16
    assert_same(a, HOST.view(np.int16))


def test_both_parts_from_modf_of_integers_are_floats():
    parts = cumath.modf(gpuarray.to_gpu(VALUES["i"]))
    for part, expected in zip(parts, np.modf(VALUES["i"]), strict=True):
        assert_same(part, expected)


def test_the_private_names_that_programs_use():
    array = gpuarray.empty((300, 2), np.float32, order="F")
    like = array._new_like_me(np.int8)
    assert (like.shape, like.dtype, like.strides) == ((300, 2), np.int8, (1, 300))
    assert (array._grid, array._block) == gpuarray.splay(600) == ((5, 1), (128, 1, 1))
