"""The map of log-odds and the temperature, on counts whose answer is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, softmax

from sklmulti._core.answers import WEIGHT, summarise_answers
from sklmulti._core.calibration import (
    fit_log_odds_map,
    fit_temperature,
)
from sklmulti._kernels.binning import N_BINS, log_odds_at
from sklmulti._scoring.links import NEVER
from sklmulti._scoring.scores import DenseScores

LOG_ODDS = log_odds_at(np.arange(N_BINS))
USED = np.abs(LOG_ODDS) < 4


def test_few_rows_give_a_nearly_straight_map():
    right = USED & (np.random.default_rng(0).random(N_BINS) < expit(LOG_ODDS / 2))
    _, values = fit_log_odds_map(1.0 * USED, 1.0 * right)
    assert np.abs(np.diff(values[1:-1], 2)).max() < 0.6


def test_huge_weights_give_no_certainty():
    listed = 1e30 * USED
    _, values = fit_log_odds_map(listed, listed * (LOG_ODDS > -9))
    assert_allclose(values[1:-1], np.log(1e12), atol=1)


def temperature(proba, y):
    Y = sparse.csr_array(np.eye(proba.shape[1])[y])
    summaries = summarise_answers(DenseScores(proba), Y, np.ones(len(y)))[:, WEIGHT:]
    return fit_temperature(summaries, proba.shape[1])


def test_the_temperature_counts_the_classes_beyond_the_best():
    # The first of 200 classes has a probability of 0.5, and is right on half the rows.
    logits = np.tile(np.log([199] + [1] * 199), (100, 1))
    y = np.arange(100) % 2
    assert temperature(softmax(2 * logits, axis=1), y) == pytest.approx(2)


def test_rows_of_a_class_that_the_model_lacks_do_not_count():
    proba, y = np.tile([0.9, 0.1, NEVER], (40, 1)), np.repeat([0, 1, 2], [15, 5, 20])
    assert temperature(proba, y) == temperature(proba[:20], y[:20])
