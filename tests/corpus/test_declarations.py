import numpy as np
import pytest

from .program import Program, assert_equal, blank, ints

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


@pytest.mark.filterwarnings("ignore:the source compiled")  # nvcc warns of each jump
def test_case_past_an_initialisation():
    source = """
        __global__ void k(int *x) {
            volatile int *own = x + threadIdx.x;
            switch (*own) {
            case 0:
                const int a = 10, b = a + *own;
                *own = b;
                break;
            case 1: case 2:
                int kept = *own * 10;
                float2 pair = make_float2(kept, 1);
                *own = pair.x + pair.y;
                if (kept == 10) break;
            case 3:
                kept = 100;
                auto sum{*own + kept};
                for (int i = 0; i < 2; i++) *own = sum + i;break;default:*own = -1;
            }
        }
    """
    x = np.arange(5, dtype=np.int32)
    Program(source).k(x, block=5)
    assert_equal(x, [10, 11, 122, 104, -1])
