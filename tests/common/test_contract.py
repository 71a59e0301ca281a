"""scikit-learn's checks, and what every estimator promises beyond them."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags

from sklmulti import predict_top_k
from sklmulti._utils import validation
from sklmulti.datasets import make_long_tail_classification


def test_scikit_learn_checks(instance, check):
    check(instance)


def test_every_parameter_is_checked_and_documented(estimator, task):
    for name in estimator.get_params(deep=False):
        assert f"{name} : " in type(estimator).__doc__
        value = b"nonsense" if name == "outlier_label" else "nonsense"
        bad = clone(estimator).set_params(**{name: value})
        with pytest.raises(ValueError, match=f"{name} must be .+; got {value!r}"):
            bad.fit(*task)


def test_failed_fit_leaves_no_half_fitted_model(estimator, task):
    X, y = task
    with pytest.raises(ValueError, match="inconsistent numbers"):
        estimator.fit(X, y[:-1])
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    before = estimator.fit(X, y).predict_proba(X)
    with pytest.raises(ValueError, match="one class"):
        estimator.fit(X[:, :3], np.zeros(len(y)))
    assert_array_equal(estimator.predict_proba(X), before)


def test_stored_models_predict_the_same(estimator, task, tmp_path):
    X, y = task
    estimator.fit(X, y)
    joblib.dump(estimator, tmp_path / "model")
    stored = skops.io.dumps(estimator)
    untrusted = skops.io.get_untrusted_types(data=stored)
    assert not [name for name in untrusted if name.startswith("sklmulti._")]
    assert b"sklmulti._" not in pickle.dumps(estimator)
    for model in (
        pickle.loads(pickle.dumps(estimator)),
        joblib.load(tmp_path / "model", mmap_mode="r"),
        skops.io.loads(stored, trusted=untrusted),
    ):
        assert_array_equal(model.predict_proba(X), estimator.predict_proba(X))
        assert_array_equal(model.predict(X), estimator.predict(X))
        assert_array_equal(predict_top_k(model, X, 2), predict_top_k(estimator, X, 2))


def test_threads_predict_safely(estimator, task):
    X, y = task
    estimator.fit(X, y)
    batches = [X[start:] for start in range(24)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(estimator.predict_proba, batches))
    for batch, result in zip(batches, results, strict=True):
        assert_array_equal(result, estimator.predict_proba(batch))


@pytest.mark.slow
def test_n_jobs_changes_no_bit(estimator, small_batches, parallel_jobs):
    X, Y = make_long_tail_classification(200, 40, 24, random_state=0)
    y = Y.toarray().argmax(axis=1) % 5
    if get_tags(estimator).classifier_tags.multi_label:
        y = Y[:, :3] if "max_label_sets" in estimator.get_params() else Y
        estimator.set_params(threshold="auto", cv=2)
    serial = clone(estimator).fit(X, y)
    proba, cuts = serial.predict_proba(X), getattr(serial, "thresholds_", None)
    assert not parallel_jobs

    estimator.set_params(n_jobs=2).fit(X, y)
    assert (in_fit := len(parallel_jobs))
    assert_array_equal(estimator.predict_proba(X), proba)
    assert_array_equal(getattr(estimator, "thresholds_", None), cuts)
    assert len(parallel_jobs) > in_fit


def test_batches_change_nothing(estimator, task, monkeypatch):
    X, y = task
    estimator.fit(X, y)
    proba, labels = estimator.predict_proba(X), estimator.predict(X)
    top, _ = predict_top_k(estimator, X, 2)
    monkeypatch.setattr(type(estimator), "_batch_rows", lambda self: 7)
    assert_allclose(estimator.predict_proba(X), proba, rtol=1e-10)
    assert_array_equal(estimator.predict(X), labels)
    assert_array_equal(predict_top_k(estimator, X, 2)[0], top)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_a_row_is_scored_once(tagger, small, method, monkeypatch):
    X, Y = small
    tagger.set_params(min_labels=3).fit(X, Y)
    score, scored = type(tagger)._scores, []

    def counting(self, X):
        scored.append(X.shape[0])
        return score(self, X)

    monkeypatch.setattr(type(tagger), "_scores", counting)
    getattr(tagger, method)(X)
    assert sum(scored) == 120


def test_verbose_shows_a_bar(estimator, task, capsys):
    estimator.fit(*task)
    assert capsys.readouterr() == ("", "")
    estimator.set_params(verbose=1).fit(*task)
    assert "/s" in capsys.readouterr().err


def test_top_k_is_a_stable_sort_of_the_scores(estimator, task):
    X, y = task
    X = sparse.vstack([X, sparse.csr_array((2, X.shape[1]))], format="csr")
    estimator.fit(X[:-2], y)
    proba = estimator.predict_proba(X)
    scores = getattr(estimator, "decision_function", estimator.predict_proba)(X)
    boosted = proba * estimator.inverse_propensity_**0.5
    for keys, boost in ((scores, 0), (boosted, 0.5)):
        indices, values = predict_top_k(estimator, X, 3, tail_boost=boost)
        assert_array_equal(indices, np.argsort(-keys, axis=1, kind="stable")[:, :3])
        assert_allclose(values, np.take_along_axis(keys, indices, axis=1))


def test_extreme_scores_give_proper_probabilities(estimator, small):
    X, Y = small
    estimator.fit(X, 2 * Y[:, 0] + Y[:, 1])
    proba = estimator.predict_proba(sparse.vstack([1e4 * X, -1e4 * X]))
    assert ((proba > 0) & (proba < 1)).all()
    assert_allclose(proba.sum(axis=1), 1)


def test_dense_results_that_cannot_fit_are_refused(estimator, task, monkeypatch):
    X, y = task
    estimator.fit(X, y)
    monkeypatch.setattr(validation, "physical_memory", lambda: 1000)
    with pytest.raises(MemoryError, match=r"shape \(120, \d\).*GiB.*predict_top_k"):
        estimator.predict_proba(X)
    assert predict_top_k(estimator, X, 1)[0].shape == (120, 1)


def test_a_subclass_may_have_other_parameters(tagger, small):
    class Subclass(type(tagger)):
        def __init__(self, colour="red"):
            super().__init__(threshold="auto")
            self.colour = colour

    assert Subclass().fit(*small).thresholds_.shape == (7,)
