import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs
from sklearn.metrics import f1_score, precision_score

from sklmulti import RobustHingeClassifier as Hinge
from sklmulti import predict_top_k
from sklmulti._solvers import interrupt
from sklmulti.datasets import make_long_tail_classification
from sklmulti.inspection import explain
from sklmulti.metrics import ndcg_at_k
from sklmulti.model_selection import PrecisionAtLeast

X_ALL, Y_ALL = make_long_tail_classification(
    3500, 600, 30, features_per_row=15, random_state=0
)
X, Y, X_TEST, Y_TEST = X_ALL[:2000], Y_ALL[:2000], X_ALL[2000:], Y_ALL[2000:]
TAGS = [{f"t{j:02}" for j in row.indices} for row in Y]


def stream(model, X, y, chunk=500):
    for start in range(0, X.shape[0], chunk):
        model.partial_fit(X[start : start + chunk], y[start : start + chunk])
    return model


def quality(model):
    ranking = ndcg_at_k(Y_TEST, predict_top_k(model, X_TEST)[0])
    return np.array([ranking, f1_score(Y_TEST, model.predict(X_TEST), average="micro")])


def assert_same(first, second, X=X_TEST[:50]):
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert_array_equal(first.thresholds_, second.thresholds_)


@pytest.fixture(scope="module")
def streamed():
    return stream(Hinge(), X, Y)


def test_one_pass_is_close_to_a_fit(streamed):
    assert (quality(streamed) > quality(Hinge().fit(X, Y)) - 0.04).all()
    assert_allclose(streamed.predict_proba(X_TEST).sum(), Y_TEST.sum(), rtol=0.1)
    assert_array_equal(streamed.label_counts_, Y.toarray().sum(axis=0))
    assert not hasattr(streamed, "dual_gap_")


def test_it_continues_a_fit():
    model = Hinge().fit(X[:500], Y[:500])
    before, margins, size = (
        quality(model),
        model.decision_function(X_TEST),
        pickle.dumps(model),
    )
    assert b"_stream" not in size
    model.partial_fit(X[[500]], Y[[500]])
    assert np.abs(model.decision_function(X_TEST) - margins).mean() < 0.02
    assert_allclose(quality(model), before, atol=0.01)
    assert (quality(stream(model, X[501:], Y[501:])) > before + 0.03).all()
    assert_same(model.fit(X[:500], Y[:500]), pickle.loads(size))
    assert b"_stream" not in pickle.dumps(model)


def test_goals_follow_the_stream(streamed):
    model = copy.copy(streamed).set_params(threshold=PrecisionAtLeast(0.7))
    precision = precision_score(Y_TEST, model.predict(X_TEST), average="micro")
    assert 0.66 < precision < 0.8
    assert 0.7 <= model.expected_precision_ < 0.75
    assert explain(model, X_TEST[:20]) != [{}] * 20


def test_rows_repeated_or_sorted_in_a_chunk_are_weights():
    weight = np.arange(600) % 3
    rows = np.repeat(np.arange(600), weight)
    rows = rows[np.argsort(Y[rows].toarray()[:, 0])]
    weighted = Hinge().partial_fit(X[:600], Y[:600], sample_weight=weight)
    repeated = Hinge().partial_fit(X[rows], Y[rows])
    assert_allclose(
        weighted.predict_proba(X_TEST), repeated.predict_proba(X_TEST), atol=1e-4
    )


def test_threads_pickles_and_predictions_change_no_bit(streamed):
    model = Hinge(n_jobs=2)
    for start in range(0, 2000, 500):
        model.partial_fit(X[start : start + 500], Y[start : start + 500]).predict(X[:1])
        stored = pickle.dumps(model)
        assert b"sklmulti._" not in stored
        model = pickle.loads(stored)
    assert_same(model, streamed)


@pytest.mark.parametrize("n_calls", [0, 5, 20])
def test_an_interrupted_call_leaves_the_model_as_it_was(monkeypatch, n_calls):
    model, twin = (Hinge(n_jobs=2).partial_fit(X[:200], TAGS[:200]) for _ in range(2))
    left = iter(range(n_calls))

    def checkpoint():
        if next(left, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(interrupt, "checkpoint", checkpoint)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X[200:], [{"new"}, *TAGS[201:]])
    monkeypatch.undo()
    assert_same(*(m.partial_fit(X[:50], TAGS[:50]) for m in (model, twin)))


