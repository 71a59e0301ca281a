import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, fbeta_score
from sklearn.model_selection import (
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sklmulti import SigmoidClassifier, metrics, predict_top_k
from sklmulti.metrics import f1_scorer, inverse_propensity, top_k_scorer

X, Y = make_multilabel_classification(120, n_classes=6, random_state=0)
TRAIN, TEST = np.arange(80), np.arange(80, 120)
WEIGHT = np.arange(120) % 3 + 0.5
NAMES = np.array(list("fedcba"))
METRICS = ["precision", "recall", "ndcg", "psprecision", "psndcg", "coverage"]
AVERAGES = ["micro", "macro", "weighted", "samples"]


def ours():
    return SigmoidClassifier(threshold=None)


@pytest.fixture(
    scope="module",
    params=[
        ours(),
        make_pipeline(StandardScaler(), ours()),
        GridSearchCV(make_pipeline(StandardScaler(), ours()), {}, cv=2),
        make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression())),
        RandomForestClassifier(5, random_state=0),
    ],
    ids=["ours", "pipeline", "search", "one_vs_rest", "forest"],
)
def model(request):
    return request.param.fit(X[TRAIN], Y[TRAIN])


@pytest.mark.parametrize("name", METRICS)
def test_top_k_scorer_equals_its_metric(model, name):
    options = {"inverse_propensity": np.arange(1, 7)} if name.startswith("ps") else {}
    scorer = pickle.loads(pickle.dumps(top_k_scorer(name, k=2, **options)))
    top, _ = predict_top_k(model, X, 2)
    expected = getattr(metrics, f"{name}_at_k")(Y, top, sample_weight=WEIGHT, **options)
    assert scorer(model, X, sparse.csr_matrix(Y), sample_weight=WEIGHT) == expected


@pytest.mark.parametrize("average", AVERAGES)
def test_f1_scorer_equals_scikit_learn(model, average):
    options = {"average": average, "sample_weight": WEIGHT, "zero_division": 0}
    expected = f1_score(Y, model.predict(X), **options)
    scorer = pickle.loads(pickle.dumps(f1_scorer(average)))
    for y in Y, sparse.csr_array(Y), pd.DataFrame(Y, columns=NAMES):
        assert_allclose(scorer(model, X, y, sample_weight=WEIGHT), expected)


@pytest.mark.parametrize("classifier", [ours(), LogisticRegression(max_iter=1000)])
@pytest.mark.parametrize("classes", [["b", "a"], [3, 100, 7]])
def test_classes_with_one_unseen_in_training(classifier, classes):
    y = np.array(classes)[Y.argmax(axis=1) % len(classes)]
    classifier.fit(X[TRAIN], y[TRAIN])
    y[-3:] = "0" if y.dtype.kind == "U" else 0
    predicted = classifier.predict(X)
    assert_allclose(top_k_scorer(k=1)(classifier, X, y), np.mean(predicted == y))
    for rows in TEST, TEST[:1]:
        for average in AVERAGES[:3]:
            expected = f1_score(y[rows], predicted[rows], average=average)
            assert_allclose(f1_scorer(average)(classifier, X[rows], y[rows]), expected)


@pytest.mark.parametrize(
    "scorer",
    [*(top_k_scorer(name, k=2) for name in METRICS), *map(f1_scorer, AVERAGES)],
    ids=repr,
)
def test_tag_unseen_in_training_scores_as_an_empty_column(scorer):
    matrix = Y.copy()
    matrix[TRAIN, 2] = 0
    scores = [
        scorer(ours().fit(X[TRAIN], y[:80]), X[TEST], y[80:])
        for y in (matrix, [{*NAMES[row == 1]} for row in matrix])
    ]
    assert_allclose(*scores)


def test_propensities_are_those_of_the_training_rows():
    model, scorer = ours().fit(X[TRAIN], Y[TRAIN]), top_k_scorer("psprecision", k=2)
    of_train, of_test = (
        top_k_scorer("psprecision", k=2, inverse_propensity=inverse_propensity(Y[rows]))
        for rows in (TRAIN, TEST)
    )
    arguments = model, X[TEST], Y[TEST]
    assert scorer(*arguments) == of_train(*arguments) != of_test(*arguments)


def test_other_classifiers_get_the_propensities_of_the_scored_rows():
    model, scorer = OneVsRestClassifier(LinearSVC()), top_k_scorer("psprecision", k=2)
    with pytest.warns(UserWarning, match="counts the scored rows"):
        result = cross_validate(model, X, Y, scoring=scorer, cv=[(TRAIN, TEST)])
    top = np.argsort(-model.fit(X[TRAIN], Y[TRAIN]).decision_function(X[TEST]))[:, :2]
    rarity = 1 + (np.log(40) - 1) * (2.5 / (Y[TEST].sum(axis=0) + 1.5)) ** 0.55
    gains = Y[TEST] * rarity
    expected = np.take_along_axis(gains, top, 1).sum() / np.sort(gains)[:, -2:].sum()
    assert_allclose(result["test_score"], expected)


