"""wherry.Group, against NumPy. The conformance suite covers the order of the work."""

import functools
import time

import numpy as np
import pytest

import wherry

ROWS = np.random.default_rng(0).standard_normal((10, 3)).astype(np.float32)


@pytest.fixture
def group(context):
    return wherry.Group([context, wherry.Stream(context), "cpu"])


def one_each(group, hosts):
    return [group.copy(host, member) for member, host in enumerate(hosts)]


def assert_same_bits(arrays, expected):
    assert [array.get().tobytes() for array in arrays] == [expected.tobytes()] * len(arrays)


@pytest.mark.parametrize(("counts", "cuts"), [(None, [4, 7]), ([0, 9, 1], [0, 9])])
def test_scatter_and_gather(group, counts, cuts):
    for source in ROWS, np.asfortranarray(ROWS), group.copy(ROWS, 2):
        parts = group.scatter(source, counts)
        assert [part.stream for part in parts] == list(group.streams)
        for part, expected in zip(parts, np.split(ROWS, cuts), strict=True):
            np.testing.assert_array_equal(part.get(), expected)
    np.testing.assert_array_equal(group.gather(parts), ROWS)
    np.testing.assert_array_equal(group.gather(parts, 1).get(), ROWS)
    for out in wherry.pinned_empty((10, 3), np.float32), np.empty((3, 10), np.float32).T:
        assert group.gather(parts, out) is out
        np.testing.assert_array_equal(out, ROWS)


def test_strided_arrays_on_streams_of_their_own(group, stalled, stream):
    source = wherry.asarray(np.zeros_like(ROWS), stream=stream)
    to, rows = wherry.empty((10, 3), np.float32, stream=stream), wherry.asarray(ROWS, stream=stream)
    group.copy(source.T, to.T)  # compiling, under a stall, would wait for it
    with stalled(stream) as release:
        source[...] = rows
        group.copy(source.T, to.T)
        release()
        np.testing.assert_array_equal(to.get(), ROWS)
    assert_same_bits(group.replicate(source.T), ROWS.T)


def test_pinned_memory_is_in_order_too(group):
    host, (first, second, _) = wherry.pinned_empty((10, 3), np.float32), group.streams
    rows = group.copy(ROWS, 0)
    host[...] = 0
    first.call(lambda: time.sleep(0.05))
    second.call(lambda: time.sleep(0.02))
    rows.get(host, wait=False)
    assert_same_bits(group.replicate(host), ROWS)
    second.call(lambda: time.sleep(0.05))
    parts = group.scatter(host)
    host[...] = 0
    np.testing.assert_array_equal(group.gather(parts), ROWS)


def test_only_memory_in_place_may_overlap(context):
    pair = wherry.Group([context, wherry.Stream(context)])
    whole = pair.copy(ROWS, 0)
    low, high, other = whole[:5], whole[5:], pair.copy(ROWS[:5], 1)
    for call in [
        lambda: pair.gather([high, low], whole),
        lambda: pair.all_reduce([other, other], out=[low, whole[4:9]]),
        lambda: pair.all_reduce([low, whole[1:6]], out=[low, other]),
    ]:
        with pytest.raises(ValueError, match="overlap"):
            call()
    assert_same_bits([pair.gather([low, high], whole)], ROWS)


@pytest.mark.parametrize(
    ("op", "fold", "dtype"),
    [
        ("sum", np.add, np.float32),
        ("prod", np.multiply, np.int8),
        ("min", np.minimum, np.float64),
        ("max", np.maximum, np.uint16),
    ],
)
def test_all_reduce(group, op, fold, dtype):
    hosts = np.random.default_rng(1).uniform(0, 100, (3, 200_001)).astype(dtype)
    arrays = one_each(group, hosts)
    assert_same_bits(group.all_reduce(arrays, op), functools.reduce(fold, hosts))
    assert_same_bits(arrays[1:2], hosts[1])
    group.all_reduce(arrays, op, out=arrays)
    assert_same_bits(arrays, functools.reduce(fold, hosts))


def test_nothing_to_do(group, context):
    assert group.all_reduce(one_each(group, np.empty((3, 0))))[2].shape == (0,)
    alone = wherry.Group([context])
    assert_same_bits(alone.all_reduce(alone.replicate(ROWS)), ROWS)


def test_mistakes_are_named(group):
    parts, copies = group.scatter(ROWS), group.replicate(ROWS)
    for error, words, call in [
        (ValueError, "no split of 10", lambda: group.scatter(ROWS, [1, 2, 3])),
        (ValueError, "no split of 10", lambda: group.scatter(ROWS, [-1, 11, 0])),
        (ValueError, "differ in dtype or shape", lambda: group.all_reduce(parts)),
        (ValueError, "as many arrays", lambda: group.all_reduce(copies[1:])),
        (ValueError, "mean", lambda: group.all_reduce(copies, "mean")),
        (ValueError, "no member 3", lambda: group.copy(ROWS, 3)),
        (ValueError, "the parts make", lambda: group.gather(parts, np.empty((10, 3)))),
        (ValueError, "from 1 to 64", lambda: wherry.Group([])),
        (TypeError, "member's number", lambda: group.copy(parts[0], ROWS[:4])),
        (TypeError, "on a device", lambda: group.gather([ROWS] * 3)),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.opencl
def test_three_back_ends_agree():
    group = wherry.Group(["opencl", wherry.find_device(), "cpu"])
    hosts = np.random.default_rng(2).standard_normal((3, 200_001)).astype(np.float32)
    sums = group.all_reduce(one_each(group, hosts))
    assert_same_bits(sums, hosts[0] + hosts[1] + hosts[2])
    assert not group.is_direct(0, 2)
    with pytest.raises(ValueError, match="member 0 is on opencl:0"):
        group.all_reduce(sums[::-1])


def test_by_default_it_has_every_device(run_python):
    source = """
        import numpy as np, wherry
        group = wherry.Group()
        parts = group.scatter(np.arange(6, dtype=np.float32))
        print(group, group.is_direct(0, 2), group.gather(group.all_reduce(parts)))
    """
    done = run_python(source, WHERRY_DEVICE="cpu", WHERRY_CPU_DEVICES="3")
    assert done.stdout == "<wherry.Group of cpu:0, cpu:1, cpu:2> True [6. 9. 6. 9. 6. 9.]\n", done
