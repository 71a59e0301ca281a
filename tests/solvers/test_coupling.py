import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from sklmulti._solvers.coupling import couple

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(2, 120))
def test_consistent_pairs_give_back_their_distribution(seed, n_classes):
    p = np.random.default_rng(seed).dirichlet(np.ones(n_classes), size=9)
    i, j = np.triu_indices(n_classes, 1)
    assert_allclose(couple(p[:, j] / (p[:, i] + p[:, j]), n_classes), p, atol=1e-10)


@given(seeds, st.integers(3, 6))
def test_inconsistent_pairs_reach_the_constrained_minimum(seed, n_classes):
    i, j = np.triu_indices(n_classes, 1)
    r = np.random.default_rng(seed).uniform(size=len(i))
    best = minimize(
        lambda p: np.sum((r * p[i] - (1 - r) * p[j]) ** 2),
        np.full(n_classes, 1 / n_classes),
        bounds=[(0, 1)] * n_classes,
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-14,
    )
    assert_allclose(couple(r[None], n_classes)[0], best.x, atol=1e-5)


def test_certain_pairs():
    third_wins, cycle = [1.0, 1.0, 1.0], [0.0, 1.0, 0.0]
    proba = couple(np.array([third_wins, cycle]), 3)
    assert_allclose(proba, [[0, 0, 1], [1 / 3, 1 / 3, 1 / 3]], atol=1e-9)
