import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import cosine_similarity

from sklmulti.datasets import make_long_tail_classification


@pytest.fixture(scope="module")
def data():
    return make_long_tail_classification(2000, 5000, 300, random_state=0)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 30), st.booleans())
def test_any_shape_gives_unit_rows_with_a_label(n, d, k, crowded):
    means = {"features_per_row": (d + 1) // 2, "labels_per_row": (k + 1) // 2}
    X, Y = make_long_tail_classification(
        n, d, k, random_state=0, **(means if crowded else {})
    )
    assert (X.format, X.shape, Y.format, Y.shape) == ("csr", (n, d), "csr", (n, k))
    assert X.has_canonical_format
    assert Y.has_canonical_format
    assert_allclose(np.linalg.norm(X.toarray(), axis=1), 1)
    assert set(Y.data) == {1}
    assert Y.sum(axis=1).min() >= 1


@pytest.mark.parametrize(("n_words", "n_tags"), [(5, 1), (150, 7.5)])
def test_means_per_row(n_words, n_tags):
    X, Y = make_long_tail_classification(
        3000, 400, 30, features_per_row=n_words, labels_per_row=n_tags, random_state=0
    )
    assert_allclose([X.nnz / 3000, Y.nnz / 3000], [n_words, n_tags], rtol=0.03)


def test_the_seed_decides():
    (X, Y), same, other = (
        make_long_tail_classification(50, 40, 20, random_state=seed)
        for seed in (1, np.random.RandomState(1), 2)
    )
    assert (same[0] != X).nnz == (same[1] != Y).nnz == 0
    assert (other[1] != Y).nnz > 0


def test_label_frequencies_follow_a_power_law(data):
    counts = np.sort(np.bincount(data[1].indices, minlength=300))[::-1]
    slope, _ = np.polyfit(np.log(np.arange(5, 200)), np.log(counts[4:199]), 1)
    assert -1.2 < slope < -0.7
    assert counts.min() >= 1


def test_labels_that_occur_together_share_words_in_their_other_rows(data):
    X, Y = data[0], data[1].toarray()
    first, second = Y[:1000], Y[1000:]
    rare = np.flatnonzero((Y.sum(axis=0) < 30) & (second.sum(axis=0) > 0))
    pairs = np.triu_indices(len(rare), 1)
    met_first = (first.T[rare] @ first[:, rare])[pairs] > 0
    met_second = (second.T[rare] @ second[:, rare])[pairs] > 0
    similarity = cosine_similarity(second.T[rare] @ X[1000:])[pairs]
    assert met_second[met_first].mean() > 3 * met_second.mean()
    apart = similarity[~met_second]
    assert apart[met_first[~met_second]].mean() > 1.1 * apart.mean()


def test_learnable_but_not_trivially(data):
    X, Y = data[0], data[1].toarray()
    best = KernelRidge().fit(X[:1500], Y[:1500]).predict(X[1500:]).argmax(axis=1)
    assert 0.6 < Y[np.arange(1500, 2000), best].mean() < 0.85
    assert Y.mean(axis=0).max() < 0.3


@pytest.mark.parametrize(
    "bad",
    [
        {"n_samples": 0},
        {"n_features": 2.0},
        {"n_labels": 10**12},
        {"features_per_row": 1001},
        {"labels_per_row": 0.5},
        {"random_state": "seed"},
    ],
)
def test_bad_arguments(bad):
    [(name, value)] = bad.items()
    with pytest.raises(ValueError, match=f"{name} must be .* got {value!r}"):
        make_long_tail_classification(**bad)
