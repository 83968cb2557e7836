import numpy as np
import pytest

from .program import Program, assert_equal, blank, ints

SCANS = """array_parameter member_declared_below alias_template lambda_parameter
    lambda_for_each_step chained_assignment assignment_in_a_declaration assignment_in_a_choice
    second_declarator initialised_in_parentheses class_template_argument"""
# A GPU since Volta need not bring these warps together again.
DIVERGENT = [
    pytest.param(name, marks=pytest.mark.cpu)
    for name in ("assignments_in_a_for_header", "assignment_in_a_test")
]


@pytest.mark.parametrize("kernel", [*SCANS.split(), *DIVERGENT])
def test_scan(program, rng, kernel):
    x = ints(rng, 2, 32)
    expected = x.cumsum(1)
    getattr(program, kernel)(x, block=64)
    assert_equal(x, expected)


def test_poll_by_lambda(program):
    x = blank(32, dtype=np.int32)
    program.poll_by_lambda(x, block=64)
    assert_equal(x, 7)


@pytest.mark.cpu
@pytest.mark.parametrize("functor", ["up", "ups[0]"])
def test_shuffle_in_a_functor_after_a_branch(rng, functor):
    source = f"""
        struct Up {{ __device__ int operator()(int v) const {{ return __shfl_up(v, 1); }} }};
        __global__ void k(int *x) {{
            Up up, ups[1];
            int v = x[threadIdx.x];
            if (threadIdx.x < 16) v = {functor}(v);
            x[threadIdx.x] = {functor}(v);
        }}
    """
    x = ints(rng, 32)
    expected = np.r_[x[0], x[0], x[:15], x[16:31]]
    Program(source).k(x, block=32)
    assert_equal(x, expected)
