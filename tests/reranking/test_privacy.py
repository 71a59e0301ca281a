"""Try to read single training rows from a pickled reranker."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from sklmulti import RerankingClassifier
from sklmulti._reranking.evidence import SOURCES
from sklmulti._reranking.evidence.training import TrainingView
from sklmulti._reranking.vectors import unit_rows

SECRET = "jane doe overdose"


def stored_tables(value):
    """Yield every matrix in a model's state, apart from those of `estimators`."""
    if isinstance(value, RerankingClassifier):
        value = value.__getstate__()
    if sparse.issparse(value) or getattr(value, "ndim", 0) == 2:
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from stored_tables(part)


@pytest.mark.parametrize(
    ("n_neighbors", "own_tags", "n_copies"),
    [(30, {"rare"}, 1), (0, {"rare"}, 1), (0, {"soup"}, 1), (0, {"rare", "tea"}, 9)],
)
def test_the_private_words_of_a_record(questions, n_neighbors, own_tags, n_copies):
    texts, tags = questions
    model = RerankingClassifier(
        transformer=HashingVectorizer(n_features=2**12, alternate_sign=False),
        label_descriptions={"rare": "broth", "soup": "soup"},
        n_neighbors=n_neighbors,
    )
    model.fit(texts + [f"broth {SECRET}"] * n_copies, tags + [own_tags] * n_copies)
    model = pickle.loads(pickle.dumps(model))
    columns = model._stage.views[0].columns
    private = np.isin(columns, model.transformer_.transform([SECRET]).indices)
    tables = [A for T in stored_tables(model) for A in (T, T.T)]
    by_word = [A for A in tables if A.shape[1] == len(columns)]
    assert private.sum() == 3
    assert len(by_word) >= 4
    assert any((abs(A) @ private).any() for A in by_word) == bool(n_neighbors)


@pytest.mark.parametrize("n_neighbors", [0, 30])
def test_a_dense_row(n_neighbors):
    """The first row is heavy, and has a label of its own."""
    X = np.random.default_rng(0).normal(size=(100, 60))
    Y = np.column_stack([X[:, :2] > 1, np.arange(100) == 0])
    model = RerankingClassifier(n_neighbors=n_neighbors)
    model = pickle.loads(pickle.dumps(model.fit(X, Y, np.append(20, np.ones(99)))))
    rows = model._stage.views[0].unit_rows(X)
    tables = [T for T in stored_tables(model) if T.shape[1] == rows.shape[1]]
    closest = (unit_rows(np.vstack(tables)) @ rows.T).max()
    assert closest == pytest.approx(1) if n_neighbors else closest < 0.9


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", sorted(SOURCES.keys() - {"neighbours"}))
def test_no_source_knows_which_rows_have_a_rare_label(name, container):
    """The last label is on four rows. What it keeps must not show which they are."""
    rng = np.random.default_rng(0)
    X = container(unit_rows(rng.random((60, 8)) * (rng.random((60, 8)) < 0.6)))
    Y = rng.random((60, 4)) < [0.5, 0.4, 0.3, 0]
    descriptions = container(np.eye(4, 8))

    def of_rare_label(rows):
        own = Y | np.outer(np.isin(range(60), rows), [0, 0, 0, 1]).astype(bool)
        target = sparse.csr_array(own.astype(np.int8))
        source = SOURCES[name].fit(
            TrainingView(X, target, np.ones(60), descriptions, 0, 0)
        )
        kept = []
        for value in vars(source).values() if source else ():
            value = value.toarray() if sparse.issparse(value) else value
            for axis in np.flatnonzero(np.equal(np.shape(value), 4)):
                kept += [*np.take(value, 3, axis).ravel()]
        return kept

    assert_allclose(of_rare_label(range(4)), of_rare_label(range(4, 8)))
