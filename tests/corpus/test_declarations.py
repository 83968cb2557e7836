import numpy as np
import pytest

from .program import assert_equal, blank, ints

THREADS = np.arange(40)


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("after_enum_result", THREADS >= 20),
        ("after_bracketed_name", THREADS + 1),
        ("after_less_than", THREADS * 3),
    ],
)
def test_kernel_after_an_unusual_function(program, kernel, expected):
    x = blank(40, dtype=np.int32)
    getattr(program, kernel)(x, block=40)
    assert_equal(x, expected)


@pytest.mark.parametrize("way", ["in_returned_array", "by_lambdas", "after_goto"])
def test_shared_memory(program, rng, way):
    x = ints(rng, 40)
    expected = x[::-1].copy()
    getattr(program, f"reverse_{way}")(x, block=40, shared=160)
    assert_equal(x, expected)


def test_whole_built_ins_have_cudas_types(program):
    x = blank(40, dtype=np.int32)
    program.whole_built_ins(x, grid=5, block=8)
    assert_equal(x, 2 * THREADS + 21000)
