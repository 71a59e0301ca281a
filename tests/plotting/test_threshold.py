import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_fscore_support
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import LinearSVC

from sklmulti import (
    LabelTreeClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
)
from sklmulti.plotting import ThresholdCurveDisplay

draw = ThresholdCurveDisplay.from_estimator


def assert_matches(display, Y, proba, weight=None):
    options = {"sample_weight": weight, "zero_division": 0}
    for i in 0, 60, 92, 130:
        predicted = proba > display.thresholds[i]
        average = "binary" if Y.ndim == 1 else "micro"
        *expected, _ = precision_recall_fscore_support(
            Y, predicted, average=average, **options
        )
        if Y.ndim == 2:
            expected.append(f1_score(Y, predicted, average="macro", **options))
        drawn = [line.get_ydata()[i] for line in display.lines_.values()]
        assert np.isnan(drawn[0]) == (not predicted.any())
        assert_allclose(np.nan_to_num(drawn), expected)


@pytest.mark.parametrize(
    "model",
    [
        RobustHingeClassifier(),
        LabelTreeClassifier(leaf_size=4),
        SigmoidClassifier(),
        OneVsRestClassifier(LogisticRegression()),
        GridSearchCV(
            make_pipeline(MaxAbsScaler(), RobustHingeClassifier()),
            {"robusthingeclassifier__alpha": [1, 3]},
            cv=2,
        ),
    ],
)
def test_curves_are_scikit_learns_scores(data, model):
    X, Y, X_test, Y_test = data
    weight = np.arange(200) % 3
    display = draw(model.fit(X, Y), X_test, Y_test, sample_weight=weight)
    assert_matches(display, Y_test, model.predict_proba(X_test), weight)


def test_margins_and_lists_of_probabilities(data):
    X, Y, X_test, Y_test = data
    svc = OneVsRestClassifier(LinearSVC()).fit(X, Y)
    proba = expit(svc.decision_function(X_test))
    assert_matches(draw(svc, X_test.tocoo(), Y_test), Y_test, proba)
    knn = KNeighborsClassifier().fit(X, Y)
    proba = np.column_stack([p[:, 1] for p in knn.predict_proba(X_test)])
    assert_matches(draw(knn, X_test, Y_test), Y_test, proba)


def test_every_kind_of_target_in_batches(data, convert, monkeypatch):
    X, Y, X_test, Y_test = data
    monkeypatch.setattr(RobustHingeClassifier, "_batch_rows", lambda self: 37)
    model = RobustHingeClassifier().fit(X, convert(Y))
    proba, weight = model.predict_proba(X_test), np.arange(200.0)
    display = draw(model, X_test, convert(Y_test), sample_weight=weight)
    assert_matches(display, Y_test, proba, weight)
    display = draw(model, X_test, convert(Y_test), label=model.labels_[3])
    assert_matches(display, Y_test[:, 3], proba[:, 3])


def test_a_tag_unseen_in_training_is_missed():
    X, tags = [[3, 0], [0, 3]], [{"a"}, {"b"}]
    display = draw(RobustHingeClassifier().fit(X, tags), X, [{"a", "c"}, {"b"}])
    half = np.searchsorted(display.thresholds, 0.5)
    assert_allclose([s[half] for s in display.scores.values()], [1, 2 / 3, 0.8, 2 / 3])


@pytest.mark.parametrize("model", [OneVsOneClassifier(), LogisticRegression(C=0.1)])
def test_classes(model):
    X, y = load_iris(return_X_y=True)
    names = np.array(["a", "b", "c"])
    display = draw(model.fit(X, names[y]), X, names[y])
    assert_matches(display, np.eye(3)[y], model.predict_proba(X))
    X, y = X[50:], y[50:]
    display = draw(model.fit(X, names[y]), X, names[y])
    assert_matches(display, y == 2, model.predict_proba(X)[:, 1])
    assert display.ax_.get_title() == "c"


def test_the_threshold_in_use_is_marked_if_there_is_one(data):
    X, Y, _, _ = data
    assert draw(RobustHingeClassifier(threshold=None).fit(X, Y), X, Y).current == 0.5
    model = RobustHingeClassifier(threshold=np.linspace(0.1, 0.6, 12)).fit(X, Y)
    assert draw(model, X, Y).current is None
    assert draw(model, X, Y, label=11).current == 0.6
    binary = RobustHingeClassifier(threshold=0.2).fit(X, Y[:, 0])
    assert draw(binary, X, Y[:, 0]).current == 0.2
    assert draw(binary, X, Y[:, 0], label=0).current is None


def test_bad_input(data):
    X, Y, _, _ = data
    model = OneVsRestClassifier(LinearSVC()).fit(X, Y)
    with pytest.raises(ValueError, match="unknown label 'tea'"):
        draw(model, X, Y, label="tea")
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        draw(model, X[:10], Y)
    with pytest.raises(ValueError, match="in the form that it was fitted on"):
        draw(model, X[:2], [{"tea"}, {"milk"}])
