"""The reranker with its defaults, on large and on real data."""

import tracemalloc

import pytest
from scipy import sparse
from sklearn.metrics import f1_score

from sklmulti import RerankingClassifier, predict_top_k
from sklmulti.datasets import make_long_tail_classification
from sklmulti.metrics import inverse_propensity, precision_at_k, psprecision_at_k


@pytest.mark.slow
def test_no_array_of_rows_by_labels():
    X, Y = make_long_tail_classification(6000, 3000, 3000, random_state=0)
    Y = sparse.hstack([Y, sparse.csr_array((6000, 200_000), dtype=Y.dtype)], "csr")
    tracemalloc.start()
    try:
        RerankingClassifier().fit(X, Y).predict(X)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < Y.shape[0] * Y.shape[1] / 2


def test_bibtex(load):
    X, Y, X_test, Y_test = load("bibtex")
    model = RerankingClassifier().fit(X, Y)
    top, boosted = (predict_top_k(model, X_test, tail_boost=b)[0] for b in (0, 0.5))
    assert precision_at_k(Y_test, top, 1) >= 0.674
    assert precision_at_k(Y_test, top, 5) >= 0.306
    rarity = inverse_propensity(Y)
    assert psprecision_at_k(Y_test, boosted, 1, inverse_propensity=rarity) >= 0.55
    predicted = model.predict(X_test)
    assert f1_score(Y_test, predicted, average="micro") >= 0.525
    assert f1_score(Y_test, predicted, average="macro") >= 0.44
