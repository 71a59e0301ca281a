"""The three reductions, over all kinds of base estimator."""

import re
import sys
import warnings

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from sklmulti import (
    LabelPowersetClassifier,
    OneVsAllClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
)

# Worker processes cannot import this module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

X, y = make_classification(90, 8, n_informative=5, n_classes=4, random_state=0)
Y = np.column_stack([y < 2, y % 2, y == 3])
WEIGHT = np.random.default_rng(0).integers(0, 3, len(y))

each_reduction = pytest.mark.parametrize(
    "Reduction", [OneVsAllClassifier, OneVsOneClassifier, LabelPowersetClassifier]
)
each_multilabel = pytest.mark.parametrize(
    "Reduction", [OneVsAllClassifier, LabelPowersetClassifier]
)


class PredictOnly(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        warnings.warn("a remark", UserWarning, stacklevel=1)
        self.tree_ = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, y)
        return self

    def predict(self, X):
        return self.tree_.predict(X)


@each_reduction
@pytest.mark.filterwarnings("ignore:a remark")
@pytest.mark.parametrize("target", [y, y > 1], ids=["4", "2"])
@pytest.mark.parametrize(
    "base",
    [
        None,
        PredictOnly(),
        SVC(),
        KNeighborsClassifier(4),
        AdaBoostClassifier(n_estimators=3, random_state=0),
        SGDClassifier("modified_huber", random_state=0),
        GridSearchCV(LinearSVC(), {"C": [0.1, 1]}, cv=2),
        RobustHingeClassifier(),
        SigmoidClassifier(),
        OneVsOneClassifier(GaussianNB()),
    ],
    ids=lambda base: type(base).__name__,
)
def test_predict_is_the_arg_max(Reduction, base, target):
    model = Reduction(base).fit(X, target)
    assert model.score(X, target) > 0.4
    rows = np.vstack([X, 100 * X])
    predicted, proba = model.predict(rows), model.predict_proba(rows)
    assert ((proba > 0) & (proba < 1)).all()
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(proba.argmax(axis=1), predicted)
    if hasattr(model, "decision_function"):
        scores = model.decision_function(rows)
        assert_array_equal(
            scores > 0 if scores.ndim == 1 else scores.argmax(1), predicted
        )


@each_reduction
@pytest.mark.parametrize("base", [None, GaussianNB()], ids=repr)
@pytest.mark.parametrize("target", [y, y % 2], ids=["4", "2"])
def test_one_class_left_by_the_weights(Reduction, base, target):
    model = Reduction(base).fit(X, target, sample_weight=target == 1)
    assert (model.predict(X) == 1).all()
    assert_allclose(model.predict_proba(X)[:, 1], 1)


@each_reduction
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("search", [False, True])
def test_weights_in_a_pipeline_repeat_rows(Reduction, routing, search):
    with config_context(enable_metadata_routing=routing):
        steps = (
            StandardScaler(),
            LogisticRegression(solver="newton-cholesky", tol=1e-10),
        )
        if routing:
            for step in steps:
                step.set_fit_request(sample_weight=True)
        base = make_pipeline(*steps)
        repeated = Reduction(base).fit(X.repeat(WEIGHT, 0), y.repeat(WEIGHT))
        if search:
            base = GridSearchCV(base, {}, cv=2, scoring=lambda model, X, y: 0.0)
        weighted = Reduction(base, n_jobs=2).fit(X, y, sample_weight=WEIGHT)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-8)


@each_reduction
@pytest.mark.parametrize(
    "base",
    [
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        GridSearchCV(KNeighborsClassifier(), {}),
    ],
    ids=lambda base: type(base).__name__,
)
def test_weights_that_the_base_cannot_take(Reduction, base):
    with pytest.raises(ValueError, match=r"(?s)sample_weight was given.*KNeighbors"):
        Reduction(base).fit(X, y, sample_weight=WEIGHT)


TEXTS = [f"{['rye', 'ale', 'tea', 'jam'][c]} recipe {i}" for i, c in enumerate(y)]
FRAME = pd.DataFrame({"word": [text[:3] for text in TEXTS], "noise": X[:, 0]})
FRAME.index = FRAME.index[::-1]
WORDS = make_pipeline(CountVectorizer(), MultinomialNB())
COLUMNS = make_pipeline(
    make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["word"])),
    LogisticRegression(),
)
RAW = [
    pytest.param(WORDS, TEXTS, id="list"),
    pytest.param(WORDS, pd.Series(TEXTS, index=FRAME.index), id="Series"),
    pytest.param(COLUMNS, FRAME, id="DataFrame"),
    pytest.param(
        make_pipeline(
            SimpleImputer(strategy="constant", keep_empty_features=True),
            DecisionTreeClassifier(),
        ),
        np.where(Y, np.nan, 1.0),
        id="NaN",
    ),
]


