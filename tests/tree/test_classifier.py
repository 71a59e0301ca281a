import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

from sklmulti import LabelTreeClassifier, RobustHingeClassifier, predict_top_k
from sklmulti._scoring.links import apply_link
from sklmulti._solvers.tree.forest import plan_levels
from sklmulti._solvers.tree.kmeans import cluster_labels, describe_labels
from sklmulti.datasets import make_long_tail_classification
from sklmulti.metrics import inverse_propensity, precision_at_k, psprecision_at_k

EXACT = {"alpha": 0.3, "l2": 1.0, "tol": 1e-13}


@pytest.fixture(scope="module")
def long_tail():
    X, Y = make_long_tail_classification(2500, 1500, 300, random_state=0)
    return X[:2000], Y[:2000], X[2000:], Y[2000:]


def leaves(model):
    """Return the labels of each leaf of a model of one tree."""
    forest = model._tree.forest._asdict()
    n_inner = len(forest["first_child"]) - 2
    bounds = forest["first_child"][forest["first_child"] >= n_inner]
    return np.split(forest["target"][n_inner:], bounds[1:-1] - n_inner)


@pytest.mark.slow
@pytest.mark.parametrize("pos_weight", [None, "balanced", "propensity"])
def test_one_leaf_is_the_flat_model(long_tail, pos_weight):
    X, Y, X_test, _ = long_tail
    Y = Y[:, :40]
    tree = LabelTreeClassifier(threshold=None, **EXACT, pos_weight=pos_weight).fit(X, Y)
    flat = RobustHingeClassifier(threshold=None, **EXACT, pos_weight=pos_weight).fit(
        X, Y
    )
    assert (tree.depth_, tree.n_weights_) == (1, flat.coef_.nnz)
    assert_allclose(tree.predict_proba(X_test), flat.predict_proba(X_test), atol=1e-6)


def test_probabilities_are_products_of_flat_models(small):
    X, Y = small
    tree = LabelTreeClassifier(threshold=None, **EXACT, n_trees=1, leaf_size=4).fit(
        X, Y
    )
    groups = leaves(tree)
    assert sorted(map(len, groups)) == [3, 4]
    reached = np.column_stack([Y[:, group].any(axis=1) for group in groups])
    flat = RobustHingeClassifier(threshold=None, **EXACT)
    root = apply_link(tree._tree.link, flat.fit(X, reached).decision_function(X))
    wide, narrow = tree.predict_proba(X), tree.set_params(beam_size=1).predict_proba(X)
    for leaf, group in enumerate(groups):
        rows = reached[:, leaf]
        margins = flat.fit(X[rows], Y[rows][:, group]).decision_function(X)
        expected = root[:, [leaf]] ** 0.75 * apply_link(tree._tree.link, margins)
        assert_allclose(wide[:, group], expected, atol=1e-5)
        in_beam = root.argmax(axis=1) == leaf
        assert_array_equal(narrow[in_beam][:, group], wide[in_beam][:, group])
        assert (narrow[~in_beam][:, group] < 1e-300).all()


def test_clustering_finds_planted_topics():
    rng = np.random.default_rng(0)
    topic = rng.permutation(np.arange(32) % 2)
    label = np.arange(320) % 32
    X = rng.random((320, 20)) * (np.arange(20) // 10 == topic[label, None])
    positives = sparse.csr_array(label == np.arange(32)[:, None])
    sums = describe_labels(sparse.csr_array(X), positives, np.ones(320), 2.0)
    for seed in range(5):
        half = cluster_labels(sums, 3, seed) // 4
        assert (half == topic).all() or (half != topic).all()


@given(st.integers(1, 10**6), st.integers(2, 500), st.integers(2, 300))
def test_levels_respect_the_shape(n_points, leaf_size, branching):
    levels = plan_levels(n_points, leaf_size, branching)
    n_leaves = 2 ** sum(levels)
    assert all(2 <= 2**halvings <= branching for halvings in levels)
    assert n_leaves <= n_points <= n_leaves * leaf_size
    assert n_leaves == 1 or n_points > n_leaves * leaf_size / 2


def test_a_deep_tree_ranks_about_as_well_as_the_flat_model(long_tail):
    X, Y, X_test, Y_test = long_tail
    tree = LabelTreeClassifier(n_trees=3, leaf_size=10, branching=8).fit(X, Y)
    flat = RobustHingeClassifier(l2=1).fit(X, Y)
    assert tree.depth_ == 3
    ours, theirs = (
        precision_at_k(Y_test, predict_top_k(model, X_test)[0])
        for model in (tree, flat)
    )
    assert ours > 0.93 * theirs


def test_the_seed_decides_the_trees(long_tail):
    X, Y, X_test, _ = long_tail
    first, again, other = (
        LabelTreeClassifier(leaf_size=20, random_state=seed, n_jobs=n_jobs)
        .fit(X, Y)
        .predict_proba(X_test)
        for seed, n_jobs in ((1, 1), (1, 2), (2, 1))
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.filterwarnings("ignore:.* has no non-zero weight")
@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 12), st.integers(1, 5), st.integers(2, 12)),
    density=st.sampled_from([0, 0.2, 1]),
    beam_size=st.sampled_from([1, 2, 10**9]),
)
@example(seed=8530, shape=(4, 4, 5), density=0.2, beam_size=1)
def test_degenerate_data(seed, shape, density, beam_size):
    """Empty rows, and labels that are equal, empty or on every row."""
    rng, (n, d, n_labels) = np.random.default_rng(seed), shape
    X = rng.integers(-2, 3, (n, d)) * (rng.random((n, d)) < density)
    Y = rng.random((n, n_labels)) < rng.choice([0, 0.2, 0.6, 1], n_labels)
    model = LabelTreeClassifier(
        n_trees=1 + seed % 2,
        leaf_size=2,
        branching=2,
        beam_size=beam_size,
        threshold=None,
    ).fit(X, Y)
    proba = model.predict_proba(X)
    assert ((proba > 0) & (proba < 1)).all()
    assert_array_equal(model.predict(X), proba > 0.5)
    top, _ = predict_top_k(model, X, n_labels)
    assert_array_equal(top, np.argsort(-proba, axis=1, kind="stable"))


