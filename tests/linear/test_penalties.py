"""The automatic penalties are those that doc/penalties.rst states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklmulti import (
    LabelTreeClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
    SoftmaxClassifier,
)
from sklmulti.datasets import make_long_tail_classification

# N rows of z values ±2, so that the variances sum to v. Each label counts as n rows.
N, Z, V, COUNT = 100, 400, 1600, 16
EASING = N / Z


@pytest.mark.parametrize(
    ("model", "alpha", "l2"),
    [
        (RobustHingeClassifier(l2=0), 0.5 * 40 * 31**0.25, 0),
        (RobustHingeClassifier(l2=V), 0.5 * 40 * 31**0.25, V),
        (RobustHingeClassifier(l2=0, loss="hinge"), 0.15 * 40 * 31**0.25, 0),
        (RobustHingeClassifier(l2="auto"), 0.17 * 20 * 2 * 0.4, 1.2 * V * 2),
        (SigmoidClassifier(), EASING * 0.4 * V * 150 / 2100, None),
        (SigmoidClassifier(pos_weight=None), EASING * 0.15 * V * 150 / 700, None),
        (SoftmaxClassifier(), EASING * 0.5 * V * 19 / 186, None),
        (
            LabelTreeClassifier(),
            EASING * 3.2 * (V / (Z + 16)) ** 0.5 * 200 / 2100,
            EASING * 0.35 * V * COUNT**0.35,
        ),
    ],
)
def test_the_formulas_on_paper(model, alpha, l2):
    signs = np.tile([[2.0], [-2.0]], (N // 2, Z))
    X = np.random.default_rng(0).permuted(signs, axis=0)
    model.set_params(threshold=None).fit(X, np.eye(5)[np.arange(N) % 5])
    assert_allclose(model.alpha_, alpha)
    assert l2 is None or np.allclose(model.l2_, l2)


def test_the_plain_hinge_needs_its_lower_penalty_for_rare_labels():
    X, Y = make_long_tail_classification(600, 500, 40, random_state=0)
    usual = RobustHingeClassifier(l2=0, threshold=None).fit(X, Y).alpha_

    def n_empty(alpha):
        model = RobustHingeClassifier(alpha, l2=0, loss="hinge", threshold=None)
        return np.sum(np.diff(model.fit(X, Y).coef_.indptr) == 0)

    assert 2 * n_empty("auto") < n_empty(usual)
