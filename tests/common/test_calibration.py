"""Probabilities mean what they say, for every estimator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import clone

from sklmulti import predict_top_k


def draw(n_samples, exclusive):
    """Draw labels, or classes, from a known linear model."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_samples, 6))
    logits = X @ rng.normal(size=(6, 4))
    if exclusive:
        return X, (
            softmax(logits, axis=1).cumsum(axis=1) < rng.random((len(X), 1))
        ).sum(1)
    return X, rng.random(logits.shape) < expit(logits - [0, 1, 2, 4])


def overpenalised(estimator):
    """Its own probabilities are then far too timid."""
    names = estimator.get_params()
    if "estimator" in names:
        return estimator.set_params(estimator__C=1e-3)
    return estimator.set_params(
        **{"alphas": [300]} if "alphas" in names else {"alpha": 300}
    )


def test_labels_are_calibrated(single_tagger):
    X, Y = draw(9000, exclusive=False)
    own = (
        clone(overpenalised(single_tagger))
        .set_params(calibrate=False)
        .fit(X[:3000], Y[:3000])
    )
    single_tagger.set_params(calibrate=True).fit(X[:3000], Y[:3000])
    before, proba, Y = (
        own.predict_proba(X[3000:]),
        single_tagger.predict_proba(X[3000:]),
        Y[3000:],
    )
    assert proba.sum() / Y.sum() == pytest.approx(1, abs=0.1)
    for low, high in (0.1, 0.5), (0.5, 0.9):
        band = (proba > low) & (proba <= high)
        assert Y[band].mean() == pytest.approx(proba[band].mean(), abs=0.07)
    assert np.mean((proba - Y) ** 2) < np.mean((before - Y) ** 2)
    assert (np.diff(proba.ravel()[np.argsort(before, axis=None)]) >= 0).all()
    assert_array_equal(
        predict_top_k(single_tagger, X, 4)[0], predict_top_k(own, X, 4)[0]
    )


def test_confidence_matches_accuracy(single):
    X, y = draw(9000, exclusive=True)
    own = (
        clone(overpenalised(single)).set_params(calibrate=False).fit(X[:3000], y[:3000])
    )
    single.set_params(calibrate=True).fit(X[:3000], y[:3000])
    proba, accuracy = single.predict_proba(X[3000:]), own.score(X[3000:], y[3000:])
    assert own.predict_proba(X[3000:]).max(axis=1).mean() < accuracy - 0.07
    assert proba.max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(single.predict(X), own.predict(X))


@pytest.mark.parametrize(
    "y",
    [[0, 0, 1, 1], [0, 0, 0, 1], [0] * 6 + [1] * 6, [0] * 6 + [1] * 5 + [2]],
    ids=str,
)
def test_tiny_and_separable_data_give_no_certainty(estimator, y):
    X = 3 * np.eye(3)[y] + 0.1 * np.random.default_rng(0).normal(size=(len(y), 3))
    estimator.set_params(calibrate=True).fit(X, y)
    assert estimator.score(X, y) == 1
    assert estimator.predict_proba(X).max() < 0.995


@pytest.mark.parametrize("repeats", [1, 5])
def test_separable_labels_give_no_certainty(tagger, repeats):
    Y = np.tile([[1, 0], [1, 1], [0, 1], [0, 0]], (repeats, 1))
    proba = tagger.set_params(threshold="auto").fit(3 * Y, Y).predict_proba(3 * Y)
    assert_array_equal(tagger.predict(3 * Y), Y)
    assert 0.005 < proba.min() < proba.max() < 0.995


def test_the_names_of_two_classes_do_not_matter(estimator, small):
    X, y = small[0], small[1][:, 2]
    mirrored = clone(estimator).fit(X, 1 - y).predict_proba(X)
    assert_allclose(estimator.fit(X, y).predict_proba(X), mirrored[:, ::-1], atol=1e-6)


def test_auto_follows_the_threshold(tagger, small):
    def proba(**params):
        return clone(tagger).set_params(**params).fit(*small).predict_proba(small[0])

    own, calibrated = (proba(threshold=0.4, calibrate=c) for c in (False, True))
    assert not np.allclose(own, calibrated)
    over_the_default_base = "estimator" in tagger.get_params()
    assert_array_equal(
        proba(threshold=0.4), calibrated if over_the_default_base else own
    )
    assert_array_equal(proba(threshold="f1_macro"), calibrated)
    assert_array_equal(proba(threshold="f1_macro", calibrate=False), own)
