import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from sklmulti import RobustHingeClassifier, SigmoidClassifier
from sklmulti.plotting import ReliabilityDisplay


def assert_curve(display, name, right, stated, n_bins=10):
    prob_true, prob_pred = calibration_curve(right, stated, pos_label=1, n_bins=n_bins)
    np.testing.assert_allclose(display.lines_[name].get_xdata(), prob_pred)
    np.testing.assert_allclose(display.lines_[name].get_ydata(), prob_true)


@pytest.mark.usefixtures("small_batches")
def test_every_entry_of_a_multilabel_target_counts(data, convert):
    X, Y, X_test, Y_test = data
    models = {"sparse": RobustHingeClassifier(), "dense": SigmoidClassifier()}
    for model in models.values():
        model.fit(X, convert(Y))
    both = ReliabilityDisplay.from_estimator(models, X_test, convert(Y_test))
    for name, model in models.items():
        proba = model.predict_proba(X_test)
        one = ReliabilityDisplay.from_predictions(
            convert(Y_test), proba, labels=model.labels_, name=name
        )
        for display in both, one:
            assert_curve(display, name, Y_test.ravel(), proba.ravel())
            assert display.counts[name].sum() == Y_test.size


@pytest.mark.parametrize("model", [RobustHingeClassifier(), LogisticRegression()])
def test_classes(data, model):
    X, Y, X_test, Y_test = data
    y, y_test = (A[:, :3].sum(axis=1).clip(max=2) for A in (Y, Y_test))
    y_test[:5] = 7  # no model can be right about these
    proba = model.fit(X, y).predict_proba(X_test)
    for display in (
        ReliabilityDisplay.from_estimator({"a": model}, X_test, y_test, n_bins=4),
        ReliabilityDisplay.from_predictions(
            y_test, proba, labels=[0, 1, 2], name="a", n_bins=4
        ),
    ):
        assert_curve(display, "a", proba.argmax(axis=1) == y_test, proba.max(axis=1), 4)

    y, y_test = (np.where(A[:, 0], "yes", "no") for A in (Y, Y_test))
    proba = model.fit(X, y).predict_proba(X_test)[:, 1]
    for display in (
        ReliabilityDisplay.from_estimator({"a": model}, X_test, y_test),
        ReliabilityDisplay.from_predictions(y_test, proba, name="a"),
    ):
        assert_curve(display, "a", Y_test[:, 0], proba)


@pytest.fixture(scope="module")
def hinge(data):
    return RobustHingeClassifier().fit(*data[:2])


@given(seed=st.integers(0, 100), n_bins=st.integers(1, 30))
def test_weights_repeat_rows_and_unknown_entries_are_left_out(
    data, hinge, seed, n_bins
):
    rng, X, Y = np.random.default_rng(seed), data[2], data[3]
    weight, known = rng.integers(3, size=len(Y)), rng.random(Y.shape) < 0.7
    display = ReliabilityDisplay.from_estimator(
        {"a": hinge},
        X,
        np.where(known, Y, np.nan),
        n_bins=n_bins,
        sample_weight=weight / 10,
        ax=Figure().add_subplot(),
    )
    rows = np.repeat(np.arange(len(Y)), weight)
    right, stated = (A[rows][known[rows]] for A in (Y, hinge.predict_proba(X)))
    assert_curve(display, "a", right, stated, n_bins)
    assert display.counts["a"].sum() == known[weight > 0].sum()


def test_a_case_worked_by_hand():
    display = ReliabilityDisplay.from_predictions(
        [{"b"}, set(), {"a", "new"}],
        [[1.0, 0.0], [0.8, 0.25], [0.0, 0.9]],
        labels=["b", "a"],
        n_bins=4,
        color="red",
    )
    assert display.counts["Classifier"].tolist() == [3, 0, 0, 3]
    np.testing.assert_allclose(
        display.prob_pred["Classifier"], [0.25 / 3, np.nan, np.nan, 0.9]
    )
    np.testing.assert_allclose(
        display.prob_true["Classifier"], [0, np.nan, np.nan, 2 / 3]
    )
    assert display.lines_["Classifier"].get_color() == "red"


@pytest.mark.parametrize(
    ("y_prob", "options", "message"),
    [
        ([-1.0, 2.0], {}, "from -1 to 2"),
        ([0.5, np.nan], {}, "y_prob contains NaN"),
        ([0.5], {}, "inconsistent numbers of samples"),
        (np.eye(2, 3), {}, "a column for each of the 2 labels"),
        ([0.5, 0.5], {"n_bins": 0}, "n_bins must be"),
    ],
)
def test_bad_arguments(y_prob, options, message):
    with pytest.raises(ValueError, match=message):
        ReliabilityDisplay.from_predictions([0, 1], y_prob, **options)
