"""A kernel refuses arrays of the wrong size, where it would read past their end."""

import numpy as np
import pytest
from scipy import sparse

from sklmulti._kernels.hinge.coordinate import CoordinateAscent
from sklmulti._kernels.newton.products import add_product
from sklmulti._kernels.pairs import net_gain, solve_coupling
from sklmulti._kernels.ranking import top_of_dense, top_of_listed
from sklmulti._kernels.stratify import deal_groups
from sklmulti._kernels.tree.kmeans import Halver
from sklmulti._solvers.hinge.design import make_design
from sklmulti._solvers.hinge.solver import HingeObjectives, HingeSettings, solve
from sklmulti._utils.compressed import compressed

EYE = sparse.csr_array(np.eye(3))
ARRAYS = compressed(EYE)
THREE = np.arange(3, dtype=np.intp)


def test_ranking():
    with pytest.raises(ValueError, match="the 3 labels scored; got 5"):
        top_of_dense(np.eye(3), 5)
    with pytest.raises(ValueError, match="rest_order must have the size 3; got 2"):
        top_of_listed(ARRAYS, np.ones(3), THREE[:2], 1)


@pytest.mark.parametrize("name", ["data", "indices"])
def test_a_truncated_matrix(name):
    short = ARRAYS._replace(**{name: getattr(ARRAYS, name)[:2]})
    with pytest.raises(ValueError, match=f"{name} must have the size 3; got 2"):
        add_product(short, np.eye(3), np.eye(3), THREE.astype(np.int32))


def test_stratification():
    with pytest.raises(ValueError, match="folds together must have the size 3; got 2"):
        deal_groups(ARRAYS, np.ones(3, np.intp), np.ones(2, np.intp), 3)


def test_pairs():
    with pytest.raises(ValueError, match="pairs must have the size 6; got 3"):
        net_gain(np.eye(3), 4)
    with pytest.raises(ValueError, match="pairs must have the size 6; got 3"):
        solve_coupling(np.eye(3), 4, 0.0)


def test_clustering():
    labels = THREE.astype(np.int32)
    with pytest.raises(ValueError, match="seeds"):
        Halver(ARRAYS, ARRAYS, 3).halve(labels, labels, 0, 3)


@pytest.mark.parametrize("name", ["column_sum", "column_norm", "entry_square"])
def test_hinge(name):
    design = make_design(EYE, np.ones(3), True)._replace(**{name: np.ones(2)})
    settings = HingeSettings(True, 0.1, 10)
    objectives = HingeObjectives(np.ones(3), np.ones((3, 1)), np.zeros(3))
    with pytest.raises(ValueError, match=f"{name} must have the size 3; got 2"):
        solve(design, settings, EYE, objectives)


def test_coordinate_ascent():
    ones = np.ones(3, np.float32)
    names = "bias_square", "free_intercept", "relaxation", "tol", "max_iter"
    options = dict.fromkeys(names, 1)
    ascent = CoordinateAscent(ones, *ARRAYS[1:], 3, ones, ones, options, lambda: None)
    with pytest.raises(ValueError, match="positives must have the size 2; got 3"):
        ascent.fit(ARRAYS, np.ones((4, 2)))
