"""The default models, the choice of candidates, and the ranker, each on its own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, logit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from sklmulti import RerankingClassifier
from sklmulti._reranking import models, ranker
from sklmulti._reranking.first_stage import FirstStage, Pairs
from sklmulti._reranking.views import Span, View


def test_large_data_gets_a_quicker_hinge_in_the_units_of_x(small, monkeypatch):
    X, Y = small
    usual = RerankingClassifier().fit(X, Y).named_estimators_["hinge"]
    monkeypatch.setattr(models, "QUICK_HINGE_WORK", 0)
    quick, scaled = (
        RerankingClassifier().fit(factor * X, Y).named_estimators_["hinge"]
        for factor in (1, 8)
    )
    assert 0 < quick.coef_.nnz < usual.coef_.nnz
    assert_allclose(8 * scaled.coef_.toarray(), quick.coef_.toarray(), atol=1e-6)


@pytest.mark.parametrize(
    ("limit", "n_classes", "expected"),
    [
        (None, 32, ["hinge", "tree", "softmax"]),
        ("MAX_HINGE_WORK", 32, ["tree", "softmax"]),
        ("MAX_HINGE_WORK", 31, ["hinge", "softmax"]),  # too few classes for a tree
        ("MAX_SOFTMAX_WORK", 32, ["hinge", "tree"]),
        ("MAX_SOFTMAX_WEIGHTS", 32, ["hinge", "tree"]),
    ],
)
def test_costly_models_are_left_out(small, monkeypatch, limit, n_classes, expected):
    if limit:
        monkeypatch.setattr(models, limit, 0)
    model = RerankingClassifier(cv=2).fit(small[0], np.arange(120) % n_classes)
    assert list(model.named_estimators_) == expected


def test_neighbours_propose_what_the_models_miss():
    """The one model ranks the same labels first for every row."""
    y = np.arange(60) % 10
    X = np.eye(10)[y] + 0.01 * np.random.default_rng(0).random((60, 10))
    model = RerankingClassifier(
        [("prior", DummyClassifier())], n_candidates=3, n_neighbors=5
    )
    pairs = FirstStage(**model.fit(X, y)._stage).pairs(X)
    assert (pairs.labels == y[:, None]).any(axis=1).all()
    # The model lists six classes. The others get its lowest probability, not 0.
    assert_allclose(pairs.log_odds, logit(0.1))


def test_a_label_on_every_row_is_no_candidate(small):
    X, Y = small[0], np.column_stack([np.ones(120, int), small[1]])
    model = RerankingClassifier(n_candidates=3).fit(X, Y)
    assert (FirstStage(**model._stage).pairs(X).labels > 0).all()


def test_sampling_the_wrong_pairs_biases_neither_model(monkeypatch):
    monkeypatch.setattr(ranker, "MAX_PAIRS", 4000)
    rng = np.random.default_rng(0)
    first, extra = rng.normal(-4, 1, (2000, 20)), rng.normal(size=(2000, 20))
    truth = expit(first + extra)
    evidence = np.stack([first, extra], axis=2).astype(np.float32)
    pairs = Pairs(np.tile(np.arange(20), (2000, 1)), first, evidence, ["a", "b"])
    examples = ranker.Examples(pairs, rng.random(truth.shape) < truth, np.ones(2000))
    fitted, _ = ranker.fit_ranker(examples, LogisticRegression(), 0, 1)
    assert fitted.easy > 0
    for log_odds in fitted.predict_both(pairs):
        assert expit(log_odds).sum() == pytest.approx(truth.sum(), rel=0.1)


def test_a_huge_column_does_not_decide_the_cosines():
    words = np.eye(10)[np.arange(40) % 10]
    X = sparse.csr_array(np.column_stack([words, np.full(40, 1e9)]))
    rows = View.fit(X, np.ones(40), Span(0, 11, is_dense=False)).unit_rows(X)
    cosines = (rows @ rows.T).toarray()
    assert cosines[0, 10] == pytest.approx(1)
    assert cosines[0, 1] < 0.2
