"""Entries of the target that are not known count nowhere."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklmulti.metrics import inverse_propensity
from sklmulti.model_selection import FScore, PrecisionAtLeast, RecallAtLeast

GOALS = [
    "auto",
    FScore(2, "samples"),
    FScore(1, "macro"),
    PrecisionAtLeast(0.8),
    PrecisionAtLeast(0.7, "macro"),
    RecallAtLeast(0.8),
]
HIDDEN = np.random.default_rng(1).random((600, 5)) < [0.7, 0.5, 0.3, 0, 0.1]
WEIGHT = np.arange(600) % 4


def test_counts_and_propensities_are_those_of_the_known_rows(echo, drawn):
    X, Y = drawn
    partial = np.where(HIDDEN, np.nan, Y)
    model = echo(unknown="ignore").fit(X, partial, WEIGHT)
    for label, known in enumerate(~HIDDEN.T):
        alone = echo(threshold=None).fit(X[known], Y[known], WEIGHT[known])
        assert model.label_counts_[label] == alone.label_counts_[label]
        assert_allclose(
            model.inverse_propensity_[label], alone.inverse_propensity_[label]
        )
    assert_allclose(
        inverse_propensity(partial, sample_weight=WEIGHT), model.inverse_propensity_
    )


def test_a_label_is_constant_if_it_is_so_where_it_is_known(echo, drawn):
    X, Y = drawn
    Y[:, :3] = np.where(HIDDEN[:, :3], np.nan, [1, 0, np.nan])
    predicted = echo(unknown="ignore").fit(X, Y).predict(X)
    assert (predicted[:, :3] == [1, 0, 0]).all()
    assert 0 < predicted[:, 3].mean() < 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("method", ["fit", "tune"])
def test_scores_of_unknown_entries_change_nothing(
    echo, drawn, form, method, small_batches
):
    X, Y = drawn
    X[X < 0.05] = 0  # so that a sparse X does not list them
    first, second = (echo(unknown="ignore").fit(form(X), Y) for _ in range(2))
    partial = form(np.where(HIDDEN, np.nan, Y))
    for model, stand_in in (first, 0.0), (second, 0.99):
        getattr(model, method)(form(np.where(HIDDEN, stand_in, X)), partial, WEIGHT)
    assert_allclose(first.predict_proba(X), second.predict_proba(X))
    for goal in GOALS:
        first.threshold = second.threshold = goal
        assert_allclose(first.thresholds_, second.thresholds_)


def test_tuning_equals_that_on_the_known_rows(echo, drawn):
    X, Y = drawn
    partial = np.vstack([Y[:400], np.full((200, 5), np.nan)])
    model = echo(unknown="ignore").fit(X, Y).tune(X, partial)
    alone = echo().fit(X, Y).tune(X[:400], Y[:400])
    assert_allclose(model.predict_proba(X), alone.predict_proba(X))
    for goal in GOALS:
        model.threshold = alone.threshold = goal
        assert_array_equal(model.predict(X), alone.predict(X))


def test_score_looks_at_known_entries(echo, drawn):
    X, Y = drawn
    model, partial = echo(0.5, unknown="ignore").fit(X, Y), np.where(HIDDEN, np.nan, Y)
    right = ((X > 0.5) == Y) | HIDDEN
    assert model.score(X, partial) == right.all(axis=1).mean()


def test_unknown_entries_need_the_option(echo, drawn):
    X, Y = drawn
    model = echo().fit(X, Y)
    for method in model.fit, model.tune, model.score:
        with pytest.raises(ValueError, match=r"unknown=.ignore"):
            method(X, np.where(HIDDEN, np.nan, Y))
    with pytest.raises(ValueError, match=r"unknown must be one of .* got 'skip'"):
        echo(unknown="skip").fit(X, Y)


@pytest.mark.filterwarnings("ignore:.*but no 0")
def test_a_table_of_ones_and_blanks_is_refused(echo, drawn):
    with pytest.raises(ValueError, match="fill it with 0"):
        echo(unknown="ignore").fit(drawn[0], np.where(drawn[1], 1, np.nan))
