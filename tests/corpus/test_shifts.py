"""A GPU shifts every bit out when the count, taken as unsigned, is the type's width or more."""

import numpy as np
import pytest

from .program import Program, assert_equal, blank

pytestmark = pytest.mark.filterwarnings("error:the source compiled")

COUNTS = np.int32([0, 1, 7, 8, 16, 31, 32, 33, 63, 64, 65, 255, 256, 2**31 - 1, -1, -32])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "uint32", "int64", "uint64"])
def test_every_count(program, dtype):
    counts = np.tile(COUNTS, 2)
    x = np.repeat([0x5A5A5A5A5A5A5A5B, -3], COUNTS.size).astype(dtype)
    out = blank(5, x.size, dtype=dtype)
    getattr(program, f"shift_{dtype}")(out, x, counts, block=x.size)
    exact, clamped = x.astype(object), np.minimum(counts.view(np.uint32), 64).astype(object)
    left, right = ((y % 2**64).astype(np.uint64) for y in (exact << clamped, exact >> clamped))
    assert_equal(out, np.array([left, right, left, right, right]).astype(dtype))


def test_masks_of_no_bits_to_all(program):
    counts, out = np.arange(33, dtype=np.int32), blank(33, 4, dtype=np.uint32)
    program.low_bits(out, counts, np.uint32(2**32 - 1), 33, block=16)
    assert_equal(out.T, 4 * [2 ** np.arange(33) - 1])


def test_look_alikes_keep_their_meaning(program):
    out = blank(16, dtype=np.int32)
    program.look_alikes(out, 1, 2, block=1)
    assert_equal(out, [8, 10, 3, 1, 1, 20, 1, 8, 7, 20, 6, 3, 2, 12, 12, -8])


def test_operators_that_take_anything_and_packed_members():
    source = """
        struct Sum {
            int total;
            template <class T> __device__ Sum &operator<<(T n) { total += n; return *this; }
            __device__ void operator>>=(int &to) { to = total; }
        };
        struct __attribute__((packed)) Tight { char tag; int bits; };
        extern "C" __global__ void k(int *x) {
            Tight tight = {0, x[0]};
            tight.bits <<= x[1];
            Sum{0} << tight.bits << x[1] << (x[0] >> x[2]) >>= x[0];
        }
    """
    x = np.int32([5, 2, 32])
    Program(source).k(x, block=1)
    assert_equal(x, [22, 2, 32])
