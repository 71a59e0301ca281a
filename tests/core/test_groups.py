"""Groups given to `fit` reach the folds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneGroupOut
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklmulti import OneVsAllClassifier
from sklmulti.model_selection import (
    MultilabelStratifiedGroupKFold,
    MultilabelStratifiedKFold,
    PrecisionAtLeast,
    cross_val_proba,
)

GROUPS = np.arange(600) // 20


def assert_whole_groups(fits, n_fits):
    assert len(fits) == n_fits
    assert len(fits[0].groups) < len(fits[-1].groups)
    for data in fits:
        assert set(np.unique(data.groups, return_counts=True)[1]) == {20}


@pytest.mark.parametrize(
    "cv",
    [3, GroupKFold(3), MultilabelStratifiedGroupKFold(3), list(KFold(3).split(GROUPS))],
    ids=["int", "GroupKFold", "ours", "list"],
)
@pytest.mark.parametrize("form", [list, pd.Series, lambda g: g.astype(str)])
def test_no_fold_splits_a_group(echo, drawn, cv, form):
    echo(cv=cv).fit(*drawn, groups=form(GROUPS))
    assert_whole_groups(echo.trained_on, 4)


def test_an_int_means_stratified_group_folds(echo, drawn):
    X, Y = drawn
    echo(cv=4).fit(X, Y, groups=GROUPS)
    cv = MultilabelStratifiedGroupKFold(4, shuffle=True, random_state=0)
    for data, (train, _) in zip(
        echo.trained_on[:4], cv.split(X, Y, GROUPS), strict=True
    ):
        assert_array_equal(data.X, X[train])


def test_groups_that_weigh_nothing_are_left_out(echo, drawn):
    echo().fit(*drawn, sample_weight=GROUPS < 2, groups=GROUPS)
    assert_whole_groups(echo.trained_on, 3)  # two groups give two folds


def test_groups_are_routed(echo, drawn):
    pipeline = Pipeline([("first", FunctionTransformer()), ("last", echo())])
    pipeline.fit(*drawn, last__groups=GROUPS)
    assert_whole_groups(echo.trained_on, 4)
    echo.trained_on.clear()
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, {}, cv=GroupKFold(2), refit=False)
        search.fit(*drawn, groups=GROUPS)
        assert_whole_groups(echo.trained_on, 8)
        pipeline[-1].set_fit_request(groups=False)
        search.fit(*drawn, groups=GROUPS)
    assert echo.trained_on[-1].groups is None


def test_copies_of_a_row_do_not_fool_a_goal():
    rng = np.random.default_rng(0)
    X, Y = rng.random((200, 3)), rng.random((200, 2)) < 0.2  # nothing to be learnt
    copies, new = np.arange(200).repeat(4), rng.random((100, 3))
    near = X[copies] + 1e-6 * rng.random((800, 3))
    model = OneVsAllClassifier(KNeighborsClassifier(1), threshold=PrecisionAtLeast(0.8))
    assert model.fit(near, Y[copies]).predict(new).any()
    # Equal rows need no groups, and are found even in different ones.
    for rows, groups in (
        (near, copies),
        (X[copies], None),
        (X[copies], np.arange(800) // 3),
    ):
        with pytest.warns(UserWarning, match="leaves a recall of only 0.0%"):
            model.fit(rows, Y[copies], groups=groups)
        assert not model.predict(new).any()


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        (KFold(3, shuffle=True), GROUPS, "cv ignores groups: .* the group 0 in both"),
        (MultilabelStratifiedKFold(), GROUPS, "cv ignores groups"),
        ([(range(30), range(30, 600))], GROUPS, "the group 1 in both"),
        (LeaveOneGroupOut(), None, "Pass groups"),
        (MultilabelStratifiedGroupKFold(), None, "Pass groups"),
        (31, GROUPS, "cv=31 needs as many groups; got 30"),
        (3, np.zeros(600), "cv=3 needs as many groups; got 1"),
        (3, GROUPS[1:], r"shape \(600,\), one group per row; got shape \(599,\)"),
    ],
)
def test_groups_are_never_lost_in_silence(echo, drawn, cv, groups, message):
    with pytest.raises(ValueError, match=message):
        echo(cv=cv).fit(*drawn, groups=groups)


def test_an_error_names_its_fold_and_keeps_its_class(echo, drawn, monkeypatch):
    def fail_on_the_second_call(self, data, context):
        self.trained_on.append(data)
        if len(self.trained_on) == 2:
            raise ArithmeticError("No solution.")

    monkeypatch.setattr(echo, "_fit_model", fail_on_the_second_call)
    with pytest.raises(ArithmeticError, match=r"No solution.*fold 2 of 3"):
        echo().fit(*drawn)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.DataFrame])
def test_equal_texts_share_a_fold(form):
    rng = np.random.default_rng(0)
    texts, y = [f"text{i // 3}" for i in range(300)], (rng.random(100) < 0.5).repeat(3)
    flat = FunctionTransformer(lambda X: np.ravel(X).tolist())
    base = make_pipeline(flat, CountVectorizer(), MultinomialNB())
    model = OneVsAllClassifier(base, calibrate=True).fit(form(texts), y)
    assert model.predict_proba(form(texts)).max() < 0.9  # copies would make it 0.997
    assert np.mean(cross_val_proba(base, form(texts), y).argmax(axis=1) == y) < 0.7


@pytest.mark.parametrize(
    ("rate", "cv", "n_fits"), [(0.5, 3, 2), (0.01, 3, 4), (0.5, KFold(3), 4)]
)
def test_folds_stop_once_enough_is_held_out(echo, rate, cv, n_fits):
    rng = np.random.default_rng(0)
    X = rng.random((21_000, 3))
    echo(cv=cv).fit(X, rng.random(X.shape) < rate)
    assert len(echo.trained_on) == n_fits