def test_five_rows_per_class_are_solved(load):
    X, y, X_test, y_test = load("clinc150")
    rows = np.concatenate([np.flatnonzero(y == c)[:5] for c in np.unique(y)])
    default, converged = (
        LabelTreeClassifier(**params).fit(X[rows], y[rows]).score(X_test, y_test)
        for params in ({}, {"tol": 1e-6, "max_iter": 1000})
    )
    assert default > converged - 0.02
    flat = RobustHingeClassifier().fit(X[rows], y[rows]).score(X_test, y_test)
    assert default > flat - 0.03


def test_a_timestamp_does_not_spoil_the_clusters(long_tail):
    X, Y, *_ = long_tail
    seconds = sparse.csr_array(1.7e9 + 1e7 * np.random.default_rng(0).random((2000, 1)))
    plain, stamped = (
        LabelTreeClassifier(leaf_size=40).fit(rows, Y)
        for rows in (X, sparse.hstack([X, seconds], format="csr"))
    )
    assert {*map(frozenset, leaves(plain))} == {*map(frozenset, leaves(stamped))}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *(
            (name, lambda a: a[:-1])
            for name in ("target", "intercept", "weight", "first_weight")
        ),
        *(
            (name, lambda a: a + 7)
            for name in ("target", "weight_child", "first_child", "depth")
        ),
        *(
            (name, lambda a: a - 1)
            for name in ("most_children", "weight_feature", "n_trees", "depth")
        ),
        ("first_weight", lambda a: a[::-1]),
        ("weight", lambda a: a * np.nan),
        ("target", lambda a: None),
    ],
)
def test_a_damaged_tree_is_refused_on_loading(small, name, damage):
    model = LabelTreeClassifier(leaf_size=4).fit(*small)
    state = model.__getstate__()
    forest = state["_tree"][0]
    forest[name] = damage(forest[name])
    with pytest.raises(ValueError, match="stored tree is damaged"):
        LabelTreeClassifier().__setstate__(state)


def test_one_warning_counts_the_models(small):
    model = LabelTreeClassifier(0.01, n_trees=3, leaf_size=4, max_iter=1, tol=1e-12)
    with pytest.warns(ConvergenceWarning, match="of 27 models") as caught:
        model.fit(*small)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("name", "omikuji"),
    [("citeulike-8k", [61.9, 37.7, 25.9]), ("citeulike-53k", [61.5, 37.4, 13.3])],
)
def test_at_least_as_accurate_as_omikuji(load, name, omikuji):
    X, Y, X_test, Y_test = load(name)
    top, _ = predict_top_k(LabelTreeClassifier(n_jobs=2).fit(X, Y), X_test)
    reached = [
        precision_at_k(Y_test, top, 1),
        precision_at_k(Y_test, top, 5),
        psprecision_at_k(Y_test, top, 5, inverse_propensity=inverse_propensity(Y)),
    ]
    assert (100 * np.array(reached) >= omikuji).all(), reached


def test_unrelated_classes_of_dense_rows_stay_in_one_leaf():
    X, y = make_blobs(6000, 20, centers=300, cluster_std=5, random_state=0)
    auto, grouped = (
        LabelTreeClassifier(leaf_size=size).fit(X[::2], y[::2])
        for size in ("auto", 200)
    )
    assert (auto.depth_, grouped.depth_) == (1, 2)
    assert auto.score(X[1::2], y[1::2]) > grouped.score(X[1::2], y[1::2]) + 0.01