def test_a_late_tag_is_learnt_as_if_it_had_been_unknown():
    late = int(np.argsort(Y.toarray().sum(axis=0))[-3])
    name, marked = f"t{late:02}", Y.toarray().astype(float)
    marked[:1000, late] = np.nan
    tags = [row - {name} for row in TAGS[:1000]] + TAGS[1000:]
    model = stream(Hinge(), X, tags)
    assert model.labels_.tolist() == sorted(set().union(*TAGS))
    ignoring = stream(Hinge(unknown="ignore"), X, marked)
    assert_allclose(
        model.decision_function(X_TEST), ignoring.decision_function(X_TEST), atol=1e-5
    )
    found = [name in row for row in model.predict(X_TEST)]
    assert f1_score(Y_TEST.toarray()[:, late], found) > 0.4


def test_classes_may_come_one_at_a_time():
    X, y = make_blobs(400, centers=4, n_features=6, random_state=0)
    y, model = np.array(["d", "cc", "bbb", "a"])[y], Hinge()
    for n_classes, name in enumerate(["cc", "d", "a", "bbb"], start=1):
        rows = np.flatnonzero(y == name)[:1]
        assert model.partial_fit(X[rows], y[rows]).predict_proba(X).shape == (
            400,
            n_classes,
        )
        assert model.coef_.shape == (1 if n_classes == 2 else n_classes, 6)
    assert model.classes_.tolist() == ["a", "bbb", "cc", "d"]
    assert stream(model, X[:60], y[:60], chunk=1).score(X, y) > 0.9


def test_declared_labels_and_named_columns():
    model = Hinge().partial_fit(X[:2], [set(), set()], classes=["b", "a"])
    assert model.predict(X[:1]) == [()]
    assert model.partial_fit(X[:2], [{"c"}, {"a"}], classes=["_"]).labels_.tolist() == [
        *"_abc"
    ]
    with pytest.raises(ValueError, match="labels like 1"):
        model.partial_fit(X[:1], [{1}])
    frame = pd.DataFrame(Y[:300, :3].toarray(), columns=[*"zyx"])
    first, second = (Hinge().partial_fit(X[:300], frame) for _ in range(2))
    assert_same(
        first.partial_fit(X[:300], frame), second.partial_fit(X[:300], frame[[*"xyz"]])
    )
    with pytest.raises(ValueError, match="y has 30 labels, and the model has 3"):
        first.partial_fit(X[:5], Y[:5])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 10])
def test_dense_columns_in_any_units(form, n_classes):
    X, y = load_digits(return_X_y=True, n_class=n_classes)
    prices = np.random.default_rng(0).lognormal(10, 0.3, (len(y), 3))
    X = form(np.hstack([X * 1e-3, prices + 1e9]))
    model = Hinge().partial_fit(X[:1], y[:1])  # which cannot tell the units
    assert stream(model, X[1::2], y[1::2], chunk=100).score(X[::2], y[::2]) > 0.88


def test_a_table_in_unrelated_units_may_come_row_by_row():
    X, y = load_breast_cancer(return_X_y=True)
    model = stream(Hinge(threshold=None), X[::4], y[::4], chunk=1)
    assert model.score(X[1::2], y[1::2]) > 0.9
    factors = Hinge().fit(X[::4][:100], y[::4][:100]).penalty_factor_
    assert_allclose(model.penalty_factor_, factors)


def test_wild_rows_and_weights_leave_it_finite(streamed):
    model = copy.copy(streamed)
    model.partial_fit(X[:9] * 1e45, Y[:9]).partial_fit(X[:9], Y[:9], sample_weight=1e30)
    model.partial_fit(X[:9] * 0, Y[:9])
    assert np.isfinite(model.predict_proba(X_TEST)).all()
    assert np.isfinite(model.thresholds_).all()


def test_every_parameter_of_the_objective_acts():
    def fitted(**params):
        return Hinge(threshold=None, **params).partial_fit(X[:400], Y[:400])

    plain = fitted(alpha=0.3)
    assert_array_equal(plain.alpha_, 0.3)
    assert fitted(alpha=3).coef_.nnz < plain.coef_.nnz / 3
    assert abs(fitted(alpha=0.3, l2=50).coef_).max() < abs(plain.coef_).max() / 2
    assert (fitted(alpha=0.3, loss="hinge").coef_ != plain.coef_).nnz > 100
    assert (
        fitted(alpha=0.3, pos_weight=9).predict(X).sum() > 1.1 * plain.predict(X).sum()
    )
    assert not fitted(fit_intercept=False).intercept_[plain.label_counts_ > 0].any()


def test_it_goes_on_from_assigned_weights_and_from_tune(streamed):
    model = copy.copy(streamed).tune(X, Y)
    tuned = model.expected_recall_
    assert abs(tuned - streamed.expected_recall_) > 0.05
    assert_allclose(model.partial_fit(X[:1], Y[:1]).expected_recall_, tuned, atol=0.003)
    model.coef_ = -model.coef_
    assert quality(model.partial_fit(X[:1], Y[:1]))[0] < 0.2
