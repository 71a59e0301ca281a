import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sklmulti._solvers.newton.softmax_losses import ExclusiveLoss, MultilabelLoss

LOSSES = pytest.mark.parametrize("kind", [ExclusiveLoss, MultilabelLoss])
SEEDS = st.integers(0, 2**32 - 1)


def draw(kind, seed):
    """Return scores, a change of them, the target, and the loss as their function."""
    rng = np.random.default_rng(seed)
    if kind is ExclusiveLoss:
        Y = np.eye(5, dtype=bool)[rng.integers(5, size=6)]
    else:
        Y = rng.random((6, 5)) < np.linspace(0, 1, 6)[:, None]  # from none to all
    scores, change = rng.normal(scale=2, size=(2, 6, 5))
    return scores, change, Y, lambda scores: kind(scores.copy(), Y.nonzero())


def test_multilabel_value_on_paper():
    scores = np.log([[2.0, 3.0, 4.0]])
    loss = MultilabelLoss(scores, np.nonzero([[1, 0, 1]]))
    assert_allclose(loss.values, np.log((1 + 3) * (1 + 1 / 2 + 1 / 4)))


@LOSSES
@given(seed=SEEDS)
def test_derivatives_match_finite_differences(kind, seed):
    scores, change, _, loss = draw(kind, seed)
    above, below = loss(scores + 1e-6 * change), loss(scores - 1e-6 * change)
    slope = (loss(scores).gradient() * change).sum(axis=1)
    assert_allclose(slope, (above.values - below.values) / 2e-6, atol=1e-7)
    bend = (above.gradient() - below.gradient()) / 2e-6
    assert_allclose(loss(scores).hessian_times(change), bend, atol=1e-7)


@LOSSES
@given(seed=SEEDS)
def test_diagonal_is_that_of_the_hessian(kind, seed):
    scores, _, _, loss = draw(kind, seed)
    at = loss(scores)
    for j, unit in enumerate(np.eye(5)):
        column = at.hessian_times(np.tile(unit, (6, 1)))
        assert_allclose(at.diagonal()[:, j], column[:, j], atol=1e-14)


@LOSSES
@given(seed=SEEDS)
def test_loss_falls_as_a_true_score_rises_and_rises_with_a_false_one(kind, seed):
    scores, _, Y, loss = draw(kind, seed)
    for j, unit in enumerate(np.eye(5)):
        difference = loss(scores + unit).values - loss(scores).values
        assert np.array_equal(np.sign(difference), np.where(Y[:, j], -1, 1))


@LOSSES
@pytest.mark.parametrize("scale", [1e3, -1e3])
def test_huge_scores_stay_finite(kind, scale):
    scores, change, _, loss = draw(kind, 0)
    at = loss(scale * np.abs(scores))
    for result in at.values, at.gradient(), at.diagonal(), at.hessian_times(change):
        assert np.isfinite(result).all()
