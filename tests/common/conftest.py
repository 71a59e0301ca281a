"""Find every estimator, so that a new one is checked without being listed."""

import pytest
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import sklmulti

EXPORTS = [getattr(sklmulti, name) for name in sklmulti.__all__]
DEFAULTS = [export() for export in EXPORTS if isinstance(export, type)]
# By default a few labels fit in one leaf, which would leave the tree itself untried.
ESTIMATORS = [*DEFAULTS, sklmulti.LabelTreeClassifier(leaf_size=2, branching=2)]
MULTILABEL = [e for e in ESTIMATORS if get_tags(e).classifier_tags.multi_label]
# The reranker learns its scores on the folds. tests/reranking checks its calibration.
SINGLE = [e for e in ESTIMATORS if not isinstance(e, sklmulti.RerankingClassifier)]


def pytest_generate_tests(metafunc):
    if "check" in metafunc.fixturenames:
        mark = parametrize_with_checks(ESTIMATORS)
        metafunc.parametrize("instance, check", list(mark.args[1]), **mark.kwargs)


def pytest_itemcollected(item):
    """Tests of many fits are slow for the estimators that each fit several models."""
    many_fits = (
        "forms_of_x",
        "weights_equal_rep",
        "permuting",
        "search",
        "grid",
        "cross_val",
        "the_scale_of_x",
        "plus_the_fill",
        "never_vary",
    )
    costly = "Reranking" in item.name or "HingeCV" in item.name
    if costly and any(part in item.originalname for part in many_fits):
        item.add_marker(pytest.mark.slow)


def name_of(estimator):
    return repr(estimator).replace("Classifier", "").replace(" ", "")


@pytest.fixture(params=ESTIMATORS, ids=name_of)
def estimator(request):
    """Each estimator."""
    return clone(request.param)


@pytest.fixture(params=DEFAULTS, ids=name_of)
def default(request):
    """Each estimator, with no parameter set."""
    return clone(request.param)


@pytest.fixture(params=MULTILABEL, ids=name_of)
def tagger(request):
    """Each estimator that takes a multilabel target."""
    return clone(request.param)


@pytest.fixture(params=SINGLE, ids=name_of)
def single(request):
    """Each estimator whose scores owe nothing to its folds."""
    return clone(request.param)


@pytest.fixture(params=[e for e in SINGLE if e in MULTILABEL], ids=name_of)
def single_tagger(request):
    """Each of those that takes a multilabel target."""
    return clone(request.param)


@pytest.fixture
def task(estimator, small):
    """X, and a multilabel target if the estimator takes one, else four classes."""
    X, Y = small
    if get_tags(estimator).classifier_tags.multi_label:
        return X, Y[:, :5]
    return X, 2 * Y[:, 0] + Y[:, 1]
