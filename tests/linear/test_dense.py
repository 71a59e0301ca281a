"""What the sigmoid and the softmax both promise of their solvers."""

import pickle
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
from sklmulti._solvers.mixed import as_dense
from sklmulti._solvers.newton import softmax
from sklmulti._solvers.newton.principal_axes import PrincipalAxes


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


@pytest.mark.slow
@pytest.mark.parametrize("threshold", [None, "auto"])
def test_a_coef_that_cannot_fit_is_refused(make, threshold):
    X, Y = sparse.csr_array(np.ones((6, 10**6))), sparse.eye(6, 10**6, format="csr")
    with pytest.raises(MemoryError, match=r"coef_ .* GiB.*RobustHingeClassifier"):
        make(threshold=threshold).fit(X, Y)


def test_memory_follows_the_columns_in_use(make):
    X = sparse.csr_array(
        (np.ones(40), np.arange(40) * 26_000, np.arange(41)), (40, 2**20)
    )
    model = make().fit(X, np.arange(40) % 20)
    scores = model.decision_function(X)
    assert model.coef_.shape == (20, 2**20)
    stored = pickle.dumps(model)
    assert len(stored) < 20_000
    assert_array_equal(pickle.loads(stored).decision_function(X), scores)
    unseen = sparse.csr_array(([1.0], [5], [0, 1]), (1, 2**20))
    assert_array_equal(
        pickle.loads(stored).decision_function(unseen)[0], model.intercept_
    )


def test_an_edit_of_coef_takes_effect(make):
    X, y = load_wine(return_X_y=True)
    X = sparse.hstack([X, sparse.csr_array((len(X), 1))], "csr")
    model, ones = make().fit(X, y), np.ones((1, 14))
    before = model.decision_function(ones)
    model.coef_[1, 13] = 2.0
    assert_allclose(model.decision_function(ones) - before, [[0, 2, 0]], atol=1e-12)


def test_a_long_solve_can_be_interrupted(make, monkeypatch):
    """Starting a block is a checkpoint too, so the first few would prove nothing."""
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.random((20_000, 300)) * (rng.random((20_000, 300)) < 0.4))
    checkpoints = []

    def press_control_c():
        checkpoints.append(1)
        if len(checkpoints) > 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(interrupt, "checkpoint", press_control_c)
    with pytest.raises(KeyboardInterrupt):
        make(tol=1e-12).fit(X, X @ rng.normal(size=300) > 0)


@pytest.fixture(
    scope="module",
    params=["float32", "float64", "beside sparse", "float32 beside sparse"],
)
def embedded(request):
    """Correlated dense columns, enough of them for the path by matrix products."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 48)) @ rng.normal(size=(48, 48)) / 50 + 0.3
    scores = X @ rng.normal(size=(48, 12)) + rng.normal(size=(3000, 12))
    X = X.astype(np.float32) if "float32" in request.param else X
    if "sparse" in request.param:
        X = sparse.hstack([sparse.random(3000, 200, 0.02, random_state=0), X], "csr")
    assert PrincipalAxes.suit(X, np.ones(3000), 1)
    return X, scores - scores.mean(axis=0), rng.uniform(0.5, 2, 3000)


@pytest.mark.slow
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_many_dense_columns_reach_the_optimum_of_each_label(embedded, fit_intercept):
    X, scores, weight = embedded
    Y = scores > np.linspace(0, 3, 12)
    model = SigmoidClassifier(
        0.5, pos_weight=None, threshold=None, fit_intercept=fit_intercept
    ).fit(X, Y, weight)
    peer = LogisticRegression(
        C=2, solver="newton-cholesky", tol=1e-10, fit_intercept=fit_intercept
    )

    def objective(y, coef, intercept):
        margins = (2 * y - 1) * (X @ coef + intercept)
        return coef @ coef / 4 - weight @ special.log_expit(margins)

    for y, coef, intercept in zip(Y.T, model.coef_, model.intercept_, strict=True):
        peer.fit(X.astype(np.float64), y, weight)
        best = objective(y, peer.coef_[0], peer.intercept_)
        assert objective(y, coef, intercept) == pytest.approx(best, rel=model.tol)


def test_many_dense_columns_reach_the_optimum_of_the_softmax(embedded, monkeypatch):
    monkeypatch.setattr(softmax, "MIN_SHARD_VALUES", 1)
    X, scores, weight = embedded
    y = scores.argmax(axis=1)

    def objective(model):
        log_proba = special.log_softmax(model.decision_function(X), axis=1)
        return np.sum(model.coef_**2) / 4 - weight @ log_proba[np.arange(len(y)), y]

    peer = LogisticRegression(C=2, solver="newton-cg", tol=1e-9, max_iter=1000)
    best = objective(peer.fit(X.astype(np.float64), y, weight))
    ours = SoftmaxClassifier(0.5).fit(X, y, weight)
    assert objective(ours) == pytest.approx(best, rel=ours.tol)


@pytest.mark.parametrize("multilabel", [False, True])
def test_threads_change_no_bit_on_many_dense_columns(
    make, embedded, multilabel, monkeypatch
):
    monkeypatch.setattr(softmax, "MIN_SHARD_VALUES", 1)
    X, scores, _ = embedded
    y = scores > 1 if multilabel else scores.argmax(axis=1)
    assert_array_equal(make().fit(X, y).coef_, make(n_jobs=2).fit(X, y).coef_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dense_columns_get_back_the_precision_that_they_had(dtype):
    X = np.random.default_rng(0).normal(size=(3000, 48)).astype(dtype)
    assert_array_equal(as_dense(sparse.csr_array(X, dtype=np.float64)), X, strict=True)
