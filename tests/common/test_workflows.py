"""Pipelines, searches and cross-validation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MultiLabelBinarizer

from sklmulti import RobustHingeClassifier, predict_top_k
from sklmulti.datasets import load_fasttext
from sklmulti.metrics import f1_scorer
from sklmulti.model_selection import MultilabelStratifiedKFold


def search_texts(classifier, grid, texts, y, scoring="f1_macro"):
    pipeline = Pipeline([("tfidf", TfidfVectorizer()), ("clf", classifier)])
    grid = {f"clf__{name}": values for name, values in grid.items()}
    cv = MultilabelStratifiedKFold(3)
    search = GridSearchCV(pipeline, grid, scoring=scoring, cv=cv, error_score="raise")
    return search.fit(texts, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_search_on_cooking_with_every_kind_of_target(data_home):
    cooking = load_fasttext(data_home / "cooking" / "cooking.train")
    texts, tags = cooking.data[:1500], cooking.target[:1500]
    binarizer = MultiLabelBinarizer()
    Y = binarizer.fit_transform(tags)
    grid = {"alpha": [0.3, 1, 3], "threshold": [0.2, 0.5, "f1_macro"]}
    searches = [
        search_texts(RobustHingeClassifier(n_jobs=-1), grid, texts, y, scoring)
        for y, scoring in (
            (sparse.csr_array(Y), "f1_macro"),
            (Y, "f1_macro"),
            (pd.DataFrame(Y, columns=binarizer.classes_), "f1_macro"),
            (tags, f1_scorer("macro")),
        )
    ]
    scores = [search.cv_results_["mean_test_score"] for search in searches]
    assert len(set(scores[0])) == 9
    for other in scores[1:]:
        assert_allclose(other, scores[0])
    for search in searches[2:]:
        names, _ = predict_top_k(search, ["why is my bread so dense"], names=True)
        assert names[0, 0] == "bread"


@pytest.mark.slow
def test_one_threshold_grid_serves_all(tagger, small):
    X, Y = small
    texts = [" ".join(f"w{j}" for j in np.flatnonzero(row)) for row in X.toarray()]
    tags = [set(np.flatnonzero(row)) for row in Y[:, :4]]
    grid = {"threshold": [0.2, 0.5, "f1_macro"]}
    search = search_texts(tagger, grid, texts, tags, f1_scorer("macro"))
    assert len(set(search.cv_results_["mean_test_score"])) == 3
    assert predict_top_k(search, texts[:2], k=3)[0].shape == (2, 3)


@pytest.mark.slow
def test_cross_validation_equals_a_loop(estimator, task):
    X, y = task
    cv = KFold(2)
    expected = np.concatenate(
        [clone(estimator).fit(X[a], y[a]).predict(X[b]) for a, b in cv.split(X)]
    )
    assert_array_equal(cross_val_predict(estimator, X, y, cv=cv), expected)
    proba = cross_val_predict(estimator, X, y, cv=cv, method="predict_proba")
    assert proba.shape == (120, 5 if y.ndim == 2 else 4)
    scores = cross_validate(estimator, X, y, cv=cv, scoring="f1_micro")["test_score"]
    assert scores[0] == f1_score(y[:60], expected[:60], average="micro")


@pytest.mark.slow
def test_weights_arrive_through_metadata_routing(estimator, task):
    X, y = task
    weight = np.linspace(0.2, 3, 120)
    expected = clone(estimator).fit(X, y, sample_weight=weight).predict_proba(X)
    assert not np.allclose(expected, clone(estimator).fit(X, y).predict_proba(X))
    with config_context(enable_metadata_routing=True):
        estimator.set_fit_request(sample_weight=True)
        scorer = f1_scorer().set_score_request(sample_weight=True)
        pipeline = Pipeline([("clf", estimator)])
        search = GridSearchCV(pipeline, {}, scoring=scorer, cv=KFold(2))
        search.fit(X, y, sample_weight=weight)
    assert_allclose(search.predict_proba(X), expected)


@pytest.mark.slow
def test_parallel_search_around_a_parallel_estimator(estimator, task):
    def scores(n_jobs):
        model = clone(estimator).set_params(n_jobs=n_jobs)
        search = RandomizedSearchCV(
            model, {"verbose": [0]}, n_iter=1, cv=KFold(2), n_jobs=n_jobs, refit=False
        )
        return search.fit(*task).cv_results_["mean_test_score"]

    assert scores(2) == scores(1) > 0
