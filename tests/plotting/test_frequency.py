import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score, precision_score, recall_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import LinearSVC

from sklmulti import RobustHingeClassifier
from sklmulti.plotting import LabelFrequencyDisplay

draw = LabelFrequencyDisplay.from_estimator


@pytest.mark.parametrize(
    ("metric", "function", "average"),
    [
        ("f1", f1_score, "micro"),
        ("macro_f1", f1_score, "macro"),
        ("precision", precision_score, "micro"),
        ("recall", recall_score, "micro"),
    ],
)
def test_scores_are_scikit_learns(data, metric, function, average):
    X, Y, X_test, Y_test = data
    models = {
        "ours": make_pipeline(MaxAbsScaler(), RobustHingeClassifier()).fit(X, Y),
        "theirs": OneVsRestClassifier(LinearSVC()).fit(X, Y),
    }
    weight, counts = np.arange(200) % 3, Y.sum(axis=0)
    display = draw(
        models, X_test, Y_test, y_train=Y, metric=metric, n_bins=3, sample_weight=weight
    )
    assert display.n_labels.sum() == 12
    for name, model in models.items():
        expected = [
            function(
                Y_test,
                model.predict(X_test),
                labels=np.flatnonzero((low <= counts) & (counts <= high)),
                average=average,
                sample_weight=weight,
                zero_division=0,
            )
            for low, high in display.count_ranges
        ]
        assert_allclose(display.lines_[name].get_ydata(), expected)


def test_every_kind_of_target(data, convert):
    X, Y, X_test, Y_test = data
    dense, other = (
        draw(RobustHingeClassifier().fit(X, f(Y)), X_test, f(Y_test), y_train=f(Y))
        for f in (np.asarray, convert)
    )
    assert_array_equal(*(d.scores["RobustHingeClassifier"] for d in (dense, other)))


def test_bins_of_classes():
    y_train = ["a"] * 27 + ["b"] * 5 + ["c"]
    model = DummyClassifier().fit(np.zeros((33, 1)), y_train)
    display = draw(
        model, np.zeros((3, 1)), ["a", "c", "new"], y_train=y_train, n_bins=3
    )
    # "new" joins the first bin, and the bin of "b" has nothing to score.
    ticks = [tick.get_text() for tick in display.ax_.get_xticklabels()]
    assert ticks == ["0-1\n(2)", "27\n(1)"]
    assert_allclose(display.scores["DummyClassifier"], [0, 0.5])


def test_equally_frequent_labels_share_a_bin():
    X, y = np.zeros((14, 1)), ["a", "b"] * 7
    assert draw(DummyClassifier().fit(X, y), X, y, y_train=y).n_labels.tolist() == [2]


def test_bad_input():
    X, y = [[3, 0], [0, 3]], ["a", "b"]
    for model in RobustHingeClassifier(), DummyClassifier():
        with pytest.raises(ValueError, match="Pass the target that it was fitted on"):
            draw(model.fit(X, y), X, y, y_train=["b", "c"])
    with pytest.raises(ValueError, match="metric must be one of"):
        draw(model, X, y, y_train=y, metric="auc")
    with pytest.raises(ValueError, match="n_bins must be an integer >= 1; got 0"):
        draw(model, X, y, y_train=y, n_bins=0)
    with pytest.raises(ValueError, match="at least one model"):
        draw({}, X, y, y_train=y)
    with pytest.raises(ValueError, match="No row of y has a label"):
        draw(model, X, [set(), set()], y_train=[{"a"}, {"b"}])
