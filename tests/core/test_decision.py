"""Decisions change on a fitted model, with no new fit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import precision_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr

from sklmulti import RobustHingeClassifier, SigmoidClassifier
from sklmulti.metrics import f1_scorer
from sklmulti.model_selection import FScore, PrecisionAtLeast, RecallAtLeast

NAMES = list("edcba")


@pytest.mark.parametrize("estimator", [RobustHingeClassifier(), SigmoidClassifier()])
@pytest.mark.parametrize("binary", [False, True])
def test_a_new_goal_gives_what_a_new_fit_gives(small, estimator, binary):
    X, Y = small[0], small[1][:, 0] if binary else small[1]
    model = pickle.loads(pickle.dumps(clone(estimator).fit(X, Y)))
    for goal in (
        "f1_samples",
        FScore(2, "macro"),
        PrecisionAtLeast(0.9),
        RecallAtLeast(0.9),
    ):
        before, refitted = model.predict(X), clone(estimator).set_params(threshold=goal)
        model.set_params(threshold=goal)
        assert_array_equal(model.thresholds_, refitted.fit(X, Y).thresholds_)
        assert_array_equal(model.predict(X), refitted.predict(X))
    assert model.predict(X).sum() > before.sum()


def test_a_new_goal_fits_nothing(echo, drawn):
    model = make_pipeline(echo()).fit(*drawn)
    echo.trained_on.clear()
    predicted = model.set_params(echo__threshold=PrecisionAtLeast(0.8)).predict(
        drawn[0]
    )
    assert 0.8 <= precision_score(drawn[1], predicted, average="micro") < 0.81
    assert not echo.trained_on


def test_thresholds_by_name(echo, drawn):
    X, Y = drawn
    model = echo({"a": 0.2, "d": 0.9}).fit(X, pd.DataFrame(Y, columns=NAMES))
    tuned = echo().fit(X, Y)
    assert_array_equal(model.predict_proba(X), tuned.predict_proba(X))
    assert_array_equal(model.thresholds_[[1, 4]], [0.9, 0.2])
    assert_array_equal(model.thresholds_[[0, 2, 3]], tuned.thresholds_[[0, 2, 3]])
    model = echo(None).fit(X, pd.DataFrame(Y, columns=NAMES))
    model.set_params(threshold={"a": 0.2, "d": 0.9})  # it has no validation counts
    assert_array_equal(model.predict(X), X > [0.5, 0.9, 0.5, 0.5, 0.2])
    model.threshold = pd.Series({"a": 0.1, "b": 0.2, "c": 0.3, "d": 0.4, "e": 0.6})
    assert_array_equal(model.thresholds_, [0.6, 0.4, 0.3, 0.2, 0.1])
    with pytest.raises(ValueError, match="threshold names the unknown label 'f'"):
        model.set_params(threshold={"f": 0.2}).predict(X)


@pytest.mark.parametrize(
    "form", [list, np.array, pd.Series, lambda v: dict(enumerate(v))]
)
def test_a_threshold_that_is_changed_in_place(echo, drawn, form):
    model = echo(form([0.5] * 5)).fit(*drawn)
    model.threshold[2] = 0.1
    assert_array_equal(model.thresholds_, [0.5, 0.5, 0.1, 0.5, 0.5])


@pytest.mark.parametrize("rule", ["auto", 0.3, {0: 0.3}, np.full(7, 0.3)], ids=str)
def test_assigned_thresholds_hold_until_the_parameter_is_set(small, rule):
    X, Y = small
    model = SigmoidClassifier(threshold=rule).fit(X, Y)
    own = model.thresholds_.copy()
    model.thresholds_ = [0.9] * 7
    model.thresholds_[0] = 0.1
    model = pickle.loads(pickle.dumps(model.set_params(max_labels=7)))
    assert_array_equal(model.predict(X), model.predict_proba(X) > [0.1, *[0.9] * 6])
    assert_array_equal(model.set_params(threshold=rule).thresholds_, own)
    with pytest.raises(ValueError, match="one value per label, 7 in all; got 2"):
        model.thresholds_ = [0.1, 0.2]


def test_limits_on_the_labels_of_a_row(small):
    X, Y = small
    model = SigmoidClassifier(threshold=0.3).fit(X, Y)
    proba = model.predict_proba(X)
    ranks, n_passed = (-proba).argsort().argsort(), (proba > 0.3).sum(axis=1)
    assert {0, 3} <= set(n_passed)
    model.set_params(min_labels=1, max_labels=2)
    assert_array_equal(model.predict(X), ranks < n_passed.clip(1, 2)[:, None])
    with pytest.raises(ValueError, match="at least min_labels, 3; got 2"):
        model.set_params(min_labels=3).predict(X)


def test_goals_in_a_grid(small):
    goals = [PrecisionAtLeast(0.99), FScore(4), {0: 1.0}]
    scorer = f1_scorer("micro", beta=4)
    search = GridSearchCV(
        SigmoidClassifier(), {"threshold": goals}, scoring=scorer, cv=2
    )
    assert search.fit(*small).best_params_ == {"threshold": FScore(4)}


def test_a_goal_on_an_untuned_model_asks_for_tune(echo, drawn):
    X, Y = drawn
    model = echo(0.5).fit(X, Y).set_params(threshold=PrecisionAtLeast(0.9))
    with pytest.raises(ValueError, match=r"Call its tune\(X, y\)"):
        model.predict(X)
    assert "PrecisionAtLeast" in estimator_html_repr(model)
    assert "tune" in dir(model)
    assert model.tune(X, Y) is model
    assert 0.9 <= precision_score(Y, model.predict(X), average="micro") < 0.92


def test_tune_follows_a_change_of_rates_and_keeps_the_weights(small):
    X, Y = small
    model = SigmoidClassifier().fit(X, Y)
    coef, rarer = model.coef_.copy(), Y * (np.arange(120) % 3 == 0)[:, None]
    assert model.predict_proba(X).sum() > 2 * rarer.sum()
    assert_allclose(model.tune(X, rarer).predict_proba(X).sum(), rarer.sum(), rtol=0.05)
    assert_array_equal(model.coef_, coef)


def test_tune_matches_names_and_takes_weights_as_repeats(echo, drawn):
    X, Y = drawn
    frame, weight = pd.DataFrame(Y, columns=NAMES), np.arange(600) % 3
    model, rows = echo().fit(X, frame), np.arange(600).repeat(weight)
    expected = model.tune(X[rows], Y[rows]).thresholds_
    tags = [{"new", *np.array(NAMES)[row > 0]} for row in Y]
    for y in frame[sorted(NAMES)], tags:
        assert_allclose(model.tune(X, y, weight).thresholds_, expected)


def test_tune_refuses_bad_input(echo, small):
    X, y = small[0], small[1][:, :2].sum(axis=1)
    with pytest.raises(NotFittedError):
        echo().tune(X, y)
    model = SigmoidClassifier().fit(X, y)
    with pytest.raises(ValueError, match=r"a class that the model was not fitted on"):
        model.tune(X, y + 1)
    with pytest.raises(ValueError, match="120 and 119"):
        model.tune(X, y[1:])
    with pytest.raises(ValueError, match="None or 'auto' for a target of 3 classes"):
        model.set_params(threshold=FScore()).tune(X, y)


def test_tune_calibrates_a_calibrated_model_again(echo, drawn):
    X, Y = drawn[0] ** 2, drawn[1]
    expected = echo().fit(X, Y).tune(X[:300], Y[:300]).predict_proba(X)
    model = echo().fit(X, Y).set_params(threshold=0.5).tune(X[:300], Y[:300])
    assert_array_equal(model.predict_proba(X), expected)
    assert_array_equal(echo(0.5).fit(X, Y).tune(X, Y).predict_proba(X), X)


def test_an_impossible_threshold_is_the_error_of_fit(echo, drawn):
    model = echo().fit(*drawn).set_params(threshold=1.5)
    with pytest.raises(ValueError, match="threshold must be") as caught:
        model.predict(drawn[0])
    assert caught.type is ValueError
    assert not hasattr(model, "thresholds_")


def test_a_goal_that_leaves_nothing_warns_and_can_be_filled_up(drawn):
    X, Y = drawn[0], drawn[1][::-1]
    model = SigmoidClassifier(threshold=PrecisionAtLeast(0.999), min_labels=1)
    with pytest.warns(UserWarning, match=r"recall of only 0\.\d%"):
        model.fit(X, Y)
    assert model.predict(X).sum(axis=1).min() == 1
