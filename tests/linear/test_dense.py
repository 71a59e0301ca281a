"""What the sigmoid and the softmax both promise of their solvers."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from sklmulti import SigmoidClassifier, SoftmaxClassifier
from sklmulti._solvers import interrupt


@pytest.fixture(
    params=[partial(SigmoidClassifier, pos_weight=None), SoftmaxClassifier],
    ids=["sigmoid", "softmax"],
)
def make(request):
    return partial(request.param, threshold=None)


@pytest.fixture(params=["binary", "multiclass", "multilabel"])
def unscaled(request):
    if request.param == "multiclass":
        return load_wine(return_X_y=True)
    X, y = load_breast_cancer(return_X_y=True)
    return X, y if request.param == "binary" else np.c_[y, X[:, 1] > 20, y[::-1]]


def assert_same_scores(a, b, X, atol=1e-8):
    assert_allclose(a.decision_function(X), b.decision_function(X), rtol=0, atol=atol)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-8])
def test_tol_bounds_the_distance_to_the_optimum(make, tol):
    X, y = load_breast_cancer(return_X_y=True)

    def objective(model):
        loss = -special.log_expit((2 * y - 1) * model.decision_function(X)).sum()
        return loss + 0.1 / 2 * np.sum(model.coef_**2)

    best = LogisticRegression(C=10, solver="newton-cholesky", tol=1e-12).fit(X, y)
    reached = objective(make(0.1, tol=tol).fit(X, y))
    assert reached - objective(best) <= tol * reached


def test_sparse_and_dense_rows_take_the_same_steps(make, unscaled):
    X, y = unscaled
    assert_same_scores(make().fit(X, y), make().fit(sparse.csr_array(X), y), X)


def test_weights_and_repeats_take_the_same_steps(make, unscaled):
    X, y = unscaled
    weight = np.random.default_rng(0).integers(0, 4, len(X))
    repeated = make().fit(X.repeat(weight, axis=0), y.repeat(weight, axis=0))
    assert_same_scores(make().fit(X, y, weight), repeated, X)


def test_tol_is_relative(make, unscaled):
    X, y = unscaled
    heavy = make(0.1 * 2**30).fit(X, y, np.full(len(X), 2**30))
    assert_same_scores(make(0.1).fit(X, y), heavy, X)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_an_offset_only_moves_the_intercept(make, unscaled, container):
    X, y = unscaled
    offset = np.zeros(X.shape[1])
    offset[1] = 1e6
    moved = make().fit(container(X + offset), y).decision_function(X + offset)
    assert_allclose(moved, make().fit(X, y).decision_function(X), atol=1e-5)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_huge_duplicate_and_zero_columns_converge(
    make, unscaled, container, fit_intercept
):
    X, y = unscaled
    rng = np.random.default_rng(0)
    huge = (1e6 + rng.normal(size=len(X))) * (rng.random(len(X)) < 0.5)
    X = np.c_[huge, huge, np.zeros(len(X)), np.full(len(X), 1e6), X]
    model = make(fit_intercept=fit_intercept).fit(container(X), y)
    assert_allclose(model.coef_[:, 0], model.coef_[:, 1], rtol=1e-6)
    assert not model.coef_[:, 2].any()
    assert np.mean(model.predict(X) == y) > 0.8


@pytest.mark.parametrize("scale", [1e6, 1e40])
def test_separable_rows_with_next_to_no_penalty_converge(make, scale):
    X, y = load_wine(return_X_y=True)
    assert make().fit(X * scale, y).score(X * scale, y) == 1


def test_no_stored_feature_gives_the_rate(make):
    X = sparse.csr_array((8, 3))
    model = make(tol=1e-16).fit(X, [0, 0, 0, 0, 0, 1, 1, 2])
    assert_allclose(model.predict_proba(X)[0], [5 / 8, 2 / 8, 1 / 8])


def test_empty_columns_change_nothing(make):
    X, y = load_wine(return_X_y=True)
    X = sparse.csr_array(X)
    wide = sparse.csr_array((X.data, X.indices * 1000, X.indptr), (len(y), 2**20))
    coef = make().fit(wide, y).coef_
    assert_array_equal(coef[:, : 13 * 1000 : 1000], make().fit(X, y).coef_)
    assert np.count_nonzero(coef) == 3 * 13


def test_one_warning_counts_the_labels_that_stopped_short(make):
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="2 of 3 labels") as caught:
        model = make(max_iter=2, threshold="auto").fit(X, np.c_[y, 1 - y, 0 * y])
    assert len(caught) == 1
    assert model.n_iter_.tolist() == [2, 2, 0]


@pytest.mark.parametrize("threshold", [None, "auto"])
def test_a_coef_that_cannot_fit_is_refused(make, threshold):
    X, Y = (sparse.csr_array(sparse.eye(6, n)) for n in (10**9, 10**5))
    with pytest.raises(MemoryError, match=r"coef_ .* GiB.*RobustHingeClassifier"):
        make(threshold=threshold).fit(X, Y)


def test_every_pass_over_the_rows_can_be_interrupted(make, monkeypatch):
    """Starting a block is a checkpoint too, so one alone would prove nothing."""
    X, y = load_breast_cancer(return_X_y=True)
    checkpoints = []
    monkeypatch.setattr(interrupt, "checkpoint", lambda: checkpoints.append(1))
    # Each step evaluates the loss, and multiplies by its Hessian at least once.
    n_steps = make().fit(X, y).n_iter_.max()
    assert len(checkpoints) > 3 * n_steps > 3

    def press_control_c():
        checkpoints.pop()
        if len(checkpoints) < n_steps:
            raise KeyboardInterrupt

    monkeypatch.setattr(interrupt, "checkpoint", press_control_c)
    with pytest.raises(KeyboardInterrupt):
        make().fit(X, y)
