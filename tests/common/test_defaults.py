"""The defaults hold on data that is not a clean matrix of independent rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification

from sklmulti.datasets import make_long_tail_classification
from sklmulti.model_selection import RecallAtLeast


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize("beside_text", [False, True])
def test_the_unit_of_one_column_costs_little(default, unit, beside_text):
    X, y = make_classification(
        1500, 4, n_informative=2, n_redundant=0, n_classes=3, n_clusters_per_class=1,
        shuffle=False, random_state=0,
    )  # fmt: skip
    words = make_long_tail_classification(1500, 200, 5, random_state=0)[0]

    held_out = np.flatnonzero(np.arange(1500) % 5)

    def accuracy(columns):
        X = sparse.hstack([words, columns], format="csr") if beside_text else columns
        return clone(default).fit(X[::5], y[::5]).score(X[held_out], y[held_out])

    assert accuracy(X * [unit, 1, 1, 1]) >= accuracy(X) - 0.02 > 0.6


def test_prices_do_not_drown_the_label_itself(estimator):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    X = np.column_stack([y, rng.lognormal(10, 1, (300, 3))])
    assert estimator.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.98


def test_repeated_rows_equal_weights_in_any_order(estimator, task):
    X, y = task
    rng = np.random.default_rng(0)
    counts = rng.choice([1, 1, 2, 5], size=len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(counts))
    if "threshold" in estimator.get_params():
        estimator.set_params(threshold="auto")
    weighted = clone(estimator).fit(X, y, sample_weight=counts)
    estimator.fit(X[rows], y[rows])
    assert_allclose(estimator.predict_proba(X), weighted.predict_proba(X), atol=1e-6)
    if y.ndim == 2:
        assert_allclose(estimator.thresholds_, weighted.thresholds_, atol=1e-6)


def test_oversampling_does_not_flatter_a_goal(single_tagger):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4600, 40))
    y = X[:, 0] + X[:, 1] + rng.normal(size=4600) > 2.2
    copies = rng.choice(np.flatnonzero(y[:600]), 480)
    rows = np.append(np.arange(600), copies)
    single_tagger.set_params(threshold=RecallAtLeast(0.9)).fit(X[rows], y[rows])
    assert single_tagger.predict(X[600:][y[600:]]).mean() > 0.8


@pytest.mark.parametrize("n_levels", [3, 40])
def test_rows_that_recur_by_chance_are_learnt(single_tagger, n_levels):
    """Withheld from its fold, a level of the only feature would seem to say nothing."""
    level = np.random.default_rng(0).integers(n_levels, size=30 * n_levels)
    X, Y = np.eye(n_levels)[level], np.column_stack([level % 3 == 0, level % 3 == 1])
    single_tagger.set_params(threshold="auto").fit(X, Y)
    assert_array_equal(single_tagger.predict(X), Y)
    assert single_tagger.predict_proba(X)[Y].min() > 0.9


def test_one_row_a_class_is_not_calibrated_to_nothing(single):
    X, y = np.eye(6), np.arange(6)
    expected = clone(single).set_params(calibrate=False).fit(X, y).predict_log_proba(X)
    assert_allclose(np.log(single.fit(X, y).predict_proba(X)), expected)
