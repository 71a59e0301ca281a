"""A label is less probable than its parents, and never predicted without them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklmulti import RerankingClassifier, predict_top_k
from sklmulti._reranking.hierarchy import lineages, reconcile
from sklmulti.metrics import f1_scorer

# Label 6 has two parents, and label 0 has none.
PARENTS = {1: 0, 2: 0, 3: [1], 4: (1,), 5: {2}, 6: np.array([3, 5]), 0: None}
LINKS = [(1, 0), (2, 0), (3, 1), (4, 1), (5, 2), (6, 3), (6, 5)]


def test_reconcile_on_paper():
    lineage = lineages(sparse.csr_array(np.eye(3, k=-1)))
    proba = reconcile(sparse.csr_array([[0.2, 0, 0.6], [0.9, 0.5, 0]]), lineage)
    assert_allclose(proba.toarray(), [[0.4, 0.4, 0.4], [0.9, 0.5, 0]], atol=1e-7)


@given(seed=st.integers(0, 999))
def test_reconcile_any_graph(seed):
    rng = np.random.default_rng(seed)
    links = np.tril(rng.random((8, 8)) < 0.25, -1)
    lineage = lineages(sparse.csr_array(links))
    reach = np.linalg.matrix_power(links + np.eye(8), 8) > 0
    assert_array_equal(lineage.toarray(), reach)

    given = rng.random((6, 8)) * (rng.random((6, 8)) < 0.4)
    raised = (given[:, :, None] * reach).max(axis=1)
    own = np.where(given > 0, given, raised)
    lowered = np.where(reach, own[:, None, :], np.inf).min(axis=2) * (raised > 0)
    proba = reconcile(sparse.csr_array(given), lineage).toarray()
    assert_allclose(proba, (raised + lowered) / 2, atol=1e-6)


@pytest.mark.parametrize("n_candidates", [2, "auto"])
def test_no_decision_leaves_an_orphan(small, n_candidates):
    X, Y = small
    before = Y.copy()
    model = RerankingClassifier(parents=PARENTS, n_candidates=n_candidates).fit(X, Y)
    assert_array_equal(Y, before)
    assert model.label_counts_[0] == Y.any(axis=1).sum()
    children, parents = np.transpose(LINKS)
    proba = model.predict_proba(X)
    assert (proba[:, children] < proba[:, parents]).all()
    assert (predict_top_k(model, X, 1)[0] == 0).all()
    for rule in (
        {},
        {"threshold": [0.999, 0.999, 0.999, 0.999, 0.05, 0.999, 0.05]},
        {"max_labels": 3},
        {"min_labels": 6, "max_labels": None},
    ):
        predicted = model.set_params(**rule).predict(X)
        assert predicted[:, children].any()
        assert (predicted[:, children] <= predicted[:, parents]).all()
        assert predicted.sum(axis=1).max() <= (model.max_labels or 7)


def test_a_root_that_is_on_every_row(small):
    X, Y = small
    Y = np.column_stack([np.ones(120, int), Y[:, :2], np.zeros(120, int)])
    model = RerankingClassifier(parents={1: 0, 2: 1, 3: 2}).fit(X, Y)
    assert (np.diff(model.predict_proba(X)) < 0).all()
    assert_array_equal(model.predict(X)[:, [0, 3]], Y[:, [0, 3]])


@pytest.mark.parametrize(
    ("parents", "message"),
    [
        ({1: 2, 2: 3, 3: 1, 4: 1}, "cycle, . > . > . > ."),
        ({1: 1}, "cycle, 1 > 1"),
        ({1: "food"}, "parents names the unknown label 'food'"),
        ({9: 8}, "parents names the unknown label 9"),
        ({1: [[0]]}, r"parents must map .* got \[\[0\]\]"),
    ],
)
def test_bad_hierarchies_are_refused(small, parents, message):
    with pytest.raises(ValueError, match=message):
        RerankingClassifier(parents=parents).fit(*small)


def test_classes_have_no_hierarchy(small):
    with pytest.raises(ValueError, match="parents needs a multilabel target"):
        RerankingClassifier(parents={1: 0}).fit(small[0], small[1][:, 0])


def test_rows_may_carry_only_leaves(small):
    X, Y = small
    tags = [{["rye", "leek"][j] for j in np.flatnonzero(row[:2])} for row in Y]
    parents = {"rye": "bread", "bread": "food", "leek": "food", "food": np.nan}
    parents |= {"gin": "drink", "oat": "bread"}
    model = RerankingClassifier(parents=pd.Series(parents)).fit(X, tags)
    assert model.labels_.tolist() == ["bread", "food", "leek", "rye"]
    above = {"rye": {"bread", "food"}, "leek": {"food"}}
    whole = [row.union(*map(above.get, row)) for row in tags]
    for score in RerankingClassifier.score, f1_scorer("macro"):
        assert score(model, X, tags) == score(model, X, whole) > 0.5


def test_a_label_that_is_off_takes_its_descendants_along(small):
    X, Y = small
    model = RerankingClassifier(parents=PARENTS).fit(X, Y)
    for off, rest in ({1}, [0, 2, 5, 6]), ({1, 2}, [0]), ({5}, [0, 1, 2, 3, 4, 6]):
        for others, least in (0.0, 0), (0.999, 7):
            cuts = [1.0 if label in off else others for label in range(7)]
            predicted = model.set_params(threshold=cuts, min_labels=least).predict(X)
            assert np.flatnonzero(predicted.any(axis=0)).tolist() == rest
    # Label 6 brings its other parent, and not the one that is off.
    model.set_params(threshold=[0.999, 0.999, 0.999, 1, 0.999, 0.999, 0], min_labels=0)
    assert model.predict(X).tolist() == [[1, 0, 1, 0, 0, 1, 1]] * 120
