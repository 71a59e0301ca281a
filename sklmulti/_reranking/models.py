"""The classifiers of the first stage: choose them, fit them, and rank with them."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._core.base import BaseClassifier
from .._core.data import TrainingData
from .._core.folds import FitContext
from .._core.warning_log import logged_warnings
from .._linear.hinge import RobustHingeClassifier
from .._linear.softmax import SoftmaxClassifier
from .._linear.units import feature_scale
from .._scoring.adapter import adapt
from .._scoring.scores import Scores
from .._tree.classifier import LEAF_SIZE, LabelTreeClassifier
from .._utils.types import Floats, Ranking
from .._utils.validation import check_memory

Named = list[tuple[str, Any]]

# The work of fitting one model per label is about nnz(X) * n_labels. Above the first
# limit, the hinge gets a stronger L1 penalty, which halves its time. Above the second,
# it is left out. The softmax is left out above its own limits on work and on weights.
QUICK_HINGE_WORK, MAX_HINGE_WORK = 5e10, 1e12
MAX_SOFTMAX_WORK, MAX_SOFTMAX_WEIGHTS = 2e9, 1e7
# With fewer labels, a tree adds nothing to the hinge.
MIN_TREE_LABELS = 2000


def default_models(data: TrainingData, seed: int) -> Named:
    """Choose models that differ from each other, and are quick enough on this data."""
    X, n_labels = data.X, len(np.unique(data.Y.indices))
    nonzero = np.asarray((X != 0).sum(axis=0)).ravel()
    work = float(nonzero.sum()) * n_labels
    has_hinge = work <= MAX_HINGE_WORK or n_labels <= LEAF_SIZE
    models: Named = []
    if has_hinge:
        hinge = RobustHingeClassifier(l2="auto", pos_weight="propensity", tol=0.1)
        if work > QUICK_HINGE_WORK:
            scale = feature_scale(X, data.weight, centred=True)
            hinge.set_params(alpha=scale, l2=scale**2)
        models.append(("hinge", hinge))
    if n_labels >= MIN_TREE_LABELS or not has_hinge:
        models.append(("tree", LabelTreeClassifier(random_state=seed)))
    if (
        data.target.kind == "classes"
        and work <= MAX_SOFTMAX_WORK
        and np.count_nonzero(nonzero) * n_labels <= MAX_SOFTMAX_WEIGHTS
    ):
        models.append(("softmax", SoftmaxClassifier()))
    return models


def final_step(model: Any) -> tuple[Any, str]:
    """Return the classifier in a Pipeline, and the prefix of its parameters."""
    prefix = ""
    while isinstance(model, Pipeline):
        prefix, model = f"{prefix}{model.steps[-1][0]}__", model[-1]
    return model, prefix


def takes_weights(model: Any) -> bool:
    """Whether a classifier, which may end a Pipeline, has `sample_weight`."""
    return has_fit_parameter(final_step(model)[0], "sample_weight")


def fit_weighted(
    model: Any, X: Any, y: Any, weight: Floats, groups: Any = None
) -> None:
    """Fit a classifier or a Pipeline, with the weights and groups that it takes."""
    last, prefix = final_step(model)
    given = {"sample_weight": None if (weight == 1).all() else weight, "groups": groups}
    params = {
        prefix + name: value
        for name, value in given.items()
        if value is not None and has_fit_parameter(last, name)
    }
    with config_context(enable_metadata_routing=False):
        model.fit(X, y, **params)


def fit_model(model: Any, data: TrainingData, context: FitContext) -> Any:
    """Fit a clone on the columns of the target, or on the numbers of its classes."""
    model, (n_jobs, verbose) = clone(model), context.workers
    last, y = final_step(model)[0], data.Y
    if ours := isinstance(last, BaseClassifier):
        # The ranker needs only the order of its scores, so it tunes nothing.
        last.set_params(threshold=None, calibrate=False)
        last.set_params(n_jobs=last.n_jobs or n_jobs, verbose=last.verbose or verbose)
    if data.target.kind == "classes":
        y = y.indices
    elif not (ours or data.target.kind.startswith("sparse")):
        advice = "Pass a sparse y, if the classifiers in estimators take one."
        check_memory(y.shape, 1, type(last).__name__, advice)
        y = y.toarray()
    # The fit on all rows gives any warnings, so that each comes once.
    with logged_warnings(context.shared_process) if context.is_fold else nullcontext():
        fit_weighted(model, data.X, y, data.weight, data.groups)
    if ours:
        last.set_params(n_jobs=1)  # the reranker predicts its batches in parallel
    return model


def best_labels(model: Any, X: Any, depth: int, exclusive: bool) -> Ranking:
    """Return the columns of each row's most probable labels, and the probabilities."""
    adapter = adapt(model, X)
    top = partial(_most_probable, min(depth, len(adapter.labels)))
    labels, proba = map(
        np.vstack, zip(*adapter.map_scores(top, proba=True), strict=True)
    )
    # A fold may lack some classes.
    return (adapter.labels[labels].astype(np.intp) if exclusive else labels), proba


def _most_probable(k: int, scores: Scores) -> Ranking:
    return scores.as_proba().top_k(k)
