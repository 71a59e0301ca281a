from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import ndcg_score, top_k_accuracy_score

from sklmulti.metrics import (
    coverage_at_k,
    inverse_propensity,
    ndcg_at_k,
    precision_at_k,
    psndcg_at_k,
    psprecision_at_k,
    recall_at_k,
)

FACTORS = np.array([1.0, 4.0, 2.0, 2.0, 7.0])
NAMES = np.array(list("ecabd"))
PLAIN = [precision_at_k, recall_at_k, ndcg_at_k, coverage_at_k]
SCORED = [
    partial(metric, inverse_propensity=FACTORS)
    for metric in (psprecision_at_k, psndcg_at_k)
]
seeds = st.integers(0, 2**16)


def draw(seed=0):
    rng = np.random.default_rng(seed)
    Y, scores = rng.random((12, 5)) < 0.35, rng.random((12, 5))
    Y[0], Y[1] = False, True
    return Y, scores, np.argsort(-scores)


@given(seeds, st.integers(1, 5))
def test_against_sets_and_scikit_learn(seed, k):
    Y, scores, top = draw(seed)
    true = [set(np.flatnonzero(row)) for row in Y]
    hits = [labels & set(row[:k]) for labels, row in zip(true, top, strict=True)]
    recalls = [len(h) / len(t) if t else 0 for h, t in zip(hits, true, strict=True)]
    assert_allclose(precision_at_k(Y, top, k), sum(map(len, hits)) / (12 * k))
    assert_allclose(recall_at_k(Y, top, k), np.mean(recalls))
    assert_allclose(coverage_at_k(Y, top, k), len(set.union(*hits)) / 5)
    assert_allclose(ndcg_at_k(Y, top, k), ndcg_score(Y, scores, k=k))


@given(seeds, st.integers(1, 5))
def test_propensity_scores_against_all_rankings(seed, k):
    Y, _, top = draw(seed)
    rankings = np.array(list(permutations(range(5), k)))
    logs = 1 / np.log2(np.arange(k) + 2)
    ideal = np.array([logs[: row.sum()].sum() or 1 for row in Y])
    for metric, discount, norm in zip(
        SCORED, [np.ones(k), logs], [1, ideal], strict=True
    ):
        reached = np.take_along_axis(Y * FACTORS, top[:, :k], axis=1) @ discount
        best = ((Y * FACTORS)[:, rankings] @ discount).max(axis=1)
        assert_allclose(metric(Y, top, k), (reached / norm).sum() / (best / norm).sum())


@pytest.mark.parametrize("metric", PLAIN + SCORED)
class TestEveryMetric:
    @given(seed=seeds)
    def test_weights_equal_repeated_rows(self, metric, seed):
        Y, _, top = draw(seed)
        weight = np.arange(12) % 3
        repeated = metric(Y.repeat(weight, axis=0), top.repeat(weight, axis=0), 2)
        assert_allclose(metric(Y, top, 2, sample_weight=weight), repeated)

    def test_forms_of_target_agree(self, metric):
        Y, _, top = draw()
        top, expected = top[:, :2], metric(Y, top, k=2)
        stored_zeros = sparse.csr_matrix(np.ones(Y.shape))
        stored_zeros.data[:] = Y.ravel()
        frame, tags = pd.DataFrame(Y, columns=NAMES), [{*NAMES[row]} for row in Y]
        for y in stored_zeros, sparse.coo_array(Y), frame, Y.tolist():
            assert metric(y, top) == expected
        assert metric(frame, NAMES[top]) == expected
        assert metric(tags, top, labels=NAMES) == expected
        assert metric(tags, NAMES[top], labels=NAMES) == expected

    def test_no_true_label_scores_zero(self, metric):
        assert metric(np.zeros((1, 5)), [[0, 1]]) == 0


@pytest.mark.parametrize("names", [NAMES, np.array([3, 7, 100, 5, 0])])
@pytest.mark.parametrize("metric", PLAIN)
def test_names_need_no_labels(metric, names):
    Y, _, top = draw()
    Y[:, 0] = False
    tags = [set(names[row].tolist()) for row in Y]
    assert metric(tags, names[top], 3) == metric(Y, top, 3)


