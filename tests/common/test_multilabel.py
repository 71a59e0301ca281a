"""Targets and the decision rule, on every multilabel estimator."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import (
    accuracy_score,
    average_precision_score,
    f1_score,
    get_scorer,
    roc_auc_score,
)
from sklearn.model_selection import GroupKFold, PredefinedSplit

from sklmulti import predict_top_k
from sklmulti.model_selection import tune_thresholds

NAMES = list("abcdefg")


def test_predictions_come_in_the_form_of_the_target(tagger, small):
    X, Y = small
    expected = clone(tagger).fit(X, Y).predict(X)
    accuracy = accuracy_score(Y, expected)
    assert expected.any()

    for y, dtype in (
        (Y.astype(bool), bool),
        (Y.astype(np.float32), np.float32),
        (pd.DataFrame(Y, columns=NAMES).astype("Int8"), np.int8),
        (sparse.coo_matrix(Y.astype(np.uint8)), np.uint8),
    ):
        predicted = tagger.fit(X, y).predict(X)
        assert predicted.dtype == dtype
        if sparse.issparse(y):
            assert isinstance(predicted, sparse.csr_matrix)
            predicted = predicted.toarray()
        assert_array_equal(predicted, expected)
        assert tagger.score(X, y) == accuracy
        assert list(tagger.labels_) == list(getattr(y, "columns", range(7)))

    tags = [[NAMES[j] for j in np.flatnonzero(row)] * 2 for row in Y]
    predicted = tagger.fit(X, tags).predict(X)
    assert predicted == [tuple(np.array(NAMES)[row == 1]) for row in expected]
    assert tagger.score(X, tags) == accuracy


def test_narrow_dtypes_do_not_permute_many_labels(tagger):
    X = np.eye(10).repeat(4, axis=0) * 5
    Y = (np.arange(300) % 10 == np.arange(40)[:, None] // 4).astype(np.int8)
    assert_array_equal(tagger.set_params(threshold=0.5).fit(X, Y).predict(X), Y)


@pytest.mark.parametrize("classes", [["b", "a", "c"], [3, 7, 100]])
def test_classes_come_back(estimator, classes):
    X, y = np.eye(3).repeat(6, axis=0) * 5, np.repeat(classes, 6)
    assert_array_equal(estimator.fit(X, y).predict(X), y)


@pytest.mark.parametrize("threshold", [None, 0.0, 1.0, "auto"])
def test_labels_that_never_vary(tagger, small, threshold, recwarn):
    X, Y = small
    Y = np.column_stack([np.zeros(120, int), Y[:, :3], np.ones(120, int)])
    tagger.set_params(threshold=threshold, min_labels=2).fit(X, Y)
    X = sparse.vstack([X, -1000 * X, 1000 * X])
    predicted, proba = tagger.predict(X), tagger.predict_proba(X)
    assert not predicted[:, 0].any()
    assert (predicted[:, -1] == (threshold != 1)).all()  # 1 turns any label off
    assert ((proba > 0) & (proba < 1)).all()
    for boost in (0, 1):
        assert (predict_top_k(tagger, X, 5, tail_boost=boost)[0][:, -1] == 0).all()
    assert not tagger.set_params(min_labels=5).predict(X)[:, 0].any()
    assert not recwarn.list


def test_no_label_varies(tagger, small):
    X, _ = small
    Y = np.tile([0, 1, 0], (120, 1))
    assert_array_equal(tagger.fit(X, Y).predict(X), Y)


def test_an_empty_label_changes_no_other(tagger, small):
    X, Y = small
    tagger.set_params(threshold="auto")
    without = clone(tagger).fit(X, Y)
    tagger.fit(X, np.column_stack([np.zeros(120, int), Y]))
    assert_allclose(tagger.predict_proba(X)[:, 1:], without.predict_proba(X), atol=1e-6)
    assert_array_equal(tagger.predict(X)[:, 1:], without.predict(X))


@pytest.mark.slow
@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(order=st.permutations(range(7)))
def test_permuting_labels_permutes_the_output(tagger, small, order):
    X, Y = small
    tagger.set_params(threshold="auto")
    first, second = clone(tagger).fit(X, Y), clone(tagger).fit(X, Y[:, order])
    assert_allclose(
        second.predict_proba(X), first.predict_proba(X)[:, order], atol=1e-6
    )
    assert_allclose(second.thresholds_, first.thresholds_[order])


@pytest.mark.parametrize("threshold", [0.3, np.linspace(0.01, 0.9, 7), "f1_samples"])
@pytest.mark.parametrize("min_labels", [0, 2])
def test_predict_is_the_thresholds_plus_the_fill(tagger, small, threshold, min_labels):
    X, Y = small
    tagger.set_params(threshold=threshold, min_labels=min_labels).fit(X, Y)
    expected = tagger.predict_proba(X) > tagger.thresholds_
    for row, best in zip(expected, predict_top_k(tagger, X, 7)[0], strict=True):
        for label in best:
            row[label] |= row.sum() < min_labels
    assert_array_equal(tagger.predict(X), expected)


def test_thresholds_come_from_rows_the_model_did_not_see(single_tagger, small):
    X, Y = small
    held_out = np.arange(120) % 3 == 0
    single_tagger.set_params(calibrate=False)
    if "alphas" in single_tagger.get_params():
        single_tagger.set_params(alphas=[0.5])
    if single_tagger.get_params().get("l2", 0) is None:  # a search sees other rows
        single_tagger.set_params(l2=0)
    model = (
        clone(single_tagger).set_params(threshold=None).fit(X[~held_out], Y[~held_out])
    )
    expected = tune_thresholds(
        Y[held_out], model.predict_proba(X[held_out]), "f1_macro"
    )
    single_tagger.set_params(
        threshold="f1_macro", cv=PredefinedSplit(held_out - 1)
    ).fit(X, Y)
    assert_allclose(single_tagger.thresholds_, expected)
    seen = tune_thresholds(
        Y[held_out], single_tagger.predict_proba(X[held_out]), "f1_macro"
    )
    assert not np.allclose(single_tagger.thresholds_, seen)


def test_two_labels_one_of_them_on_one_row(tagger, small):
    X, Y = small
    Y = np.column_stack([Y[:, 0], np.arange(120) == 5])
    tagger.set_params(threshold="auto").fit(X, Y)
    scores = getattr(tagger, "decision_function", tagger.predict_proba)(X)
    for name, expected in (
        ("f1_micro", f1_score(Y, tagger.predict(X), average="micro")),
        ("average_precision", average_precision_score(Y, scores)),
        ("roc_auc", roc_auc_score(Y, scores)),
    ):
        assert get_scorer(name)(tagger, X, Y) == expected > 0


def test_thresholds_of_1d_targets(tagger, small):
    X, Y = small
    y = np.array(["no", "yes"])[Y[:, 0]]
    for threshold in (0.2, "f1_macro"):
        tagger.set_params(threshold=threshold).fit(X, y)
        second = tagger.predict_proba(X)[:, 1] > tagger.thresholds_
        assert_array_equal(tagger.predict(X) == "yes", second)
        with pytest.raises(ValueError, match=r"threshold must be None or 'auto'"):
            tagger.fit(X, np.arange(120) % 3)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"threshold": [0.5, 0.5]}, "threshold must hold one value per label, 7"),
        ({"threshold": 1.5}, "threshold must be .*; got 1.5"),
        ({"min_labels": 8}, "min_labels must be at most 7"),
        ({"threshold": "auto", "cv": 500}, "cv=500 needs as many rows"),
        ({"threshold": "auto", "cv": GroupKFold(2)}, "groups.*Pass groups"),
        ({"threshold": "auto", "cv": []}, "cv must give a split"),
        (
            {"threshold": "auto", "cv": [([0, 1], [500])]},
            "cv must select among the 120",
        ),
    ],
)
def test_decision_parameters_must_suit_the_data(tagger, small, params, message):
    with pytest.raises(ValueError, match=message):
        tagger.set_params(**params).fit(*small)
