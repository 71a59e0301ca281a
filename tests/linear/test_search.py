"""The search for the strength of an automatic penalty."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.metrics import average_precision_score

from sklmulti import RobustHingeClassifier, SigmoidClassifier
from sklmulti._linear.search import average_precision
from sklmulti.datasets import make_long_tail_classification


@given(st.integers(0, 999))
def test_average_precision_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    scores, weight = rng.integers(9, size=40) / 4, rng.uniform(0.1, 2, 40)
    y = np.arange(40) % 3 == 0
    assert average_precision(scores, weight, weight * y) == pytest.approx(
        average_precision_score(y, scores, sample_weight=weight)
    )


def draw(n_useful, shift):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    X = rng.normal(size=(300, 400))
    X[:, :n_useful] += shift * rng.normal(size=(3, n_useful))[y]
    return X, y


def test_the_hinge_has_an_l2_penalty_only_where_it_helps():
    assert not RobustHingeClassifier().fit(*draw(4, 1.5)).l2_.any()
    assert RobustHingeClassifier().fit(*draw(400, 0.15)).l2_.all()
    assert not RobustHingeClassifier(1.0).fit(*draw(400, 0.15)).l2_.any()


def test_noise_calls_for_a_stronger_penalty_than_the_formula():
    X, y = load_digits(return_X_y=True)
    X = (X[:, :, None] == np.arange(17)).reshape(len(X), -1)  # enough to overfit
    noisy = np.where(np.arange(len(y)) % 3, y, y[::-1])
    for target, is_stronger in (y, False), (noisy, True):
        formula = SigmoidClassifier(threshold=None).fit(X, target).alpha_
        searched = SigmoidClassifier().fit(X, target).alpha_
        assert (searched > formula).all() == is_stronger


def test_only_some_rows_of_a_very_large_fold_are_scored(monkeypatch):
    monkeypatch.setattr("sklmulti._core.base.ENOUGH_TO_TUNE", 50)
    monkeypatch.setattr("sklmulti._core.base.MOST_TO_TUNE", 100)
    X, Y = make_long_tail_classification(1500, 200, 10, random_state=0)
    assert 70 < SigmoidClassifier().fit(X, Y)._validation.counts["n_rows"] < 130
    rare = np.arange(1500) % 7 == 0  # its 71 held-out positives are all needed
    assert SigmoidClassifier().fit(X, rare)._validation.counts["n_rows"] >= 500
