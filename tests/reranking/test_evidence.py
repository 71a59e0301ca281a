"""Each source of evidence, on rows small enough to work out on paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn.kernel_ridge import KernelRidge

from sklmulti._reranking.evidence import SOURCES, kernel
from sklmulti._reranking.evidence.base import Candidates
from sklmulti._reranking.evidence.training import TrainingView
from sklmulti._reranking.vectors import unit_rows
from sklmulti._scoring.links import apply_link

X = np.array([[1.0, 0, 0], [3, 4, 0], [0, 1, 0], [0, 0, 1]])
Y = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1]])
DESCRIPTIONS = np.array([[1.0, 0, 0], [3, 4, 0], [0, 0, 0]])


def describe(name, container=sparse.csr_array):
    """Describe the first row's labels, of probability 0.8, 0.5 and 0.1."""
    rows, table = (container(unit_rows(A)) for A in (X, DESCRIPTIONS))
    train = TrainingView(
        rows, sparse.csr_array(Y), np.array([1.0, 2, 1, 1]), table, 3, 0
    )
    candidates = Candidates(np.array([[0, 1, 2]]), special.logit([[0.8, 0.5, 0.1]]))
    source = SOURCES[name].fit(train)
    columns = source.describe(source.propose(rows[:1], 3)[1], candidates)
    return {name: values[0] for name, values in columns.items()}


def test_frequency():
    assert_allclose(describe("frequency")["rate"], np.log([4 / 6, 4 / 6, 2 / 6]))


def test_cooccurrence():
    # The first two labels share a weight of 2, out of 3 and the prior's 2.
    expected = 0.4 * np.array([0.5 / 0.65, 0.8 / 0.95, 0])
    assert_allclose(describe("cooccurrence")["with likely"], np.log(expected + 1e-3))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_neighbours_and_centroids(container):
    # The row itself has a vote of 1, and the second one of 2 * 0.6**2.
    votes = np.array([1.72, 0.72, 0]) / 1.721
    assert_allclose(describe("neighbours", container)["vote"], np.log(votes + 0.02))
    # A centroid counts each row once.
    cosines = [1.6 / np.hypot(1.6, 0.8), 0.6 / np.hypot(0.6, 1.8), 0]
    assert_allclose(describe("centroids", container)["cosine"], cosines)


def test_keywords():
    # The first feature is on the first label's 3 rows, where chance gives 1.8.
    columns = describe("keywords")
    precision = np.array([3 - 1.8, 2 - 1.8, 0]) / (3 + 3)
    assert_allclose(columns["precision"], np.log(precision + 0.02))
    # The row lacks the last label's only keyword, of recall 1/4 and frequency 1/5.
    assert columns["need lacked"][2] ** 2 == pytest.approx(
        np.log(0.801 / 0.75) ** 2 + 1e-4
    )


def test_descriptions():
    columns = describe("descriptions")
    assert_allclose(columns["cosine"], [1, 0.6, 0])
    assert_allclose(columns["strength"], [1, 0.36**3, 0])
    assert_allclose(columns["described"], [1, 1, 0])


def test_the_precision_of_descriptions():
    # The strength is the cube of the share of a description that a row holds. The
    # first matches rows 0 and 1, both right. The second is wrong on row 0.
    matches = np.array([1 + 2, 0.36**3 + 2 + 0.64**3, 0])
    right = matches - [0, 0.36**3, 0]
    precision = (right + right.sum() / (matches.sum() + 1)) / (matches + 1)
    columns = describe("descriptions")
    assert_allclose(columns["matches"], np.log1p(matches))
    assert_allclose(columns["precision"], np.log(precision + 0.01))


def test_neighbours_that_tie_for_the_last_place_have_no_vote():
    rows = unit_rows(np.array([[1.0, 0, 0], [1, 1, 0], [1, 0, 1]]))
    train = TrainingView(rows, sparse.csr_array(np.eye(3)), np.ones(3), None, 2, 0)
    (labels, votes), _ = SOURCES["neighbours"].fit(train).propose(rows[:1], 3)
    assert labels[votes > 0].tolist() == [0]


def test_the_kernel_model_on_all_rows_is_kernel_ridge():
    rng = np.random.default_rng(0)
    rows, weight = unit_rows(rng.normal(size=(50, 8))), rng.uniform(0.5, 2, 40)
    target = (rng.random((40, 3)) < [0.7, 0.5, 0.3]).astype(float)
    train = TrainingView(rows[:40], sparse.csr_array(target), weight, None, 1, 0)
    model = kernel.Kernel.fit(train)
    rates = np.average(target, axis=0, weights=weight)
    exact = KernelRidge(kernel.RIDGE, kernel="rbf", gamma=kernel.GAMMA / 2)
    expected = exact.fit(rows[:40], target - rates, weight).predict(rows[40:]) + rates
    (labels, proba), _ = model.propose(rows[40:], 3)
    expected = np.take_along_axis(expected, labels, axis=1)
    assert_allclose(proba, apply_link(model.link, 2 * expected - 1), atol=1e-3)
