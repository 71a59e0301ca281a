import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.metrics import (
    fbeta_score,
    precision_recall_curve,
    precision_score,
    recall_score,
)

from sklmulti import RobustHingeClassifier, SigmoidClassifier
from sklmulti.model_selection import (
    FScore,
    PrecisionAtLeast,
    RecallAtLeast,
    cross_val_proba,
    tune_thresholds,
)

GOALS = [FScore(2, "samples"), PrecisionAtLeast(0.8), RecallAtLeast(0.8, "macro")]


def draw(n_samples, n_labels, seed=0):
    """Return labels and their true probabilities, of which no two share a bin."""
    rng = np.random.default_rng(seed)
    log_odds = logit(0.4 / np.arange(1, n_labels + 1))
    proba = expit((log_odds + 2 * rng.normal(size=(n_samples, n_labels))).round(1))
    return rng.random(proba.shape) < proba, proba


def best_common_cut(Y, proba, beta):
    precision, recall, cuts = precision_recall_curve(Y.ravel(), proba.ravel())
    scores = precision * recall / np.maximum(beta**2 * precision + recall, 1e-12)
    return cuts[scores.argmax()]


@given(st.integers(0, 999), st.floats(0.3, 1))
def test_micro_goals_equal_a_search_of_all_cuts(seed, value):
    Y, proba = draw(60, 4, seed)
    precision, recall, cuts = precision_recall_curve(Y.ravel(), proba.ravel())
    predicted = proba > tune_thresholds(Y, proba, PrecisionAtLeast(value))
    assert (predicted & Y).sum() / Y.sum() == recall[precision >= value].max()
    assert (predicted & Y).sum() >= value * predicted.sum() - 1e-9
    predicted = proba > tune_thresholds(Y, proba, RecallAtLeast(value))
    assert_array_equal(predicted, proba >= cuts[recall[:-1] >= value].max())


@pytest.mark.parametrize(
    ("goal", "metric"),
    [(PrecisionAtLeast, precision_score), (RecallAtLeast, recall_score)],
)
def test_macro_goals_hold_for_each_label_on_new_rows(goal, metric):
    Y, proba = draw(20_000, 4, seed=1)
    cuts = tune_thresholds(*draw(20_000, 4), goal(0.8, "macro"))
    scores = metric(Y, proba > cuts, average=None)
    assert 0.78 <= scores.min() <= scores.max() <= 0.84


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_what_cannot_reach_a_precision_is_not_predicted(average):
    Y, proba = draw(2000, 3)
    goal, noise = PrecisionAtLeast(0.9, average), proba[::-1].clip(max=0.7)
    assert not (noise > tune_thresholds(Y, noise, goal)).any()
    assert_array_equal(tune_thresholds(0 * Y, proba, goal), 1)
    if average == "macro":
        proba[:, 0] = noise[:, 0]
        predicted = proba > tune_thresholds(Y, proba, PrecisionAtLeast(0.8, average))
        assert predicted.any(axis=0).tolist() == [False, True, True]


def test_a_label_that_no_row_makes_precise_gets_a_threshold_of_1():
    Y, proba = draw(400, 40)
    cuts = tune_thresholds(Y, proba, PrecisionAtLeast(0.6, "macro"))
    # Smoothing may put a cut a little above a label's best row, but not far above.
    beyond = logit(cuts[cuts < 1]) - logit(proba.max(axis=0)[cuts < 1])
    assert beyond.max() < 0.3


def test_a_rare_label_borrows_the_recall_of_the_others():
    """Its one positive is very probable by chance, which must not set its threshold."""
    Y, proba = draw(500, 3)
    Y[:, 2], proba[0, 2] = np.arange(500) == 0, 0.99
    assert tune_thresholds(Y, proba, RecallAtLeast(0.8, "macro"))[2] < 0.6


def test_a_recall_beyond_reach_warns_and_gets_as_near_as_it_can():
    Y, proba = draw(200, 3)
    proba[:, 0] = 0  # ruled out
    reachable = Y[:, 1:].sum() / Y.sum()
    with pytest.warns(UserWarning, match=f"at most {reachable:.3f}"):
        cuts = tune_thresholds(Y, proba, RecallAtLeast(0.9))
    assert_array_equal(proba > cuts, proba >= proba[:, 1:][Y[:, 1:]].min())


@pytest.mark.parametrize("average", ["micro", "macro", "samples"])
@pytest.mark.parametrize("beta", [0.5, 3])
def test_f_score_is_near_the_best_of_common_cuts_on_new_rows(average, beta):
    Y, proba = draw(3000, 6, seed=1)
    cuts = tune_thresholds(*draw(3000, 6), FScore(beta, average))
    tuned, *common = (
        fbeta_score(Y, proba > cut, beta=beta, average=average, zero_division=0)
        for cut in (cuts, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7)
    )
    assert tuned > max(common) - 0.005


@pytest.mark.parametrize("goal", GOALS, ids=repr)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_unknown_entries_are_left_out(goal, form):
    Y, proba = draw(300, 4)
    Y[:, 3] = False
    partial = np.vstack([Y, np.full((100, 4), np.nan)])
    misleading = np.vstack([proba, np.ones((100, 4))])
    assert_array_equal(
        tune_thresholds(form(partial), form(misleading), goal),
        tune_thresholds(Y, proba, goal),
    )


@pytest.mark.parametrize("goal", GOALS, ids=repr)
def test_goals_are_values(goal):
    for same in clone(goal), pickle.loads(pickle.dumps(goal)), eval(repr(goal)):
        assert same in {goal}
    assert PrecisionAtLeast(0.8) not in (RecallAtLeast(0.8), PrecisionAtLeast(0.9))
    with pytest.raises(AttributeError):
        goal.average = "micro"


@pytest.mark.parametrize(
    ("goal", "arguments", "message"),
    [
        (FScore, [0], "beta must be .* got 0"),
        (FScore, [1, "weighted"], "average must be .* got 'weighted'"),
        (PrecisionAtLeast, [80], "value must be .* <= 1; got 80"),
        (RecallAtLeast, [0.8, "samples"], "average must be .* got 'samples'"),
    ],
)
def test_bad_parameters(goal, arguments, message):
    with pytest.raises(ValueError, match=message):
        goal(*arguments)


@pytest.mark.parametrize("name", ["bibtex", "cooking", "delicious"])
@pytest.mark.parametrize("estimator", [RobustHingeClassifier, SigmoidClassifier])
def test_goals_hold_on_real_test_rows(load, name, estimator):
    X, Y, X_test, Y_test = load(name)
    model = estimator().fit(X, Y)
    # Few labels are predicted at this precision, so it varies by a point between fits.
    for goal, metric, low, high in (
        (PrecisionAtLeast, precision_score, 0.75, 0.86),
        (RecallAtLeast, recall_score, 0.78, 0.84),
    ):
        predicted = model.set_params(threshold=goal(0.8)).predict(X_test)
        assert low <= metric(Y_test, predicted, average="micro") <= high

    plain = estimator(threshold=0.5)
    plain.threshold = best_common_cut(Y.toarray(), cross_val_proba(plain, X, Y), beta=2)
    tuned, common = (
        fbeta_score(Y_test, fitted.predict(X_test), beta=2, average="micro")
        for fitted in (model.set_params(threshold=FScore(2)), plain.fit(X, Y))
    )
    assert tuned >= common - 0.006
