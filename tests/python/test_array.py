"""wherry.Array and its functions, case by case."""

import copy
import gc
import math
import pickle
import sys

import numpy as np
import pytest
from array_cases import assert_close, assert_same

import wherry
from wherry.random import Generator

HOST = np.arange(12, dtype="f4").reshape(3, 4)
PARTICLE = np.dtype([("id", "i4"), ("mass", "f4"), ("charge", "f4")])


@pytest.fixture
def a():
    return wherry.asarray(HOST)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp: xp.zeros((2, 3), "f4", "F"),
        lambda xp: xp.ones(3, PARTICLE),
        lambda xp: xp.full(3, 7),
        lambda xp: xp.full_like(xp.asarray(HOST.T), 2.5),
        lambda xp: xp.array([[1, 2], [3, 4]], "f4", order="F"),
        lambda xp: xp.asarray(HOST.reshape(2, 3, 2).transpose(1, 0, 2)),
        lambda xp: xp.ascontiguousarray(xp.asarray(HOST).T),
        lambda xp: xp.arange(5),
        lambda xp: xp.arange(9, 1, -3),
        lambda xp: xp.arange(0, 1, 0.125),
        lambda xp: xp.linspace(-1, 2, 7),
        lambda xp: xp.flip(xp.asarray(HOST), 1),
        lambda xp: xp.expand_dims(xp.asarray(HOST), 0)[0],
        lambda xp: xp.broadcast_to(xp.asarray(HOST[0]), (2, 4)),
        lambda xp: xp.asarray(HOST).swapaxes(0, -1),
        lambda xp: xp.asarray(HOST).T.ravel("K"),
        lambda xp: xp.asarray(HOST).view("u2"),
        lambda xp: xp.asarray(HOST).view("c8").imag,
        lambda xp: xp.asarray(HOST).view(PARTICLE["id"]).reshape(4, 3).view(PARTICLE)["mass"][:, 0],
        lambda xp: xp.asarray(HOST).clip(2, 7),
        lambda xp: xp.asarray(HOST).take([5, -1, 40], mode="wrap"),
        lambda xp: xp.dot(xp.asarray(HOST), xp.asarray(HOST).T),
        lambda xp: xp.dot(xp.asarray(HOST), xp.asarray(HOST[0])),
        lambda xp: xp.cumprod(xp.asarray(HOST), 1),
        lambda xp: xp.modf(xp.asarray(HOST / 4))[0],
        lambda xp: xp.frexp(xp.asarray(HOST))[1],
        lambda xp: divmod(xp.asarray(HOST), 5)[1],
        lambda xp: HOST[0] + xp.asarray(HOST),
    ],
)
def test_numpy_gives_the_same_values_and_strides(call):
    array, expected = call(wherry), call(np)
    assert_same(array, expected)
    assert array.strides == expected.strides


def test_functions_that_numpy_lacks():
    values = np.linspace(0.1, 3, 20)
    names = ("erf", "erfc", "lgamma", "tgamma")
    results = [getattr(wherry, name)(wherry.asarray(values)) for name in names]
    for name, result in zip(names, results, strict=True):
        assert_close(result, list(map(getattr(math, name.removeprefix("t")), values)), 200)


def test_vdot_conjugates():
    z = (HOST + 1j).astype("c8")
    assert_same(wherry.vdot(wherry.asarray(z), wherry.asarray(z.T.copy())), np.vdot(z, z.T))


def test_out_is_returned_and_filled(a):
    out = wherry.empty_like(a)
    assert wherry.add(a, a, out) is out
    assert wherry.add(out, a, out=out) is out
    assert_same(out, 3 * HOST)


def test_struct_fields_and_elements_can_be_assigned():
    array, host = wherry.zeros(4, PARTICLE), np.zeros(4, PARTICLE)
    for each in (array, host):
        each[1] = (1, 2, 3)
        each["charge"] = [5, 6, 7, 8]
    assert_same(array[::-1], host[::-1])
    with pytest.raises(TypeError, match="cannot convert"):
        array[...] = wherry.empty(4, "f4,f4,f4")


def test_a_field_that_is_an_array_adds_its_axes():
    dtype = np.dtype([("mass", "f4"), ("position", "f4", 3), ("stress", "i2", (2, 4))])
    host = np.arange(6 * 8, dtype="f4").view(dtype).reshape(2, 3)
    array = wherry.asarray(host)
    for each in (array, host):
        each["position"][:, 1:] *= 2
        each["stress"] = [1, 2, 3, 4]
    for name in dtype.names:
        assert_same(array.T[name], host.T[name])


