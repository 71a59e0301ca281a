"""The default models, the choice of candidates, and the ranker, each on its own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, logit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from sklmulti import RerankingClassifier
from sklmulti._reranking import models, network, ranker
from sklmulti._reranking.first_stage import Pairs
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
    ("limits", "expected"),
    [
        ([], ["hinge", "softmax"]),
        (["MIN_TREE_LABELS"], ["hinge", "tree", "softmax"]),
        (["MAX_HINGE_WORK", "LEAF_SIZE"], ["tree", "softmax"]),
        (["MAX_HINGE_WORK"], ["hinge", "softmax"]),  # a tree would be one leaf
        (["MAX_SOFTMAX_WORK"], ["hinge"]),
        (["MAX_SOFTMAX_WEIGHTS"], ["hinge"]),
    ],
)
def test_costly_models_are_left_out(small, monkeypatch, limits, expected):
    for limit in limits:
        monkeypatch.setattr(models, limit, 0)
    model = RerankingClassifier(cv=2).fit(small[0], np.arange(120) % 3)
    assert list(model.named_estimators_) == expected


def test_neighbours_propose_what_the_models_miss():
    """The one model ranks the same labels first for every row."""
    y = np.arange(60) % 10
    X = np.eye(10)[y] + 0.01 * np.eye(10)[np.arange(60) // 6]
    model = RerankingClassifier(
        [("prior", DummyClassifier())], n_candidates=3, n_neighbors=5
    )
    pairs = model.fit(X, y)._stage.pairs(X)
    assert (pairs.labels == y[:, None]).any(axis=1).all()
    # The model lists six classes. The others get its lowest probability, not 0.
    assert_allclose(pairs.log_odds, logit(0.1))


def test_a_label_on_every_row_is_no_candidate(small):
    X, Y = small[0], np.column_stack([np.ones(120, int), small[1]])
    model = RerankingClassifier(n_candidates=3).fit(X, Y)
    assert (model._stage.pairs(X).labels > 0).all()


@pytest.mark.parametrize("classifier", [None, LogisticRegression()])
def test_sampling_the_wrong_pairs_biases_neither_model(classifier, monkeypatch):
    monkeypatch.setattr(ranker, "MAX_PAIRS", 4000)
    rng = np.random.default_rng(0)
    first, extra = rng.normal(-4, 1, (2000, 20)), rng.normal(size=(2000, 20))
    truth = expit(first + extra)
    evidence = np.stack([first, extra], axis=2).astype(np.float32)
    pairs = Pairs(np.tile(np.arange(20), (2000, 1)), first, evidence, ["a", "b"])
    examples = ranker.Examples(pairs, rng.random(truth.shape) < truth, np.ones(2000))
    fitted, _ = ranker.fit_ranker(examples, classifier, 0, 1)
    assert fitted.easy > 0
    for log_odds in fitted.predict_both(pairs):
        assert expit(log_odds).sum() == pytest.approx(truth.sum(), rel=0.1)


def test_a_huge_column_does_not_decide_the_cosines():
    words = np.eye(10)[np.arange(40) % 10]
    X = sparse.csr_array(np.column_stack([words, np.full(40, 1e9)]))
    rows = View.fit(X, np.ones(40), Span(0, 11, is_dense=False)).unit_rows(X).tocsr()
    cosines = (rows @ rows.T).toarray()
    assert cosines[0, 10] == pytest.approx(1)
    assert cosines[0, 1] < 0.2


def test_the_network_learns_an_interaction_from_weighted_pairs():
    rng = np.random.default_rng(0)
    inputs = np.column_stack(
        [rng.normal(size=(8000, 2)), np.zeros(8000), np.ones(8000)]
    )
    offset, truth = rng.normal(size=8000), 2 * np.abs(inputs[:, 0] - inputs[:, 1]) - 2
    y = rng.random(8000) < expit(offset + truth)
    # A weight of e on the right pairs raises the log-odds by 1.
    fitted = network.fit_network(inputs, offset, y, np.where(y, np.e, 1), 0)
    predicted = fitted.predict(inputs)
    assert np.median(np.abs(predicted - truth - 1)) < 0.2
    assert_allclose(network.mean_network([fitted] * 2).predict(inputs), predicted)
    assert_allclose(fitted.predict(inputs + 5 * np.eye(4)[2]), predicted)
