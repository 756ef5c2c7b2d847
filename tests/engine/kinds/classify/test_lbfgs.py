import numpy as np
import pytest
from scipy.optimize import minimize

from stepscope.kinds.classify.lbfgs import minimise


@pytest.mark.parametrize("scale", [0.01, 1, 30])
@pytest.mark.parametrize("seed", range(3))
def test_it_stops_where_scipy_does(seed, scale):
    """The scales make the first step too short, about right, and too long."""
    rows = np.random.default_rng(seed).normal(0.3, 1, (60, 8)) * scale

    def loss(point):
        scores = rows @ point
        value = np.logaddexp(0, scores).sum() + 0.01 * point @ point
        return value, rows.T @ (1 + np.tanh(scores / 2)) / 2 + 0.02 * point

    theirs = minimize(loss, np.zeros(8), jac=True, method="L-BFGS-B").x
    assert minimise(loss, np.zeros(8)) == pytest.approx(theirs, abs=1e-9)


def test_it_stays_at_a_minimum():
    assert minimise(lambda point: (point @ point, 2 * point), np.zeros(3)).tolist() == [0, 0, 0]
