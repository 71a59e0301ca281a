import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from sklmulti._scoring.links import Link
from sklmulti._scoring.scores import DenseScores, SparseScores

TIED = st.integers(1, 5).map(lambda eighths: eighths / 8)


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
    chosen = proba > cut
    for row, order in zip(chosen, np.argsort(-dense, kind="stable"), strict=True):
        for label in order:
            row[label] |= row.sum() < k

    for scores in SparseScores(listed, rest, link), DenseScores(dense, link):
        assert_array_equal(scores.to_dense(), dense)
        assert_array_equal(scores.proba(), proba)
        assert_array_equal(scores.proba_above(cut).toarray(), proba * (proba > cut))
        assert_array_equal(scores.choose_labels(cut, k).toarray(), chosen)
        for factors, keys in (None, dense), (boost, proba * boost):
            indices, top = scores.top_k(k, factors)
            assert_array_equal(indices, np.argsort(-keys, kind="stable")[:, :k])
            assert_array_equal(top, np.take_along_axis(keys, indices, axis=1))
