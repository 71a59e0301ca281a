"""A partly labelled target gives each label the model of its known rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from sklmulti import (
    OneVsAllClassifier,
    RobustHingeClassifier,
    RobustHingeClassifierCV,
    SigmoidClassifier,
)

MODELS = [
    RobustHingeClassifier(l2=0, tol=1e-9),
    RobustHingeClassifier(l2="auto", pos_weight="propensity", tol=1e-9),
    RobustHingeClassifier(1, l2=1, loss="hinge", pos_weight="balanced", tol=1e-9),
    RobustHingeClassifierCV([0.5], tol=1e-9),
    SigmoidClassifier(tol=1e-12),
    OneVsAllClassifier(LogisticRegression(class_weight="balanced", tol=1e-8)),
    OneVsAllClassifier(LinearSVC(tol=1e-6)),
    OneVsAllClassifier(LinearSVC(penalty="l1", tol=1e-9)),
    OneVsAllClassifier(MultinomialNB()),
]


def make_data(n_rows, n_columns, density):
    """Labels 0 and 1 are partly known, 3 has no known positive, and 4 no negative."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)
    scores = X[:, :5] + X[:, 5:10] + rng.normal(0, 0.3, (n_rows, 5))
    Y = (scores > np.quantile(scores, 0.8)).astype(float)
    Y[rng.random(n_rows) < 0.7, 0] = Y[X[:, 11] > 0.5, 1] = np.nan
    Y[Y[:, 3] == 1, 3] = Y[Y[:, 4] == 0, 4] = np.nan
    return (sparse.csr_array(X) if density < 1 else X), Y


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(
    "shape", [(1200, 30, 0.2), (200, 12, 1), (4200, 32, 1)], ids=str
)
def test_each_label_is_fitted_on_its_known_rows(model, shape):
    X, Y = make_data(*shape)
    model = clone(model).set_params(threshold=None)
    whole = clone(model).set_params(unknown="ignore").fit(X, Y)
    linear = hasattr(whole, "decision_function")
    output = "decision_function" if linear else "predict_proba"
    for label in range(3):
        known = np.flatnonzero(~np.isnan(Y[:, label]))
        alone = model.fit(X[known], Y[known][:, [label, label]])
        assert_allclose(
            getattr(whole, output)(X)[:, label],
            getattr(alone, output)(X)[:, 0],
            atol=5e-4,
        )
    assert (whole.predict(X)[:, 3:] == [0, 1]).all()


@pytest.mark.parametrize(
    "Model", [RobustHingeClassifier, RobustHingeClassifierCV, SigmoidClassifier]
)
def test_defaults_predict_a_partly_known_label_at_its_true_rate(Model):
    X, Y = make_data(1200, 30, 0.2)
    Y = np.column_stack([Y, np.full(1200, np.nan)])
    with pytest.raises(ValueError, match='unknown="ignore"'):
        Model().fit(X, Y)
    model = Model(unknown="ignore").fit(X, sparse.csr_array(Y))
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(0.2, abs=0.04)
    assert model.predict(X)[:, [5]].nnz == 0


def test_the_default_base_takes_its_penalty_from_the_known_rows():
    X, Y = make_data(1200, 30, 0.2)
    known = np.flatnonzero(~np.isnan(Y[:, 1]))
    whole = OneVsAllClassifier(unknown="ignore").fit(X, Y).estimators_[1]
    (alone,) = OneVsAllClassifier().fit(X[known], Y[known, 1]).estimators_
    assert whole.get_params() == pytest.approx(alone.get_params())
