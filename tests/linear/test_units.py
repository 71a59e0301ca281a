"""Which columns an automatic penalty rescales, and what it then minimises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from sklmulti import RobustHingeClassifier, SigmoidClassifier, SoftmaxClassifier
from sklmulti.datasets import make_long_tail_classification

RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(400, 9))
CLASSES = (TABLE[:, :3] + RNG.normal(size=(400, 3))).argmax(axis=1)
MODELS = [RobustHingeClassifier(tol=1e-10), SigmoidClassifier(), SoftmaxClassifier()]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_penalty_acts_on_the_weights_times_their_factors(model, container):
    X = TABLE * [1e4, 1e-3, 1, 1, 1, 1, 1, 1, 0]
    auto = clone(model).fit(container(X), CLASSES)
    factors = auto.penalty_factor_
    assert_allclose(factors, [1e4, 1e-3, *[1] * 7], rtol=0.1)
    numeric = clone(model).set_params(alpha=auto.alpha_)
    if hasattr(auto, "l2_"):  # it differs by label, and the parameter does not
        numeric.set_params(l2=auto.l2_[0])
    assert clone(numeric).fit(X, CLASSES).penalty_factor_ is None
    numeric.fit(X / factors, CLASSES)
    assert_allclose(
        auto.decision_function(X)[:, 0],
        numeric.decision_function(X / factors)[:, 0],
        atol=1e-4,
    )


def test_columns_of_one_kind_are_left_alone():
    text, Y = make_long_tail_classification(400, 500, 5, random_state=0)
    model = SigmoidClassifier(threshold=None)
    for X in (
        text,
        TABLE,
        sparse.hstack([text, TABLE / 10]),
        np.eye(8)[Y.indptr[1:] % 8],
    ):
        assert model.fit(X, CLASSES).penalty_factor_ is None


def test_flags_do_not_outweigh_the_text_beside_them():
    text, _ = make_long_tail_classification(400, 500, 5, random_state=0)
    flags = RNG.random((400, 100)) < 0.2
    model = SigmoidClassifier(threshold=None).fit(sparse.hstack([text, flags]), CLASSES)
    assert (flags / model.penalty_factor_[500:]).var(axis=0).sum() < 8
    assert np.median(model.penalty_factor_[:500]) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_errors_are_not_scaled_up(dtype):
    """The last component is 0 on the training rows, and on no others."""
    y = np.arange(230) % 2
    X = (np.random.default_rng(0).normal(size=(230, 60)) + y[:, None]).astype(dtype)
    model = make_pipeline(PCA(), SigmoidClassifier()).fit(X[:30], y[:30])
    assert model.score(X[30:], y[30:]) > 0.95


def test_a_warm_start_is_in_the_users_units():
    X = TABLE * np.logspace(-4, 4, 9)
    model = RobustHingeClassifier(l2=0, warm_start=True).fit(X, CLASSES)
    first = model.coef_.toarray()  # which one step from elsewhere would not reach
    assert_allclose(model.set_params(max_iter=1).fit(X, CLASSES).coef_.toarray(), first)