@each_reduction
@pytest.mark.parametrize(("base", "rows"), RAW)
def test_the_base_gets_x_as_it_was_given(Reduction, base, rows):
    model = Reduction().fit(X, y).set_params(estimator=base).fit(rows, y)
    assert_array_equal(model.predict(rows), y)
    n_columns = rows.shape[1] if np.ndim(rows) == 2 else None
    assert getattr(model, "n_features_in_", None) == n_columns
    assert hasattr(model, "feature_names_in_") == (rows is FRAME)


@each_multilabel
@pytest.mark.parametrize(("base", "rows"), RAW)
def test_thresholds_are_tuned_on_raw_rows(Reduction, base, rows):
    model = Reduction(base, threshold="f1_micro", min_labels=1)
    model.fit(rows, Y, sample_weight=WEIGHT)
    assert_array_equal(model.predict(rows)[y != 2], Y[y != 2])


@each_reduction
def test_bad_input(Reduction):
    for base in (LogisticRegression, Ridge(), "svm"):
        with pytest.raises(ValueError, match="estimator must be None, or an instance"):
            Reduction(base).fit(X, y)
    with pytest.raises(ValueError, match="not precomputed kernels"):
        Reduction(SVC(kernel="precomputed")).fit(X @ X.T, y)
    with pytest.raises(ValueError, match="list of rows; got str"):
        Reduction(WORDS).fit(TEXTS, y).predict("rye recipe")
    corrupt = sparse.csr_array(X)
    corrupt.indices[3] = 99
    with pytest.raises(ValueError, match="index 99"):
        Reduction(SVC()).fit(corrupt, y)


@each_reduction
def test_tags_follow_the_base(Reduction):
    def tags(base):
        return get_tags(Reduction(base)).input_tags

    assert tags(None).sparse == get_tags(LogisticRegression()).input_tags.sparse
    assert not tags(GaussianNB()).sparse
    assert not tags(None).allow_nan
    assert tags(DecisionTreeClassifier()).allow_nan
    assert tags(MultinomialNB()).positive_only


@each_reduction
def test_a_search_over_the_default_estimator(Reduction):
    model = Reduction()
    search = GridSearchCV(
        model, {"estimator__C": [1e-9, 2]}, cv=2, scoring="neg_log_loss"
    )
    assert len(set(search.fit(X, y).cv_results_["mean_test_score"])) == 2
    assert search.best_params_ == {"estimator__C": search.best_estimator_.estimator.C}
    assert model.estimator is None


@each_reduction
@pytest.mark.filterwarnings("error::UserWarning")
def test_unscaled_columns_converge(Reduction):
    X, y = load_breast_cancer(return_X_y=True)
    large = np.random.default_rng(0).uniform(0.9e6, 1.1e6, len(y))
    for rows in (X, X.astype(np.float32), np.column_stack([X, large])):
        centred = rows - rows.mean(axis=0, dtype=np.float64)
        best = LogisticRegression(C=10, solver="newton-cholesky", tol=1e-8)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            best.fit(centred, y)
        assert log_loss(
            y, Reduction().set_params(estimator__C=10).fit(rows, y).predict_proba(rows)
        ) == pytest.approx(log_loss(y, best.predict_proba(centred)), rel=0.01)


@each_reduction
def test_a_huge_column_does_no_harm(Reduction):
    model = Reduction(calibrate=False).set_params(estimator__C=1)
    huge, large = (X * [scale, *[1] * 7] for scale in (1e20, 1e4))
    expected = model.fit(large, y).predict_proba(large)
    assert_allclose(model.fit(huge, y).predict_proba(huge), expected, atol=1e-3)


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky"])
@pytest.mark.parametrize(
    ("model", "target", "count"),
    [
        (OneVsAllClassifier(threshold="auto"), Y, "3 of 3"),
        (OneVsOneClassifier(), y, "6 of 6"),
        (LabelPowersetClassifier(threshold="auto"), Y, "1 of 1"),
    ],
)
def test_one_warning_in_all(model, target, count, backend):
    def fit(base, **expected):
        model.set_params(estimator=base)
        with parallel_config(backend, n_jobs=2), pytest.warns(**expected) as caught:
            model.fit(X, target)
        assert len(caught) == 1

    fit(SGDClassifier(max_iter=1), expected_warning=ConvergenceWarning, match=count)
    fit(PredictOnly(), expected_warning=UserWarning, match="a remark")


@each_reduction
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_same_bits_for_any_n_jobs(Reduction, backend, monkeypatch):
    monkeypatch.setattr(Reduction, "_batch_rows", lambda self: 20)
    base = LinearSVC(dual=True, C=0.01, random_state=0)
    rows, target = np.tile(X, (20, 1)), np.tile(y, 20)
    expected = Reduction(base).fit(rows, target).predict_proba(X)
    with parallel_config(backend):
        model = Reduction(base, n_jobs=2).fit(rows, target)
    assert_array_equal(model.predict_proba(X), expected)


@each_reduction
def test_verbose_shows_a_bar(Reduction, capsys):
    Reduction().fit(X, y)
    assert capsys.readouterr().err == ""
    Reduction(verbose=1).fit(X, y)
    assert re.search("100%|[1-9]step", capsys.readouterr().err)
