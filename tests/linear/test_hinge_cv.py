import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.metrics import average_precision_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold

from sklmulti import RobustHingeClassifier, RobustHingeClassifierCV
from sklmulti.metrics import f1_scorer, top_k_scorer


@pytest.mark.parametrize(
    ("scoring", "equivalent"),
    [
        (top_k_scorer("ndcg", k=5), top_k_scorer("ndcg", k=5)),
        ("f1_micro", "f1_micro"),
        (f1_scorer("samples"), f1_scorer("samples")),
    ],
)
def test_equals_a_grid_search(small, scoring, equivalent):
    alphas, shared = [8, 2, 0.5, 0.1], {"l2": 0.1, "tol": 1e-11, "threshold": 0.4}
    search = GridSearchCV(
        RobustHingeClassifier(**shared),
        {"alpha": alphas},
        scoring=equivalent,
        cv=KFold(3),
    ).fit(*small)
    model = RobustHingeClassifierCV(
        alphas[::-1], scoring=scoring, cv=KFold(3), **shared
    )
    model.fit(*small)
    assert_array_equal(model.alphas_, alphas)
    assert_allclose(
        model.cv_scores_.mean(axis=1), search.cv_results_["mean_test_score"]
    )
    assert model.alpha_ == search.best_params_["alpha"]
    assert (model.coef_ != search.best_estimator_.coef_).nnz == 0


@pytest.mark.parametrize("binary", [False, True])
def test_the_default_score_is_the_mean_average_precision(small, binary):
    X, Y = small
    y, halves = Y[:, 2] if binary else Y[:, :5], [np.arange(60), np.arange(60, 120)]
    model = RobustHingeClassifierCV([1.0], cv=[halves]).fit(X, y)
    fold = RobustHingeClassifier(1.0, threshold=None).fit(X[:60], y[:60])
    true = np.eye(2)[y[60:]] if binary else y[60:]
    expected = average_precision_score(true, fold.predict_proba(X[60:]))
    assert model.cv_scores_[0, 0] == pytest.approx(expected, abs=0.01)


def test_rare_positives_do_not_choose_the_empty_model():
    """No model predicts them at 0.5 here, so that accuracy would tie."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 5))
    y = X[:, 0] + 1.5 * rng.normal(size=2000) > 3.7
    assert RobustHingeClassifierCV().fit(X, y).coef_[0, 0] > 0
    assert RobustHingeClassifierCV(scoring="accuracy").fit(X, y).coef_.nnz > 0


@pytest.mark.filterwarnings("ignore:.* has no non-zero weight")
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_the_grid_starts_where_every_weight_is_zero(small, loss, fit_intercept):
    shared = {"loss": loss, "fit_intercept": fit_intercept, "pos_weight": 2}
    model = RobustHingeClassifierCV(4, **shared).fit(*small)
    largest = model.alphas_[0]
    assert model.alphas_[-1] <= largest / 100 * (1 + 1e-9)
    assert (np.diff(model.cv_nonzeros_.sum(axis=1)) > 0).all()
    at, below = (
        RobustHingeClassifier(factor * largest, tol=1e-6, **shared).fit(*small)
        for factor in (1, 0.8)
    )
    assert at.coef_.nnz == 0 < below.coef_.nnz


def test_thresholds_are_those_of_the_chosen_alpha(small):
    model = RobustHingeClassifierCV([5, 1, 0.2], threshold="auto", tol=1e-10).fit(
        *small
    )
    plain = RobustHingeClassifier(model.alpha_, threshold="auto", tol=1e-10).fit(*small)
    assert_allclose(model.thresholds_, plain.thresholds_)


def test_ties_go_to_the_sparser_model(small):
    model = RobustHingeClassifierCV([1, 3, 2], scoring=lambda *_: 0.5).fit(*small)
    assert model.alpha_ == 3


def test_a_scorer_that_gives_nan_is_an_error(small):
    with pytest.raises(ValueError, match="no finite mean score"):
        RobustHingeClassifierCV(2, scoring=lambda *_: np.nan).fit(*small)


def test_a_scorer_that_declines_weights_gets_none():
    X, y = load_iris(return_X_y=True)
    seen = []

    def accuracy(y_true, y_pred, sample_weight=None):
        seen.append(sample_weight is not None)
        return np.mean(y_true == y_pred)

    for wanted in False, True:
        with config_context(enable_metadata_routing=True):
            scorer = make_scorer(accuracy).set_score_request(sample_weight=wanted)
            RobustHingeClassifierCV([1.0], scoring=scorer).fit(X, y, y + 1.0)
    assert seen == [False] * 3 + [True] * 3


def test_constant_columns_do_not_tie_the_grid_to_a_unit():
    X, y = load_iris(return_X_y=True)
    X = np.column_stack([X, np.ones((150, 5))])
    plain, scaled = (RobustHingeClassifierCV(3).fit(X * s, y) for s in (1, 1e-3))
    np.testing.assert_allclose(scaled.alphas_, 1e-3 * plain.alphas_)
