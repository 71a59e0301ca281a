"""Out-of-fold probabilities of any classifier, on every kind of target."""

from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._scoring.adapter import adapt
from .._utils.names import columns_of
from .._utils.params import CV
from .._utils.rows import count_rows, take_rows
from .._utils.targets import decode_target, encode_target
from .._utils.types import Floats
from .._utils.validation import check_memory, check_same_length
from ._distinct import DistinctRows
from ._folds import naming_fold, split_rows, uses_groups
from ._groups import check_groups
from ._split import Split


def cross_val_proba(
    estimator: Any, X: Any, y: Any, cv: Any = 3, groups: ArrayLike | None = None
) -> Floats:
    """Return each row's probabilities from a model that was not fitted on it.

    Unlike :func:`sklearn.model_selection.cross_val_predict`, it takes tags and sparse
    targets, and labels that are missing from some folds.

    Read more in the :ref:`user guide <cross_val_proba>`.

    Parameters
    ----------
    estimator : classifier, Pipeline or search
        It needs `predict_proba`, and is cloned for each fold.
    X : array-like or sparse matrix
        Rows, as `estimator.fit` takes them.
    y : array-like, sparse matrix, or sequence of sets or lists
        An indicator matrix, each row's tags, or one class per row. It may have unknown
        entries if the estimator takes them.
    cv : int, splitter or list of splits, default=3
        Splits that test each row exactly once. An int is a number of stratified folds,
        which are the same on every run. Without `groups`, copies of a row share one.
    groups : array-like of shape (n_samples,), default=None
        The rows of a group stay in one fold. An estimator that makes folds of its own
        gets the groups too.

    Returns
    -------
    proba : ndarray of shape (n_samples, n_labels)
        In the columns of a model fitted on all rows, so tags and classes are sorted. A
        tag or class that a fold's model never saw has probability 0 in that fold.

    Examples
    --------
    >>> from sklmulti import SigmoidClassifier
    >>> from sklmulti.model_selection import cross_val_proba
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]] * 6
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()] * 6
    >>> proba = cross_val_proba(SigmoidClassifier(), X, tags)
    >>> (proba[:4] > 0.5).tolist()
    [[True, False], [True, True], [False, True], [False, False]]
    """
    CV.check("cv", cv)
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(
            f"estimator must have predict_proba; got {estimator!r}. tune_thresholds "
            "also takes the margins of cross_val_predict(method='decision_function')."
        )
    target = encode_target(y, unknown="ignore")
    n_samples, labels = target.indicator.shape[0], target.labels
    check_same_length("X and y", count_rows(X), n_samples)
    advice = "Loop over the folds, and call predict_top_k on each."
    check_memory(target.indicator.shape, 8, "cross_val_proba", advice)
    groups = None if groups is None else check_groups(groups, n_samples)
    distinct = DistinctRows.of(X, target.indicator, np.ones(n_samples))
    splits = split_rows(cv, X, target, groups, distinct.apart(target.indicator))
    _check_partition(splits, n_samples)
    if target.kind == "tags":  # some rows of integer tags might look like a matrix
        y = [set(tags) for tags in decode_target(target)]

    proba = np.empty(0)
    for index, (train, test) in enumerate(splits):
        given = {} if groups is None else _pass_groups(estimator, groups[train])
        with naming_fold(index, len(splits)):
            model = clone(estimator)
            model.fit(take_rows(X, train), take_rows(y, train), **given)
        adapter = adapt(model, take_rows(X, test))
        columns = np.arange(len(labels))
        if target.kind in ("classes", "tags"):
            if index == 0:  # a model may know more labels than y has
                labels = np.union1d(labels, adapter.labels)
            columns = columns_of(adapter.labels.tolist(), labels, "A fold's model")
        if index == 0:
            proba = np.zeros((n_samples, len(labels)))
        for part in adapter.map_scores(methodcaller("proba"), proba=True):
            rows, test = test[: len(part)], test[len(part) :]
            proba[np.ix_(rows, columns)] = part
    return proba


def _check_partition(splits: list[Split], n_samples: int) -> None:
    n_tests = np.zeros(n_samples, np.intp)
    for _, test in splits:
        np.add.at(n_tests, test, 1)
    if (wrong := np.flatnonzero(n_tests != 1)).size:
        raise ValueError(
            f"cv must test each row exactly once; it tests row {wrong[0]} of "
            f"{n_samples} in {n_tests[wrong[0]]} splits. Pass an int or K folds."
        )


def _pass_groups(estimator: Any, groups: NDArray[Any]) -> dict[str, Any]:
    """Return the arguments of `fit` that take groups to an estimator's own folds."""
    if get_config()["enable_metadata_routing"]:
        wanted = get_routing_for_object(estimator).consumes("fit", ["groups"])
    elif isinstance(estimator, Pipeline):
        return {
            f"{step_name}__{name}": groups
            for step_name, step in estimator.steps
            for name in _pass_groups(step, groups)
        }
    else:
        cv = getattr(estimator, "cv", None)
        wanted = has_fit_parameter(estimator, "groups") or uses_groups(cv)
    return {"groups": groups} if wanted else {}
