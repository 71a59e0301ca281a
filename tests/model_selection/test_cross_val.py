import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    cross_val_predict,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import LinearSVC

from sklmulti import SigmoidClassifier
from sklmulti.model_selection import cross_val_proba

GROUPS = np.arange(120) % 12


def by_hand(model, X, Y, splits, groups=None):
    proba = np.empty(Y.shape)
    for train, test in splits:
        given = {} if groups is None else {"groups": groups[train]}
        proba[test] = (
            clone(model).fit(X[train], Y[train], **given).predict_proba(X[test])
        )
    return proba


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
def test_equals_cross_val_predict(small):
    X, Y = small
    y = np.array(["b", "c"])[Y[:, 0]]
    y[:2] = "a"  # the first fold never sees it
    for model, target in (
        (OneVsRestClassifier(LogisticRegression()), Y),
        (LogisticRegression(), y),
    ):
        expected = cross_val_predict(
            model, X, target, cv=KFold(3), method="predict_proba"
        )
        assert_allclose(cross_val_proba(model, X, target, KFold(3)), expected)


def test_every_form_of_target_with_a_label_that_a_fold_lacks(small, small_batches):
    X, Y = small
    Y[:, 3] = np.arange(120) < 2
    model = SigmoidClassifier(threshold=None)
    expected = by_hand(model, X, Y, KFold(3).split(X))
    tags = [{f"tag{j}" for j in np.flatnonzero(row)} for row in Y]
    index = np.arange(120)[::-1]
    forms = (
        sparse.coo_array(Y),
        pd.DataFrame(Y, index),
        Y.tolist(),
        pd.Series(tags, index),
    )
    for y in tags, *forms:
        assert_allclose(cross_val_proba(model, X, y, KFold(3)), expected, atol=1e-4)


def test_integer_tags_stay_tags_in_every_fold():
    X, tags = np.eye(3)[[0, 0, 0, 1, 1, 2]], [[3, 5]] * 3 + [[5, 7]] * 2 + [[7]]
    proba = cross_val_proba(SigmoidClassifier(threshold=None), X, tags, KFold(6))
    assert (proba[0] > 0.5).tolist() == [True, True, False]


def test_unknown_entries_reach_the_estimator(small):
    X, Y = small
    Y = np.where(np.random.default_rng(0).random(Y.shape) < 0.3, np.nan, Y)
    model = SigmoidClassifier(threshold=None, unknown="ignore")
    expected = by_hand(model, X, Y, KFold(3).split(X))
    assert_allclose(cross_val_proba(model, X, sparse.csr_array(Y), KFold(3)), expected)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_inner_folds(small, routing):
    X, Y = small
    model, cv = SigmoidClassifier(cv=GroupKFold(2)), GroupKFold(3)
    expected = by_hand(model, X, Y, cv.split(X, Y, GROUPS), GROUPS)
    search = GridSearchCV(LogisticRegression(), {}, cv=GroupKFold(2))
    with config_context(enable_metadata_routing=routing):
        for wrapped in model, make_pipeline("passthrough", make_pipeline(model)):
            assert_array_equal(cross_val_proba(wrapped, X, Y, cv, GROUPS), expected)
        for other in search, make_pipeline(MaxAbsScaler(), LogisticRegression()):
            assert_allclose(
                cross_val_proba(other, X, Y[:, 0], 3, GROUPS).sum(axis=1), 1
            )


def test_bad_input(small):
    X, Y = small
    model = LogisticRegression()
    for arguments, message in [
        ((LinearSVC(), X, Y), "must have predict_proba; got LinearSVC"),
        ((model, X, Y[1:]), "120 and 119"),
        ((model, X, Y, 1), "cv must be an integer >= 2"),
        ((model, X, Y, ShuffleSplit()), "test each row exactly once"),
        ((model, X, np.arange(120) > 100, KFold(3)), "2 classes.*fold 3 of 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            cross_val_proba(*arguments)
