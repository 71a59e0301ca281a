"""`outlier_label`, and what a model expects of its thresholds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import accuracy_score, precision_score, recall_score

from sklmulti import LabelTreeClassifier, SigmoidClassifier, SoftmaxClassifier
from sklmulti.datasets import make_long_tail_classification
from sklmulti.inspection import explain
from sklmulti.metrics import f1_scorer
from sklmulti.model_selection import PrecisionAtLeast, RecallAtLeast


def blobs(n_classes=4, n_rows=300):
    X, y = make_blobs(
        n_rows + 2000, 5, centers=n_classes, cluster_std=7, random_state=3
    )
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_row_below_the_threshold_is_declined(estimator, n_classes):
    X, y, X_new, y_new = blobs(n_classes, 60)
    best, proba = estimator.fit(X, y).predict(X_new), estimator.predict_proba(X_new)
    cut = np.sort(proba.max(axis=1))[len(proba) // 3]
    expected = np.where(proba.max(axis=1) < cut, -1, best)
    estimator.set_params(threshold=cut, outlier_label=-1)
    assert_array_equal(estimator.predict(X_new), expected)
    assert_array_equal(estimator.predict_proba(X_new), proba)
    y_new = np.where(np.arange(2000) % 4, y_new, -1)
    assert estimator.score(X_new, y_new) == accuracy_score(y_new, expected)
    assert f1_scorer()(estimator, X_new, y_new) == accuracy_score(y_new, expected)
    estimator.set_params(threshold=None, outlier_label=None)
    assert_array_equal(estimator.predict(X_new), best)


@pytest.mark.parametrize("n_classes", [2, 6])
def test_goals_are_over_the_answers(n_classes):
    X, y, X_new, y_new = blobs(n_classes, 3000)
    model = SoftmaxClassifier().fit(X, y)
    if n_classes > 2:
        assert_allclose(model.expected_precision_, model.score(X_new, y_new), atol=0.03)
    for goal in PrecisionAtLeast(0.75), RecallAtLeast(0.5):
        answers = model.set_params(threshold=goal, outlier_label=9).predict(X_new)
        right = answers == y_new
        found = right[answers != 9].mean(), right.mean()
        assert_allclose(
            [model.expected_precision_, model.expected_recall_], found, atol=0.04
        )
        assert found[isinstance(goal, RecallAtLeast)] > goal.value - 0.03


@pytest.mark.parametrize("in_fit", [False, True])
def test_tune_counts_an_answer_to_an_outlier_as_wrong(in_fit):
    X, y, X_new, y_new = blobs()
    y, y_new = y.astype(object), y_new.astype(object)
    y_new[np.abs(X_new[:, 0]) < 1] = outlier = 0 if in_fit else "none of them"
    model = SoftmaxClassifier(threshold=PrecisionAtLeast(0.8), outlier_label=outlier)
    answers = model.fit(X, y.astype(int)).tune(X_new, y_new).predict(X_new)
    given = answers != outlier
    precision = (answers == y_new)[given].mean()
    assert_allclose([precision, model.expected_precision_], 0.8, atol=0.005)
    assert model.score(X_new, y_new) == (answers == y_new).mean()
    if not in_fit:
        assert [bool(row) for row in explain(model, X_new)] == given.tolist()
        with pytest.raises(ValueError, match="class that the model was not fitted on"):
            model.tune(X_new[:2], [outlier, 17])


def test_each_class_may_have_its_own_threshold():
    X, y, X_new, _ = blobs()
    model = SoftmaxClassifier(threshold=[0, 1, 0, 0], outlier_label=-1).fit(X, y)
    best = model.predict_proba(X_new).argmax(axis=1)
    assert_array_equal(model.predict(X_new), np.where(best == 1, -1, best))


def test_it_is_never_ignored():
    X, y, *_ = blobs()
    for params, target, message in (
        ({}, np.eye(4)[y], "needs one class per row"),
        ({"min_labels": 1}, y, "min_labels=0"),
        ({"outlier_label": np.nan}, y, "a string or a finite number"),
    ):
        with pytest.raises(ValueError, match=message):
            SoftmaxClassifier(**{"outlier_label": -1} | params).fit(X, target)
    for threshold in None, "auto":
        model = SoftmaxClassifier(threshold=threshold, outlier_label=-1).fit(X, y)
        assert 0 < np.mean(model.predict(X) == -1) < 0.5


@pytest.mark.parametrize("model", [SigmoidClassifier, LabelTreeClassifier])
def test_the_expected_scores_of_labels_are_those_of_the_validation_rows(
    model, monkeypatch
):
    monkeypatch.setattr("sklmulti.model_selection._counts.SHARED_DEPTH", 100)
    X, Y = make_long_tail_classification(1500, 300, 40, random_state=0)
    model = model(threshold=None).fit(X[:500], Y[:500])
    assert not hasattr(model, "expected_precision_")
    model.set_params(calibrate=True).tune(X := X[500:], Y := Y[500:])
    for threshold in "auto", 0.3, PrecisionAtLeast(0.6), RecallAtLeast(0.97):
        predicted = model.set_params(threshold=threshold).predict(X)
        found = [
            f(Y, predicted, average="micro") for f in (precision_score, recall_score)
        ]
        assert_allclose(
            [model.expected_precision_, model.expected_recall_], found, rtol=0.03
        )
