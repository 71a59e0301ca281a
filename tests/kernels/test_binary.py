import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression

from sklmulti import OneVsOneClassifier, SigmoidClassifier
from sklmulti._kernels.newton import binary, binary_wide
from sklmulti._solvers.newton import binary as solver
from sklmulti._utils.compressed import compressed

KERNELS = pytest.mark.parametrize("kernels", [binary, binary_wide])


def differentiate(kernels, scores, positive, weight, residual, squared_hinge=False):
    """Call the kernel with no step, and with no limit on the curvatures it keeps."""
    parameters = np.tile([[3.0], [0.0], [-1.0]], len(scores))
    rows = compressed(sparse.csr_array(positive))
    return kernels.advance_labels(
        scores,
        np.zeros_like(scores),
        residual,
        weight,
        rows,
        parameters,
        -1.0,
        -1.0,
        squared_hinge,
    )


@KERNELS
def test_loss_and_derivatives_over_the_range_of_scores(kernels):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 2001)) * np.logspace(-8, 4, 2001)
    positive, weight = rng.random(scores.shape) < 0.3, rng.random(2001)
    residual = np.empty_like(scores)
    totals, kept = differentiate(kernels, scores, positive, weight, residual)

    cost = np.where(positive, 3 * weight, -weight)
    margin = np.sign(cost) * scores
    assert_allclose(residual, -cost * special.expit(-margin), 1e-13, 1e-200)
    curvature = np.abs(cost) * special.expit(scores) * special.expit(-scores)
    assert_allclose(sparse.csr_array(kept).toarray(), curvature, 1e-13, 1e-200)
    loss = -np.abs(cost) * special.log_expit(margin)
    assert_allclose(totals[1], loss.sum(axis=1), rtol=1e-3)
    assert_allclose(totals[2:], np.sum([residual, curvature], axis=2))


@KERNELS
def test_the_squared_hinge_with_unknown_rows(kernels):
    rng = np.random.default_rng(0)
    scores, weight = rng.normal(size=(3, 101)), rng.random(101)
    marks, residual = rng.integers(-1, 2, scores.shape), np.empty_like(scores)
    totals, kept = differentiate(kernels, scores, marks, weight, residual, True)

    cost = np.choose(marks + 1, [0, -1, 3]) * weight
    slack = np.maximum(1 - np.sign(cost) * scores, 0)
    assert_allclose(residual, -2 * cost * slack)
    assert_allclose(sparse.csr_array(kept).toarray(), 2 * abs(cost) * (slack > 0))
    assert_allclose(totals[1], (abs(cost) * slack**2).sum(axis=1))


@KERNELS
def test_arrays_of_a_wrong_shape_are_refused(kernels):
    scores = np.zeros((2, 5))
    with pytest.raises(ValueError, match="residual"):
        differentiate(kernels, scores, np.eye(2, 5), np.ones(5), np.zeros((2, 4)))


@KERNELS
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [1, 7, 8, 21])
def test_pairs_of_any_size_fill_the_lanes(kernels, container, n_features, monkeypatch):
    monkeypatch.setattr(solver, "kernels", kernels)
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [17, 2, 6])
    X = rng.normal(size=(25, n_features)) * (rng.random((25, n_features)) < 0.8)
    base = LogisticRegression(tol=1e-10)
    ours = OneVsOneClassifier(base, calibrate=False).fit(container(X), y)
    for pair, model in zip([(0, 1), (0, 2), (1, 2)], ours.estimators_, strict=True):
        peer = clone(base).fit(X[np.isin(y, pair)], y[np.isin(y, pair)])
        assert_allclose(model.coef_, peer.coef_, atol=1e-5)
        assert_allclose(model.intercept_, peer.intercept_, atol=1e-5)


def test_both_widths_give_one_model(monkeypatch):
    X, Y = make_multilabel_classification(n_classes=11, random_state=0)
    coefs = []
    for kernels in binary, binary_wide:
        monkeypatch.setattr(solver, "kernels", kernels)
        coefs.append(
            SigmoidClassifier(threshold=None).fit(sparse.csr_array(X), Y).coef_
        )
    assert_allclose(*coefs, atol=1e-10)