@pytest.mark.parametrize(
    ("formats", "offsets", "size"),
    [(["f4", "u1"], [0, 4], 8), (["f4", "i4"], [4, 0], 8), ([">f4", "i4"], [0, 4], 8)],
    ids=["padded", "out of order", "big-endian"],
)
def test_structs_keep_their_layout(formats, offsets, size):
    dtype = np.dtype(
        {"names": ["x", "y"], "formats": formats, "offsets": offsets, "itemsize": size}
    )
    host = np.array([(1, 2), (3, 4), (5, 6)], dtype)
    array = wherry.asarray(host)
    assert array.get().tolist() == host.tolist()
    array[0], array[1] = (7, 8), host[2]
    array[2:] = host[:1]
    assert array.get().tolist() == [(7, 8), (5, 6), (1, 2)]


def test_other_byte_orders_are_converted():
    assert_same(wherry.asarray(HOST.astype(">f4")), HOST)


def test_python_protocols(a):
    assert (len(a), float(a[1, 2]), bool(a[0, 0]), 5 in a) == (3, 6.0, False, True)
    assert [row.tolist() for row in a] == HOST.tolist()
    assert (a.flags["C_CONTIGUOUS"], a.flags["F"]) == (True, False)
    assert "abc"[wherry.asarray(1)] == "b"
    assert (repr(a[0]), f"{a[0, 1]:.1f}") == ("Array([0., 1., 2., 3.], dtype=float32)", "1.0")
    for duplicate in (copy.copy(a), copy.deepcopy(a), pickle.loads(pickle.dumps(a)), a.flatten()):
        duplicate.fill(0)
    assert_same(a, HOST)


def test_pinned_memory_is_copied_in_the_background():
    stream = wherry.Stream()
    source, target = (wherry.pinned_empty(HOST.shape, "f4") for _ in range(2))
    source[...] = HOST
    array = wherry.empty(HOST.shape, "f4", stream=stream)
    array.set(source, wait=False)
    result = array + array
    assert result.stream is stream
    assert result.get(target, wait=False) is target
    stream.synchronize()
    np.testing.assert_array_equal(target, 2 * HOST)


