"""Plot how often a label is right against the probability that was stated for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._scoring.adapter import parts_of
from .._scoring.scores import DenseScores
from .._utils.rows import row_batches, rows_per_batch
from .._utils.targets import aligned_target, encode_target
from .._utils.types import Floats, Self
from .._utils.validation import check_same_length, check_sample_weight
from ._base import (
    DOTTED_LINE,
    Display,
    adapt_with_target,
    add_legend,
    import_pyplot,
    named_models,
    with_display_text,
)
from ._probability_bins import check_probabilities, inner_edges, sum_bins


@with_display_text
@dataclass(kw_only=True, eq=False, repr=False)
class ReliabilityDisplay(Display):
    """The share of labels that are right, against the probability stated for them.

    The curve of a calibrated model follows the diagonal; below it, the model is too
    sure. For a multilabel target every pair of a row and a label counts. For two
    classes each row counts with the second, and for more with its best class.

    Create it with :meth:`from_estimator` or :meth:`from_predictions`.

    Parameters
    ----------
    prob_pred : dict of str to ndarray of shape (n_bins,)
        Each model's mean probability in each bin; NaN in an empty bin.
    prob_true : dict of str to ndarray of shape (n_bins,)
        The share of the bin's entries that are right; NaN likewise.
    counts : dict of str to ndarray of shape (n_bins,)
        The entries in each bin, whatever their weights.

    Attributes
    ----------
    lines_ : dict of str to Line2D
        The curve of each model.
    $axes_attributes

    Examples
    --------
    >>> from sklmulti import RobustHingeClassifier
    >>> from sklmulti.datasets import make_long_tail_classification
    >>> from sklmulti.plotting import ReliabilityDisplay
    >>> X, Y = make_long_tail_classification(random_state=0)
    >>> model = RobustHingeClassifier().fit(X[:700], Y[:700])
    >>> display = ReliabilityDisplay.from_estimator(model, X[700:], Y[700:], n_bins=5)
    >>> display.prob_true["RobustHingeClassifier"].shape
    (5,)
    """

    prob_pred: Mapping[str, Floats]
    prob_true: Mapping[str, Floats]
    counts: Mapping[str, Any]

    @classmethod
    @with_display_text
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        n_bins: int = 10,
        sample_weight: ArrayLike | None = None,
        ax: Any = None,
        **line_kw: Any,
    ) -> "ReliabilityDisplay":
        """Plot the reliability of `predict_proba`, without a matrix of all its values.

        Parameters
        ----------
        estimator : fitted classifier, Pipeline or search, or a dict of them
            The keys of a dict name the curves. If a classifier has only margins, their
            sigmoid is the probability.
        X : array-like or sparse matrix
            Rows that they were not fitted on.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their true classes or labels. Missing values in a matrix are left out, and
            so are tags that a model does not know.
        n_bins : int, default=10
            The number of equally wide bins from 0 to 1.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows.
        $drawing_and_result
        """
        import_pyplot()  # fail before the work
        edges, sums = inner_edges(n_bins), {}
        for name, model in named_models(estimator).items():
            adapter, target = adapt_with_target(model, X, y)
            Y = target.indicator[:, : len(adapter.labels)]
            by_row = Y, check_sample_weight(sample_weight, Y.shape[0]), target.unknown
            count = partial(sum_bins, edges, target.kind == "classes")
            sums[name] = sum(adapter.map_scores(count, *by_row, proba=True))
        return cls._from_sums(sums).plot(ax, **line_kw)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_prob: ArrayLike,
        *,
        labels: ArrayLike | None = None,
        name: str = "Classifier",
        n_bins: int = 10,
        sample_weight: ArrayLike | None = None,
        ax: Any = None,
        **line_kw: Any,
    ) -> "ReliabilityDisplay":
        """Plot the reliability of given probabilities, such as out-of-fold ones.

        Parameters
        ----------
        y_true : array-like, sparse matrix, or sequence of sets or lists
            The true classes or labels.
        y_prob : array-like of shape (n_samples, n_labels) or (n_samples,)
            The probabilities; if 1-D, those of the second of two classes.
        labels : array-like of shape (n_labels,), default=None
            What each column of `y_prob` stands for, as in a model's `labels_`. By
            default, the sorted classes or tags of `y_true`, or its columns.
        name : str, default="Classifier"
            The name of the curve.
        n_bins, sample_weight, ax, **line_kw
            As for :meth:`from_estimator`.

        Returns
        -------
        display : ReliabilityDisplay
            It holds the numbers and the plot.
        """
        import_pyplot()  # fail before the work
        edges, target = inner_edges(n_bins), encode_target(y_true, "ignore")
        names = target.labels if labels is None else np.asarray(labels)
        proba = check_probabilities(y_prob, len(names))
        target = aligned_target(y_true, names, target.kind, "ignore")
        Y = target.indicator[:, : len(names)]
        check_same_length("y_true and y_prob", Y.shape[0], len(proba))
        by_row = Y, check_sample_weight(sample_weight, len(proba)), target.unknown
        count = partial(sum_bins, edges, target.kind == "classes")
        sums = sum(
            count(DenseScores(proba[rows]), *parts_of(by_row, rows))
            for rows in row_batches(len(proba), rows_per_batch(len(names)))
        )
        return cls._from_sums({name: sums}).plot(ax, **line_kw)

    @classmethod
    def _from_sums(cls, sums: Mapping[str, Any]) -> "ReliabilityDisplay":
        prob_pred, prob_true, counts = {}, {}, {}
        for name, (entries, weight, stated, right) in sums.items():
            weight = np.where(entries > 0, weight, np.nan)
            prob_pred[name], prob_true[name] = stated / weight, right / weight
            counts[name] = entries.astype(np.int64)
        return cls(prob_pred=prob_pred, prob_true=prob_true, counts=counts)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        ax = super().plot(ax).ax_
        (diagonal,) = ax.plot([0, 1], [0, 1], **DOTTED_LINE)
        self.lines_ = {}
        for name, stated in self.prob_pred.items():
            filled = ~np.isnan(stated)
            points = stated[filled], self.prob_true[name][filled]
            (self.lines_[name],) = ax.plot(*points, **{"marker": "o"} | line_kw)
        ax.set(xlabel="Mean predicted probability", ylabel="Share that is right")
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        add_legend(ax, self.lines_ | {"Perfectly calibrated": diagonal})
        return self
