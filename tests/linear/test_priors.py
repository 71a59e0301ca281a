import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import NearestCentroid

import sklmulti

MODELS = [
    sklmulti.RobustHingeClassifier,
    sklmulti.LabelTreeClassifier,
    sklmulti.SigmoidClassifier,
    sklmulti.SoftmaxClassifier,
]


def wide_rows(shift, priors):
    rng = np.random.default_rng(0)
    y = rng.choice(len(priors), 560, p=priors)
    X = rng.normal(size=(560, 1000)) + shift * rng.normal(size=(len(priors), 1000))[y]
    return X[:60], y[:60], X[60:], y[60:]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("priors", [[0.6, 0.25, 0.15], [0.25, 0.75]])
def test_the_commonest_class_does_not_outweigh_wide_rows(model, priors):
    X, y, X_test, y_test = wide_rows(0.22, priors)
    peer = NearestCentroid().fit(X, y).score(X_test, y_test)
    assert model().fit(X, y).score(X_test, y_test) > max(peer, 0.88)


@pytest.mark.parametrize("model", MODELS)
def test_it_still_wins_where_the_rows_say_nothing(model):
    X, y, X_test, _ = wide_rows(0.0, [0.15, 0.85])
    assert model().fit(X, y).predict(X_test).mean() > 0.95


def test_only_intercepts_move_and_a_chosen_weight_is_left_alone():
    X, y, *_ = wide_rows(0.22, [0.6, 0.25, 0.15])
    for pos_weight, moved in (None, True), (2.0, False):
        auto = sklmulti.SigmoidClassifier(pos_weight=pos_weight, tol=1e-8).fit(X, y)
        plain = sklmulti.SigmoidClassifier(auto.alpha_, pos_weight=pos_weight, tol=1e-8)
        assert_allclose(auto.coef_, plain.fit(X, y).coef_, atol=1e-6)
        assert (np.abs(auto.intercept_ - plain.intercept_).max() > 0.01) == moved