def test_recall_of_classes_is_top_k_accuracy():
    _, scores, top = draw()
    y = np.arange(12) % 4
    expected = top_k_accuracy_score(y, scores, k=2, labels=range(5))
    assert_allclose(recall_at_k(y, top, 2), expected)
    assert_allclose(recall_at_k(NAMES[y], top, 2, labels=NAMES), expected)


def test_unknown_tag_is_missed_and_counts_as_the_rarest():
    options = {"labels": ["a", "b"], "inverse_propensity": [1, 3]}
    assert psprecision_at_k([{"a", "new"}], [[0, 1]], **options) == 1 / 4


def test_cells_past_32_bits():
    n = 100_000
    top = np.arange(n, dtype=np.int32)[:, None]
    Y = sparse.identity(n, format="csr")
    assert psndcg_at_k(Y, top, inverse_propensity=np.ones(n)) == 1


def test_inverse_propensity():
    Y = np.arange(50)[:, None] < [1, 25]
    assert_allclose(1 / inverse_propensity(Y), [0.2556222, 0.5571545], rtol=1e-6)
    assert_allclose(
        inverse_propensity(Y, sample_weight=2), inverse_propensity(np.vstack([Y, Y]))
    )
    assert_allclose(inverse_propensity(Y, a=1, b=1)[1], 1 + (np.log(50) - 1) * 2 / 26)
    assert_allclose(inverse_propensity(np.eye(2)), 1)
    with pytest.raises(ValueError, match=r"b must be .* got 0"):
        inverse_propensity(Y, b=0)


@pytest.mark.parametrize(
    ("Y", "top", "k", "message"),
    [
        (np.eye(2), [[0], [1]], 2, "top_indices, 1; got 2"),
        (np.eye(2), [[0], [1]], 0, "top_indices, 1; got 0"),
        (np.eye(2), [0, 1], 1, r"got shape \(2,\)"),
        (np.eye(2), [[0]], 1, "2 and 1"),
        (np.eye(2), [[0], [2]], 1, "from 0 to 1.* got 2"),
        (np.eye(2), [[0], [-1]], 1, "from 0 to 1.* got -1"),
        (np.eye(2), [[0, 1], [1, 1]], 2, "Row 1 .* repeats"),
        (np.eye(2), np.eye(2), 1, "not scores"),
        (np.eye(2), [["a"], ["b"]], 1, "unknown label 'a'"),
        ([{"a"}, {"b"}], [[0], [1]], 1, "names=True"),
        ([{1}, {2}], [["a"], ["b"]], 1, "Y_true holds numbers"),
    ],
)
def test_bad_input(Y, top, k, message):
    with pytest.raises(ValueError, match=message):
        precision_at_k(Y, top, k)


@pytest.mark.parametrize(
    ("Y", "factors", "message"),
    [
        (np.eye(2), [1, 2, 3], "2 in all"),
        (np.eye(2), [1, np.nan], "finite and positive; got nan"),
        (np.eye(2), None, "one value per label"),
        ([{0}, {1}], [1, 2], "pass labels="),
    ],
)
def test_bad_propensities(Y, factors, message):
    with pytest.raises(ValueError, match=message):
        psprecision_at_k(Y, [[0], [1]], inverse_propensity=factors)


@pytest.mark.parametrize("classes", [[2.0, 5.0], [False, True]])
@pytest.mark.parametrize("with_labels", [False, True])
def test_classes_that_are_floats_or_booleans(classes, with_labels):
    y, names = np.array(classes)[[0, 1, 1, 1]], np.array(classes)[[[0], [1], [0], [1]]]
    labels = classes if with_labels else None
    assert precision_at_k(y, names, labels=labels) == 0.75
    assert precision_at_k(y[1:], names[1:], labels=labels) == 2 / 3
    with pytest.raises(ValueError, match="not scores"):
        precision_at_k(y, np.full((4, 1), 0.5), labels=labels)
