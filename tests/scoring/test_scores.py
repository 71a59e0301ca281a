import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from sklmulti._scoring.links import Link
from sklmulti._scoring.scores import DenseScores, SparseScores

TIED = st.sampled_from([1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2])


@settings(max_examples=150)
@given(
    arrays(float, (3, 9), elements=TIED),
    arrays(bool, (3, 9)),
    arrays(float, (3, 9), elements=TIED),
    st.integers(1, 9),
)
def test_sparse_and_dense_scores_equal_brute_force(values, is_listed, per_label, k):
    rest, cut, boost = per_label
    listed = sparse.csr_array(is_listed, dtype=float)
    listed.data = values[is_listed]
    dense = np.where(is_listed, values, rest)
    link = Link(np.square, False, *np.zeros((2, 9), bool))
    proba = dense**2
    chosen, trimmed = proba > cut, np.zeros((3, 9), bool)
    for i, order in enumerate(np.argsort(-dense, kind="stable")):
        for label in order:
            chosen[i, label] |= chosen[i].sum() < k
            trimmed[i, label] = proba[i, label] > cut[label] and trimmed[i].sum() < k

    for scores in SparseScores(listed, rest, link), DenseScores(dense, link):
        assert_array_equal(scores.to_dense(), dense)
        assert_array_equal(scores.proba(), proba)
        assert_array_equal(
            scores.as_proba().above(cut).tocsr().toarray(), proba * (proba > cut)
        )
        absent = np.zeros(len(cut), bool)
        assert_array_equal(
            scores.choose_labels(cut, k, None, absent).tocsr().toarray() > 0, chosen
        )
        assert_array_equal(
            scores.choose_labels(cut, 0, k, absent).tocsr().toarray() > 0, trimmed
        )
        hidden = cut > values
        masked = scores.masked(sparse.csr_array(hidden, dtype=np.int8), 0.0)
        assert_array_equal(masked.to_dense(), np.where(hidden, 0, dense))
        assert_array_equal(scores.of_labels(np.arange(k)).to_dense(), dense[:, :k])
        top, _ = scores.top_k(k)
        for known in None, np.take_along_axis(dense, top, axis=1):
            assert_array_equal(
                scores.proba_of(top, known), np.take_along_axis(proba, top, axis=1)
            )
        boosted = scores.as_proba().times(boost)
        for ranked, keys in (scores, dense), (boosted, proba * boost):
            indices, top = ranked.top_k(k)
            assert_array_equal(indices, np.argsort(-keys, kind="stable")[:, :k])
            assert_array_equal(top, np.take_along_axis(keys, indices, axis=1))