@pytest.mark.filterwarnings("ignore:.*counts the scored rows")
def test_weights_of_the_scored_rows_count_in_their_propensities():
    y, weight = NAMES[Y.argmax(axis=1)], np.arange(120) % 3
    model, scorer = LinearSVC().fit(X[TRAIN], y[TRAIN]), top_k_scorer("psndcg", k=2)
    y[-2:] = "z"  # a class that the model never saw
    repeated = scorer(model, X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(scorer(model, X, y, sample_weight=weight), repeated)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_a_dict_of_scorers(routing):
    if not routing:  # only from 1.7 does a search then give its scorers the weights
        pytest.importorskip("sklearn", minversion="1.7")
    tags = [{*NAMES[row == 1]} for row in Y]
    scoring, model = {"top": top_k_scorer("psndcg", 2), "f1": f1_scorer()}, ours()
    with config_context(enable_metadata_routing=routing):
        if routing:
            model.set_fit_request(sample_weight=True)
            for scorer in scoring.values():
                scorer.set_score_request(sample_weight=True)
        search = GridSearchCV(
            model, {}, scoring=scoring, refit=False, cv=[(TRAIN, TEST)]
        )
        search.fit(X, tags, sample_weight=WEIGHT)
    model.fit(X[TRAIN], tags[:80], sample_weight=WEIGHT[TRAIN])
    for name, scorer in scoring.items():
        weighted = scorer(model, X[TEST], tags[80:], WEIGHT[TEST])
        assert weighted != scorer(model, X[TEST], tags[80:])
        assert search.cv_results_[f"mean_test_{name}"] == [weighted]


def test_routing_does_not_drop_weights_silently():
    with config_context(enable_metadata_routing=True):
        model = ours().set_fit_request(sample_weight=True)
        search = GridSearchCV(model, {}, scoring=f1_scorer(), cv=2)
        with pytest.raises(UnsetMetadataPassedError):
            search.fit(X, Y, sample_weight=WEIGHT)
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        f1_scorer().set_score_request(sample_weight=True)


def test_bad_input():
    forest = RandomForestClassifier(2).fit(X, Y)
    for call, message in [
        (lambda: top_k_scorer("f1"), "metric must be one of .* got 'f1'"),
        (lambda: top_k_scorer(k=0), "k must be .* got 0"),
        (lambda: top_k_scorer(inverse_propensity=[1]), "got 'precision'"),
        (lambda: f1_scorer(beta=-1), "beta must be .* got -1"),
        (lambda: f1_scorer(None), "average must be one of .* got None"),
        (lambda: top_k_scorer(k=7)(forest, X, Y), "6; got 7"),
        (lambda: f1_scorer()(forest, X, Y[1:]), "119 and 120"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotFittedError):
        f1_scorer()(ours(), X, Y)


@pytest.mark.parametrize("scorer", [top_k_scorer("recall", k=2), f1_scorer("macro")])
def test_tags_name_the_columns_of_a_classifier_fitted_on_an_indicator(scorer, small):
    X, Y = small
    model = OneVsRestClassifier(LogisticRegression(C=10)).fit(X, Y)
    X, Y = X[Y[:, 1] == 0], Y[Y[:, 1] == 0]  # so tags and columns do not line up
    tags = [set(np.flatnonzero(row)) for row in Y]
    assert scorer(model, X, tags) == scorer(model, X, Y) > 0
    with pytest.raises(ValueError, match="in the form that it was fitted on"):
        scorer(model, X, [set(map(str, row)) for row in tags])


@pytest.mark.parametrize("average", AVERAGES)
def test_beta_equals_scikit_learn(model, average):
    expected = fbeta_score(
        Y, model.predict(X), beta=2, average=average, zero_division=0
    )
    assert_allclose(f1_scorer(average, beta=2)(model, X, Y), expected)


def test_unknown_entries_are_left_out(model):
    known = np.random.default_rng(0).random(Y.shape) < [0.9, 0.7, 0.5, 0.3, 1, 0]
    partial, predicted = np.where(known, Y, np.nan), model.predict(X)
    micro = f1_score(Y[known], predicted[known])
    assert_allclose(f1_scorer("micro")(model, X, partial), micro)
    by_label = [f1_score(Y[k, j], predicted[k, j]) for j, k in enumerate(known.T[:5])]
    assert_allclose(f1_scorer("macro")(model, X, partial), np.mean(by_label))

    ranked, _ = predict_top_k(model, X, 6)
    hits = [
        y[top[k[top]][:2]].sum() for y, k, top in zip(Y, known, ranked, strict=True)
    ]
    scorer = top_k_scorer("precision", k=2)
    assert_allclose(scorer(model, X, sparse.csr_array(partial)), np.mean(hits) / 2)
    with pytest.raises(ValueError, match="Use top_k_scorer"):
        metrics.precision_at_k(partial, ranked)


def test_tuned_threshold_classifier():
    y, base = np.array(["ham", "spam"])[Y[:, 0]], LogisticRegression(max_iter=1000)
    ours, theirs = (
        TunedThresholdClassifierCV(base, scoring=scoring, thresholds=9, cv=2).fit(X, y)
        for scoring in (f1_scorer("macro"), "f1_macro")
    )
    assert ours.best_threshold_ == theirs.best_threshold_
    assert ours.best_score_ == theirs.best_score_
    with pytest.raises(AttributeError, match="scores a ranking"):
        TunedThresholdClassifierCV(base, scoring=top_k_scorer(k=1)).fit(X, y)
