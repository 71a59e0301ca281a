import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC, LinearSVC

from sklmulti import RobustHingeClassifier, SigmoidClassifier, predict_top_k
from sklmulti.metrics import top_k_scorer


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
        ({"exclude": [0, 1, 2]}, "labels that are not excluded, 4; got 5"),
        ({"exclude": [7]}, "exclude names the unknown label 7"),
        ({"exclude": "tag"}, "exclude must be a list of labels; got 'tag'"),
        ({"proba": "yes"}, "proba must be True or False"),
        ({"k": 2.0}, "k must be an integer"),
        ({"tail_boost": 2}, "tail_boost must be .* <= 1; got 2"),
        ({"tail_boost": 1, "inverse_propensity": [1]}, "one value per label, 7"),
        ({"tail_boost": 1, "inverse_propensity": [np.nan] * 7}, "finite and positive"),
    ],
)
def test_bad_arguments(small, arguments, message):
    with pytest.raises(ValueError, match=message):
        predict_top_k(RobustHingeClassifier().fit(*small), small[0], **arguments)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("tail_boost", [0, 1])
@pytest.mark.parametrize("exclude", [None, [], ["tag0", "tag4"], {"tag6"}], ids=str)
def test_probabilities_and_exclusion(small, small_batches, dense, tail_boost, exclude):
    X = small[0].toarray() if dense else small[0]
    tags = [{f"tag{j}" for j in np.flatnonzero(row)} for row in small[1]]
    model = RobustHingeClassifier().fit(X, tags)
    proba = model.predict_proba(X)
    keys = (
        proba * model.inverse_propensity_ if tail_boost else model.decision_function(X)
    )
    keys[:, np.isin(model.labels_, list(exclude or []))] = -np.inf
    for wanted, values in (False, keys), (True, proba):
        top, scores = predict_top_k(
            model, X, 5, proba=wanted, exclude=exclude, tail_boost=tail_boost
        )
        assert_array_equal(top, best(keys, 5))
        assert_allclose(scores, np.take_along_axis(values, top, axis=1))


def test_probabilities_are_in_the_units_of_the_thresholds(small):
    X, Y = small
    Y[:, 5:] = [0, 1]  # labels that never vary
    model = RobustHingeClassifier().fit(X, Y)
    top, proba = predict_top_k(model, X, 7, proba=True)
    assert_array_equal(proba, np.take_along_axis(model.predict_proba(X), top, axis=1))
    predicted = np.take_along_axis(model.predict(X), top, axis=1)
    assert_array_equal(proba > model.thresholds_[top], predicted)


@pytest.mark.parametrize("model", [RobustHingeClassifier(), LogisticRegression()])
def test_probabilities_of_classes_are_not_rescaled_by_exclusion(small, model):
    X, y = small[0], 10 * small[1][:, :2].sum(axis=1)
    model.fit(X, y)
    names, proba = predict_top_k(model, X, 2, names=True, proba=True, exclude=[0])
    assert set(names.ravel()) == {10, 20}
    assert_allclose(proba, -np.sort(-model.predict_proba(X)[:, 1:]))
    with pytest.raises(ValueError, match="needs predict_proba, and LinearSVC has none"):
        predict_top_k(LinearSVC().fit(X, y), X, 1, proba=True)


def test_margins_of_pairs_are_not_taken_for_those_of_classes():
    X, y = load_iris(return_X_y=True)
    pairs = SVC(kernel="linear", decision_function_shape="ovo")
    inner = make_pipeline(MaxAbsScaler(), pairs)
    for model in pairs, RFE(pairs), RFE(inner, importance_getter=lambda p: p[-1].coef_):
        with pytest.raises(ValueError, match="scores pairs of classes"):
            predict_top_k(model.fit(X, y), X, 1)
        with pytest.raises(ValueError, match="scores pairs of classes"):
            top_k_scorer(k=1)(model, X, y)
    # With two classes, a pair's margin is that of a class.
    for model in OneVsRestClassifier(pairs).fit(X, y), RFE(pairs).fit(X, y == 2):
        assert_array_equal(predict_top_k(model, X, 1)[0].ravel(), model.predict(X))


@pytest.mark.parametrize("estimator", [RobustHingeClassifier, SigmoidClassifier])
def test_a_model_that_was_cut_or_edited(small, estimator):
    X, Y = small
    model = estimator().fit(X, Y)
    model.coef_ = model.coef_[::-1].astype(np.float32)
    edited = X.toarray() @ model.coef_.T + model.intercept_
    assert_allclose(
        predict_top_k(model, X, 1)[1].ravel(), edited.max(axis=1), atol=1e-6
    )
    model.coef_, model.intercept_ = model.coef_[:3], model.intercept_[:3]
    with pytest.raises(ValueError, match="coef_ and intercept_ must have the shapes"):
        predict_top_k(model, X, 5)
