import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn.datasets import make_multilabel_classification

from sklmulti import SigmoidClassifier
from sklmulti._kernels.newton import sigmoid, sigmoid_wide
from sklmulti._solvers.newton import sigmoid as solver

KERNELS = pytest.mark.parametrize("kernels", [sigmoid, sigmoid_wide])


@KERNELS
def test_loss_and_derivatives_over_the_range_of_scores(kernels):
    rng = np.random.default_rng(0)
    shape = (2000, kernels.WIDTH)
    scores = rng.normal(size=shape) * np.logspace(-8, 4, shape[0])[:, None]
    direction, cost = rng.normal(size=(2, *shape))
    step = np.linspace(0, 1, kernels.WIDTH)
    moved, residual, curvature = kernels.zeros(3, shape[0])
    totals = kernels.evaluate(scores, direction, step, cost, moved, residual, curvature)

    assert_allclose(moved, scores + step * direction, atol=1e-14)
    margin = np.sign(cost) * moved
    assert_allclose(residual, -cost * special.expit(-margin), 1e-13, 1e-200)
    variance = special.expit(moved) * special.expit(-moved)
    assert_allclose(curvature, np.abs(cost) * variance, 1e-13, 1e-200)
    loss = -np.abs(cost) * special.log_expit(margin)
    assert_allclose(totals[0], loss.sum(axis=0), rtol=1e-3)
    terms = residual, curvature, residual * direction, curvature * direction**2
    assert_allclose(totals[1:], np.sum(terms, axis=1))


@KERNELS
def test_arrays_of_a_wrong_shape_are_refused(kernels):
    rows, short = kernels.zeros(5), kernels.zeros(4)
    with pytest.raises(ValueError, match="shape"):
        kernels.evaluate(rows, rows, rows[0], rows, rows, short, rows)


def test_both_widths_give_one_model(monkeypatch):
    X, Y = make_multilabel_classification(n_classes=11, random_state=0)
    coefs = []
    for kernels in sigmoid, sigmoid_wide:
        monkeypatch.setattr(solver, "kernels", kernels)
        coefs.append(
            SigmoidClassifier(threshold=None).fit(sparse.csr_array(X), Y).coef_
        )
    assert_allclose(*coefs, atol=1e-10)
