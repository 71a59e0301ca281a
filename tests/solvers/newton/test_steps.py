import numpy as np
from numpy.testing import assert_allclose

from sklmulti._solvers.newton.steps import LineSearch


def test_each_line_finds_its_own_minimum():
    best = np.array([1e-9, 0.3, 1.0, 40.0, 1e9, 5.0])
    search = LineSearch(np.array([True] * 5 + [False]))
    for step in search:
        # Of sqrt(1 + u^2), on which plain Newton steps diverge.
        u = 10 * (step / best - 1)
        search.report(u / np.hypot(1, u), 10 / best / np.hypot(1, u) ** 3)
    assert_allclose(step, [*best[:5], 0], rtol=0.1)
