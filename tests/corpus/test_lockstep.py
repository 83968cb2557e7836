import numpy as np
import pytest

from .program import assert_equal, blank, ints

SCANS = """array_parameter member_declared_below alias_template lambda_parameter
    lambda_for_each_step chained_assignment assignment_in_a_declaration assignment_in_a_choice"""


@pytest.mark.parametrize("kernel", SCANS.split())
def test_scan(program, rng, kernel):
    x = ints(rng, 2, 32)
    expected = x.cumsum(1)
    getattr(program, kernel)(x, block=64)
    assert_equal(x, expected)


def test_poll_by_lambda(program):
    x = blank(32, dtype=np.int32)
    program.poll_by_lambda(x, block=64)
    assert_equal(x, 7)
