import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklmulti._kernels.hinge.online import average_intercepts
from sklmulti._solvers.hinge import online
from sklmulti._utils.compressed import compressed


def one_label(X, marks, weight, rule, squared):
    """FTRL-Proximal on dense rows, averaged over the weights after each positive."""
    l1, damping, positive, negative, intercept_step, least_gradient = rule
    w, z, n = np.zeros((3, X.shape[1]))
    b, b_squares, unspent, history = -1.0, 0.0, 0.0, []
    for x, mark, row_weight in zip(X, marks, weight, strict=True):
        sign = 1 if mark else -1
        gap = 1 - sign * (x @ w + b)
        if mark >= 0 and gap > 0:
            slope = row_weight * (positive if mark else negative)
            slope = push = slope * (2 * gap if squared else 1)
            if not mark:
                unspent = push = unspent + slope
            if mark or unspent > least_gradient:
                unspent *= mark
                rate = intercept_step / (damping + b_squares**0.5)
                reach = rate + (x**2 / (damping + n**0.5)).sum()
                push *= sign / (1 + slope / gap * reach)
                b, b_squares = b + rate * push, b_squares + push**2
                z += push * x + ((n + (push * x) ** 2) ** 0.5 - n**0.5) * w
                n += (push * x) ** 2
                w = np.sign(z) * np.maximum(abs(z) - l1, 0) / (damping + n**0.5)
        if mark > 0:
            history.append(np.append(w, b))
    history.append(np.append(w, b))
    mean = np.diff(np.linspace(0, 1, len(history) + 1) ** 6) @ history
    return mean[:-1] * (w != 0), mean[-1]


def learn(X, marks, weight, rules, chunk, squared=True):
    n_labels = marks.shape[1]
    labels, empty = (
        np.arange(n_labels)[::-1].copy(),
        sparse.csr_array(marks.shape[1:] + X.shape[1:]),
    )
    block = online.LabelBlock.with_weights(labels, empty, online.Rules(*rules.T))
    state = np.tile([-1.0, 0, 0, 0, 0], (n_labels, 1))
    for start in range(0, len(X), chunk):
        rows = slice(start, start + chunk)
        features = np.flatnonzero(X[rows].any(axis=0)).astype(np.int32)
        learner = block.learner(features, rules, state)
        parts = (compressed(sparse.csr_array(A[rows])) for A in (X[:, features], marks))
        learner.learn(*parts, weight[rows], state, squared, lambda: None)
        block = block.updated(features, learner, rules[:, 0])
    everything = np.arange(X.shape[1], dtype=np.int32)
    values, *places = block.learner(everything, rules, state).weights()
    coef = sparse.coo_array((values, places), empty.shape).toarray()
    return coef, average_intercepts(state), block


def problem(seed, n_rows=40, n_features=7):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.4)
    marks = rng.choice([1, 0, -1], (n_rows, 3), p=[0.3, 0.6, 0.1])
    return X, marks, rng.uniform(0.2, 3, n_rows), rng.uniform(0.1, 1.5, (3, 6))


@given(st.integers(0, 10**6), st.sampled_from([1, 7, 40]), st.booleans())
def test_any_chunks_give_the_steps_of_the_method(seed, chunk, squared):
    X, marks, weight, rules = problem(seed)
    coef, intercept, _ = learn(X, marks, weight, rules, chunk, squared)
    for label, rule in enumerate(rules):
        w, b = one_label(X, marks[:, label], weight, rule, squared)
        assert_allclose(coef[label], w, atol=1e-4)
        assert_allclose(intercept[label], b, atol=1e-4)


def test_a_chunk_rewrites_little_of_a_large_state():
    X, marks, weight, rules = problem(0, 400, 2000)
    X[300:, 5:] = 0
    _, _, block = learn(X, marks, weight, rules, chunk=10)
    sizes = [len(entries) for *_, entries in block.segments]
    assert sizes[-1] <= 15 < 5000 < sum(sizes)
    assert len(sizes) < 5


def test_pruning_keeps_the_weights_and_few_other_entries(monkeypatch):
    X, marks, weight, rules = problem(0, 30, 2000)
    X, rules[:, 0] = X / 30, 0.05
    whole, _, _ = learn(X, marks, weight, rules, chunk=30)
    monkeypatch.setattr(online, "SPARE_ENTRIES", 50)
    coef, _, block = learn(X, marks, weight, rules, chunk=30)
    assert_array_equal(coef, whole)
    assert 100 < np.count_nonzero(coef) == len(block.segments[0][2]) - 50 < 2000


@pytest.mark.parametrize("part", ["indptr", "label"])
def test_a_damaged_state_is_refused(part):
    X, marks, weight, rules = problem(0)
    _, _, block = learn(X, marks, weight, rules, chunk=40)
    features, indptr, entries = block.segments[0]
    (indptr if part == "indptr" else entries["label"])[-1] = 10**6
    with pytest.raises(ValueError, match="damaged"):
        block.learner(features, rules, np.zeros((3, 5)))
