import numpy as np
import pytest

from sklmulti._kernels.newton.products import search_line


@pytest.mark.parametrize("best", [1e-9, 0.3, 1.0, 40.0, 1e9])
def test_the_minimum_is_found_at_any_distance(best):
    def derivatives(step):
        # Of sqrt(1 + u^2), on which plain Newton steps diverge.
        u = 10 * (step / best - 1)
        return u / np.hypot(1, u), 10 / best / np.hypot(1, u) ** 3

    assert search_line(derivatives) == pytest.approx(best, rel=0.1)
