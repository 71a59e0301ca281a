"""Plot precision, recall and F1 against the threshold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._scoring.adapter import Adapter
from .._scoring.scores import Scores, SparseScores
from .._utils.indicators import Target
from .._utils.names import columns_of
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Floats, Self
from .._utils.validation import check_sample_weight
from ..metrics._counts import Counts
from ..model_selection._counts import CUTS, BinnedCounts, Counter, from_bin_up
from ._base import (
    DOTTED_LINE,
    PLAIN_TEXT,
    Display,
    adapt_with_target,
    add_legend,
    import_pyplot,
    with_display_text,
)

# The bins whose lower edges are drawn.
SHOWN = slice(*np.searchsorted(CUTS, [0.01, 0.9997]))


@with_display_text
@dataclass(kw_only=True, eq=False, repr=False)
class ThresholdCurveDisplay(Display):
    """Precision, recall and F1 against one threshold on the probabilities.

    Create it with :meth:`from_estimator`. Read more in :ref:`thresholds`.

    Parameters
    ----------
    thresholds : ndarray of shape (n_thresholds,)
        Rising probabilities.
    scores : dict of str to ndarray of shape (n_thresholds,)
        The curves: "precision", "recall", and "micro-F1" and "macro-F1", or for one
        label "F1". Precision is NaN where nothing is predicted.
    current : float, default=None
        The estimator's own threshold, which gets a dotted line.
    title : str, default=None
        The title of the axes.

    Attributes
    ----------
    lines_ : dict of str to Line2D
        The curve of each score.
    $axes_attributes

    Examples
    --------
    >>> from sklmulti import RobustHingeClassifier
    >>> from sklmulti.datasets import make_long_tail_classification
    >>> from sklmulti.plotting import ThresholdCurveDisplay
    >>> X, Y = make_long_tail_classification(random_state=0)
    >>> model = RobustHingeClassifier().fit(X[:700], Y[:700])
    >>> display = ThresholdCurveDisplay.from_estimator(model, X[700:], Y[700:])
    >>> list(display.scores)
    ['precision', 'recall', 'micro-F1', 'macro-F1']
    """

    thresholds: Floats
    scores: Mapping[str, Floats]
    current: float | None = None
    title: str | None = None

    @classmethod
    @with_display_text
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        label: Any = None,
        sample_weight: ArrayLike | None = None,
        ax: Any = None,
        **line_kw: Any,
    ) -> "ThresholdCurveDisplay":
        """Plot the scores of ``predict_proba(X) > threshold``, from 0.01 upwards.

        The estimator's `min_labels` is not applied. Of more than two classes, each
        stands against the rest.

        Parameters
        ----------
        estimator : fitted classifier, Pipeline or search
            If it has only margins, their sigmoid is the probability.
        X : array-like or sparse matrix
            Rows that it was not fitted on.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their true classes or labels. Missing values in a matrix are left out.
        label : str or int, default=None
            The one tag, class, column name or, without names, column to score. None
            means all labels, or the second of two classes.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows.
        $drawing_and_result
        """
        import_pyplot()  # fail before the work
        adapter, target = adapt_with_target(estimator, X, y)
        labels = adapter.labels
        weight = check_sample_weight(sample_weight, target.indicator.shape[0])
        binary = target.kind == "classes" and len(labels) == 2
        if binary and label is None:
            label = labels[1]
        columns = slice(None)
        if label is not None:
            (column,) = columns_of([label], labels, "label")
            columns = slice(column, column + 1)

        curves = _curves(_count(adapter, target, weight, columns))
        scores = {name: curve[: len(CUTS[SHOWN])] for name, curve in curves.items()}
        # The threshold of a binary model is for its second class alone.
        first_class = binary and label == labels[0]
        display = cls(
            thresholds=CUTS[SHOWN],
            scores=scores,
            current=None if first_class else _common_threshold(adapter, columns),
            title=None if label is None else str(label),
        )
        return display.plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        ax = super().plot(ax).ax_
        self.lines_ = {
            name: ax.plot(self.thresholds, score, **line_kw)[0]
            for name, score in self.scores.items()
        }
        marks = {}
        if self.current is not None:
            marks[f"in use: {self.current:.3g}"] = ax.axvline(
                self.current, **DOTTED_LINE
            )
        if self.title is not None:
            ax.set_title(self.title, **PLAIN_TEXT)
        ax.set(xlabel="Threshold", ylabel="Score", xlim=(0, 1), ylim=(-0.02, 1.02))
        add_legend(ax, self.lines_ | marks)
        return self


def _common_threshold(adapter: Adapter, columns: slice) -> float | None:
    """Return the threshold of the labels in `columns`, if they share one."""
    if (cuts := adapter.thresholds) is None:
        return None
    cuts = np.unique(cuts if len(cuts) == 1 else cuts[columns])
    return float(cuts[0]) if len(cuts) == 1 else None


def _count(
    adapter: Adapter, target: Target, weight: Floats, columns: slice
) -> BinnedCounts:
    """Count the labels in `columns`. The target may have more than the model."""
    Y = target.indicator
    counter = Counter(Y[:, columns], weight, CUTS[SHOWN.start])
    count = partial(_count_batch, counter, columns)
    for batch in adapter.map_scores(count, Y, weight, target.unknown, proba=True):
        counter.add(batch)
    return counter.result()


def _count_batch(
    counter: Counter,
    columns: slice,
    scores: Scores,
    Y: sparse.csr_array,
    weight: Floats,
    unknown: sparse.csr_array | None,
) -> BinnedCounts:
    scores = scores.as_proba()
    shown = scores.above(np.full_like(scores.arrays()[1], CUTS[SHOWN.start]))
    proba = shown._replace(data=scores.at(shown)).tocsr()
    proba.resize(Y.shape)
    Y, proba = Y[:, columns], proba[:, columns]
    unknown = None if unknown is None else unknown[:, columns]
    return counter.count(SparseScores(proba, np.zeros(Y.shape[1])), Y, weight, unknown)


def _curves(binned: BinnedCounts) -> dict[str, Floats]:
    true, first = binned.true, SHOWN.start
    listed, right = binned.listed[:, first:], binned.right[:, first:]
    pooled = Counts(true.sum(), *(from_bin_up(A.sum(axis=0)) for A in (listed, right)))
    scores = {
        "precision": np.where(pooled.predicted > 0, pooled.precision(), np.nan),
        "recall": pooled.recall(),
    }
    if len(true) == 1:
        return scores | {"F1": pooled.f_score()}
    total = np.zeros(listed.shape[1])
    for labels in row_batches(len(true), rows_per_batch(8 * len(total))):
        counts = (from_bin_up(A[labels].toarray()) for A in (listed, right))
        total += Counts(true[labels, None], *counts).f_score().sum(axis=0)
    return scores | {"micro-F1": pooled.f_score(), "macro-F1": total / len(true)}
