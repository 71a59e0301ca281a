import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import LinearSVC

from sklmulti import RobustHingeClassifier, predict_top_k


def best(scores, k):
    return np.argsort(-scores, axis=1, kind="stable")[:, :k]


def test_other_classifiers(small):
    X, Y = small
    svc = OneVsRestClassifier(LinearSVC()).fit(X, Y)
    assert_array_equal(predict_top_k(svc, X, 3)[0], best(svc.decision_function(X), 3))

    forest = RandomForestClassifier(5, random_state=0).fit(X, Y)
    proba = np.column_stack([p[:, 1] for p in forest.predict_proba(X)])
    assert_array_equal(predict_top_k(forest, X, 3)[0], best(proba, 3))

    binary = LogisticRegression().fit(X, np.array(["no", "yes"])[Y[:, 0]])
    assert_array_equal(
        predict_top_k(binary, X, 2, names=True)[0][:, 0], binary.predict(X)
    )


def test_tail_boost_of_other_classifiers(small):
    X, Y = small
    model, factors = (
        OneVsRestClassifier(LogisticRegression()).fit(X, Y),
        np.arange(1, 8),
    )
    indices, scores = predict_top_k(
        model, X, 2, tail_boost=1, inverse_propensity=factors
    )
    boosted = model.predict_proba(X) * factors
    assert_array_equal(indices, best(boosted, 2))
    assert_allclose(scores[:, 0], boosted.max(axis=1))
    with pytest.raises(ValueError, match="tail_boost needs inverse_propensity"):
        predict_top_k(model, X, tail_boost=1)


def test_wrappers_are_seen_through(small):
    X, Y = small
    pipeline = make_pipeline(MaxAbsScaler(), "passthrough", RobustHingeClassifier())
    search = GridSearchCV(pipeline, {}, cv=2).fit(X, Y)
    expected = best(search.decision_function(X), 5)
    assert_array_equal(predict_top_k(search, X)[0], expected)
    assert_array_equal(predict_top_k(FrozenEstimator(search), X)[0], expected)
    with pytest.raises(ValueError, match="refit=False"):
        predict_top_k(GridSearchCV(pipeline, {}, cv=2, refit=False).fit(X, Y), X)
    with pytest.raises(NotFittedError):
        predict_top_k(pipeline, X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 8}, "number of labels, 7; got 8"),
        ({"k": 0}, "number of labels, 7; got 0"),
        ({"k": 2.0}, "k must be an integer"),
        ({"tail_boost": 2}, "tail_boost must be .* <= 1; got 2"),
        ({"tail_boost": 1, "inverse_propensity": [1]}, "one value per label, 7"),
        ({"tail_boost": 1, "inverse_propensity": [np.nan] * 7}, "finite and positive"),
    ],
)
def test_bad_arguments(small, arguments, message):
    with pytest.raises(ValueError, match=message):
        predict_top_k(RobustHingeClassifier().fit(*small), small[0], **arguments)
