"""Plot a score against how often the labels were seen in training."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._scoring.adapter import adapt
from .._utils.params import integer, one_of
from .._utils.targets import Target, aligned_target, encode_target
from .._utils.types import Floats, Indices, Mask, Self
from .._utils.validation import check_sample_weight
from ..metrics._counts import Counts
from ..metrics._frequency import summarise
from ._base import (
    PLAIN_TEXT,
    Display,
    add_legend,
    import_pyplot,
    named_models,
    with_display_text,
)

_AXIS_LABELS = {
    "f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "precision": "Precision",
    "recall": "Recall",
}


@with_display_text
@dataclass(kw_only=True, eq=False, repr=False)
class LabelFrequencyDisplay(Display):
    """The scores of one or more models, from the rarest labels to the commonest.

    Create it with :meth:`from_estimator`. For a table of three groups, see
    :func:`sklmulti.metrics.label_frequency_report`.

    Parameters
    ----------
    count_ranges : ndarray of shape (n_bins, 2)
        The training rows of the rarest and of the commonest label in each bin.
    n_labels : ndarray of shape (n_bins,)
        The labels in each bin.
    scores : dict of str to ndarray of shape (n_bins,)
        Each model's score in each bin.
    score_name : str, default="Score"
        The label of the y axis.

    Attributes
    ----------
    lines_ : dict of str to Line2D
        The curve of each model.
    $axes_attributes

    Examples
    --------
    >>> from sklmulti import RobustHingeClassifier
    >>> from sklmulti.datasets import make_long_tail_classification
    >>> from sklmulti.plotting import LabelFrequencyDisplay
    >>> X, Y = make_long_tail_classification(random_state=0)
    >>> models = {
    ...     "plain": RobustHingeClassifier().fit(X[:700], Y[:700]),
    ...     "weighted": RobustHingeClassifier(pos_weight=3).fit(X[:700], Y[:700]),
    ... }
    >>> display = LabelFrequencyDisplay.from_estimator(
    ...     models, X[700:], Y[700:], y_train=Y[:700], n_bins=4
    ... )
    >>> display.scores["weighted"].shape
    (4,)
    """

    count_ranges: Indices
    n_labels: Indices
    scores: Mapping[str, Floats]
    score_name: str = "Score"

    @classmethod
    @with_display_text
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        y_train: Any,
        metric: str = "f1",
        n_bins: int = 6,
        sample_weight: ArrayLike | None = None,
        ax: Any = None,
        **line_kw: Any,
    ) -> "LabelFrequencyDisplay":
        """Plot the score of `predict` in bins of labels, by their training rows.

        Parameters
        ----------
        estimator : fitted classifier, Pipeline or search, or a dict of them
            The keys of a dict name the curves.
        X : array-like or sparse matrix
            Rows that they were not fitted on.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their true classes or labels. Missing values in a matrix are left out.
        y_train : array-like, sparse matrix, or sequence of sets or lists
            The target that they were fitted on.
        metric : {"f1", "macro_f1", "precision", "recall"}, default="f1"
            "macro_f1" is the mean F1 of a bin's labels; the others pool them.
        n_bins : int, default=6
            The bins are equally wide on a log scale, and the first also holds labels
            never seen in training. One with no true label in `y` is left out.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows of X.
        $drawing_and_result
        """
        import_pyplot()  # fail before the work
        one_of(*_AXIS_LABELS).check("metric", metric)
        integer(1).check("n_bins", n_bins)
        models, train = named_models(estimator), encode_target(y_train, "ignore")
        test = aligned_target(y, train.labels, train.kind, "ignore")
        true = test.indicator
        weight = check_sample_weight(sample_weight, true.shape[0])
        frequency = np.bincount(train.indicator.indices, minlength=true.shape[1])
        bins = _bin_labels(frequency, n_bins, scored=true.T @ weight > 0)

        scores = {}
        for name, model in models.items():
            counts = Counts.per_label(test, _predict(model, X, train), weight)
            summaries = [summarise(counts, frequency, members) for members in bins]
            scores[name] = np.array([summary[metric] for summary in summaries])
        display = cls(
            count_ranges=np.array(
                [[s["min_count"], s["max_count"]] for s in summaries], np.intp
            ),
            n_labels=np.array([summary["n_labels"] for summary in summaries], np.intp),
            scores=scores,
            score_name=_AXIS_LABELS[metric],
        )
        return display.plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        ax = super().plot(ax).ax_
        self.lines_ = {
            name: ax.plot(score, **{"marker": "o"} | line_kw)[0]
            for name, score in self.scores.items()
        }
        ticks = [
            (f"{low}" if low == high else f"{low}-{high}") + f"\n({size})"
            for (low, high), size in zip(self.count_ranges, self.n_labels, strict=True)
        ]
        ax.set_xticks(range(len(ticks)), ticks)
        ax.set_xlabel("Training rows per label (number of labels)")
        ax.set_ylabel(self.score_name, **PLAIN_TEXT)
        ax.set_ylim(bottom=-0.02)
        add_legend(ax, self.lines_)
        return self


def _predict(estimator: Any, X: Any, train: Target) -> sparse.csr_array:
    """Return the predictions, if they are in the columns of the training target."""
    adapter = adapt(estimator, X)
    output = adapter.predict(train)
    if getattr(adapter.classifier, "outlier_label", None) is not None:
        output = output.take(np.arange(len(adapter.labels)))
    predicted, labels, *_ = output
    # If the columns of two matrices have different names, they are matched by position.
    by_name = train.kind in ("classes", "tags") or set(train.labels) == set(labels)
    if predicted.shape[1] != len(train.labels) or (
        by_name and not np.array_equal(train.labels, labels)
    ):
        raise ValueError(
            f"The labels of {type(adapter.classifier).__name__} are not the "
            f"{len(train.labels)} of y_train. Pass the target that it was fitted on."
        )
    return predicted


def _bin_labels(frequency: Indices, n_bins: int, scored: Mask) -> list[Mask]:
    """Return the members of each bin that holds a `scored` label."""
    if not scored.any():
        raise ValueError("No row of y has a label, so there is nothing to score.")
    counts = np.maximum(frequency, 1)
    edges = np.geomspace(counts.min(), counts.max(), n_bins + 1)[1:-1]
    bin_of = np.digitize(counts, np.sort(edges))
    return [bin_of == number for number in np.unique(bin_of[scored])]