def test_streams_do_not_mix_unless_handed_over(a):
    b = wherry.asarray(HOST, stream=wherry.Stream())
    with pytest.raises(ValueError, match="different streams"):
        a + b
    assert_same((a + a).on(b.stream) + b, 3 * HOST)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda a: a + a.T, ValueError, "broadcast"),
        (lambda a: a + "1", TypeError, "unsupported operand"),
        (lambda a: a & a, TypeError, "float32"),
        (lambda a: a.view("u1") + 300, OverflowError, "300"),
        (lambda a: a.view("i4") + 2**64, OverflowError, "64 bits"),
        (lambda a: a.view("i4").__iadd__(1.5), TypeError, "int32"),
        (lambda a: a[3], IndexError, "3"),
        (lambda a: a[0, 0, 0], IndexError, "ind"),
        (lambda a: a[1.5], IndexError, "1.5"),
        (lambda a: a[[0, 3]], IndexError, "ind"),
        (lambda a: a["x"], IndexError, "no field"),
        (lambda a: a[::0], ValueError, "zero"),
        (lambda a: a.reshape(5, -1), ValueError, "12"),
        (lambda a: a.sum(2), ValueError, "axis"),
        (lambda a: a.get(np.empty(5, "f4")), ValueError, "shape"),
        (lambda a: a.get(np.broadcast_to(HOST, HOST.shape)), ValueError, "read-only"),
        (lambda a: a.get(np.empty(a.shape, ">f4")), TypeError, ">f4"),
        (lambda a: a.take([0], mode="loop"), ValueError, "loop"),
        (lambda a: bool(a), ValueError, "12 elements"),
        (lambda a: len(a[0, 0]), TypeError, "no axes"),
        (lambda a: hash(a), TypeError, "unhashable"),
        (lambda a: wherry.broadcast_to(a, (2, 3, 4)).fill(0), ValueError, "repeat|broadcast"),
        (lambda a: wherry.add(a, a, speed=1), TypeError, "speed"),
        (lambda a: wherry.add(a, a, HOST), TypeError, "ndarray"),
        (lambda a: wherry.add(1, 2), TypeError, "needs an array"),
        (lambda a: wherry.empty(-1), ValueError, "negative|-1"),
        (lambda a: wherry.empty(2.5), TypeError, "integers"),
        (lambda a: wherry.empty((1,) * 33), ValueError, "32"),
        (lambda a: wherry.empty((2**40, 2**40)), (ValueError, OverflowError, MemoryError), "."),
        (lambda a: wherry.empty(1, object), TypeError, "cannot have"),
        (lambda a: wherry.Array(13, "f4", memory=wherry.Buffer(48)), ValueError, "buffer"),
        (lambda a: wherry.Array.__new__(wherry.Array) + 1, wherry.StateError, "freed"),
    ],
)
def test_mistakes_are_named_and_change_nothing(a, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(a)
    assert_same(a, HOST)


def test_calls_leak_neither_references_nor_memory(a):
    def work():
        ((a + HOST)[[0, 1]].T.reshape(-1).sum()).get()
        with pytest.raises(ValueError, match="broadcast"):
            a + HOST.T

    def counts():
        gc.collect()
        a.context.synchronize()
        references = [sys.getrefcount(x) for x in (a, HOST, a.dtype, wherry.Array)]
        return references, a.context.memory_info().used_bytes

    work()
    before = counts()
    for _ in range(20):
        work()
    assert counts() == before


class TestUserKernels:
    def test_elementwise_on_strided_arrays(self, a):
        axpy = wherry.ElementwiseKernel("float a, const float *x, float *y", "y[i] += a * x[i]")
        y = wherry.zeros((4, 6), "f4")
        axpy(2, a, y[:, ::2].T)
        axpy(1, a, a, slice=slice(-2, None))
        assert_same(y[:, ::2].T, 2 * HOST)
        assert_same(y[:, 1::2], np.zeros((4, 3), "f4"))
        assert a[-1].tolist() == [8, 9, 20, 22]
        with pytest.raises(TypeError, match="3"):
            axpy(a, a)

    def test_reduction(self, a):
        norm2 = wherry.ReductionKernel("const float *x", "x[i] * x[i]", "a + b", "0", "f8")
        assert_same(norm2(a), np.float64((HOST**2).sum()))

    def test_scan_keeps_its_operands_in_order(self):
        last_seen = wherry.ScanKernel("b ? b : a", "i4", "0")
        host = np.zeros(20000, "i4")
        host[::777] = np.arange(1, 27)
        expected = np.maximum.accumulate(host)
        assert_same(last_seen(wherry.asarray(host)), expected)
        assert_same(last_seen(wherry.asarray(host), exclusive=True)[1:], expected[:-1])

    def test_a_compile_error_quotes_the_fragment(self, a):
        with pytest.raises(wherry.CompileError, match="no_such_name"):
            wherry.ElementwiseKernel("float *x", "x[i] = no_such_name")(a)


class TestRandom:
    COUNT = 200_000

    @pytest.mark.parametrize(
        ("name", "parameters", "mean", "variance"),
        [
            ("uniform", (2, 8), 5, 3),
            ("integers", (1, 7), 3.5, 35 / 12),
            ("normal", (1, 2), 1, 4),
            ("lognormal", (0, 0.25), math.exp(1 / 32), math.expm1(1 / 16) * math.exp(1 / 16)),
            ("poisson", (3.5,), 3.5, 3.5),
            ("poisson", (400.0,), 400, 400),
        ],
    )
    def test_moments(self, name, parameters, mean, variance):
        values = getattr(Generator(1), name)(*parameters, size=self.COUNT).get()
        assert values.mean() == pytest.approx(mean, abs=5 * math.sqrt(variance / self.COUNT))
        assert values.var() == pytest.approx(variance, rel=0.03)

    def test_values_depend_only_on_seed_and_position(self):
        whole, pieces = Generator(5).random(100).get(), Generator(5)
        assert_same(pieces.random(33), whole[:33])
        pieces.position += 7
        assert_same(pieces.random((6, 10)), whole[40:].reshape(6, 10))
        assert not np.array_equal(Generator(6).random(100).get(), whole)

    @pytest.mark.gpu
    @pytest.mark.parametrize("name", ["random", "normal", "lognormal", "poisson"])
    def test_the_cpu_gives_the_same_bits(self, name):
        on_cpu = Generator(9, context=wherry.Context("cpu"))
        expected = getattr(on_cpu, name)(size=self.COUNT).get()
        assert_same(getattr(Generator(9), name)(size=self.COUNT), expected)


def test_an_element_is_a_value_and_an_ellipsis_gives_a_view(a):
    expected = HOST.copy()
    for array in a, expected:
        array[0, 1], array[2, 3] = array[2, 3], array[0, 1]
        element, view = array[1, 1], array[1, 2, ...]
        element += element
        view += view
    assert_same(a, expected)
    assert round(a[1, 2]) == round(expected[1, 2])


def test_dot_with_a_number_and_full_by_keyword(a):
    assert_same(a.dot(2), HOST.dot(2))
    assert_same(wherry.full(3, fill_value=7), np.full(3, 7))
