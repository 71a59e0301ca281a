"""Score frequent and rare labels apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.params import real, sequence_of
from .._utils.targets import aligned_target, encode_target
from .._utils.types import Indices, Mask
from .._utils.validation import check_sample_weight
from ._counts import Counts
from ._report import format_table

_GROUPS = ("head", "torso", "tail")
_SCORES = ("precision", "recall", "f1", "macro_f1")


class LabelFrequencyReport(dict[str, dict[str, float]]):
    """The result of :func:`label_frequency_report`: a dict that prints as a table.

    Its keys are "head", "torso" and "tail", and each value is a dict of:

    - `n_labels`: the labels in the group;
    - `min_count`, `max_count`: the training rows of its rarest and commonest label;
    - `support`: its true labels in the scored rows;
    - `precision`, `recall`, `f1`: pooled over its labels, 0 where undefined;
    - `macro_f1`: the mean of its labels' F1.

    A group with no label has NaN scores.

    Examples
    --------
    >>> from sklmulti.metrics import label_frequency_report
    >>> report = label_frequency_report(["a", "b"], ["a", "a"], ["a", "a", "b"])
    >>> report["head"]["precision"]
    0.5
    """

    def __repr__(self) -> str:
        lines = [["", "labels", "training rows", "support", *_SCORES]]
        for name, group in self.items():
            span = f"{group['min_count']}-{group['max_count']}"
            cells = [span, f"{group['support']:.10g}"]
            cells += [f"{group[score]:.3f}" for score in _SCORES]
            shown = cells if group["n_labels"] else ["-"] * len(cells)
            lines.append([name, str(group["n_labels"]), *shown])
        return format_table(lines)


def label_frequency_report(
    Y_true: Any,
    Y_pred: Any,
    Y_train: Any,
    *,
    boundaries: Sequence[float] = (1 / 3, 2 / 3),
    sample_weight: ArrayLike | None = None,
) -> LabelFrequencyReport:
    """Report precision, recall and F1 of head, torso and tail labels side by side.

    Parameters
    ----------
    Y_true : array-like, sparse matrix, or sequence of sets or lists
        An indicator matrix, each row's tags, or one class per row.
    Y_pred : array-like, sparse matrix, or sequence of sets or lists
        What `predict` returned for the same rows.
    Y_train : array-like, sparse matrix, or sequence of sets or lists
        The training labels, whose counts decide the groups.
    boundaries : pair of float, default=(1/3, 2/3)
        From the commonest label down, the shares of all training positives after which
        the torso and the tail begin. Labels with equal counts stay together, and those
        never seen in training are in the tail.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the scored rows.

    Returns
    -------
    report : LabelFrequencyReport
        A dict of dicts, which prints as a table.

    Examples
    --------
    >>> from sklmulti.metrics import label_frequency_report
    >>> Y_train = [{"a", "b"}, {"a", "b"}, {"a", "b", "c"}, {"a", "d"}]
    >>> Y_true = [{"a", "b"}, {"a", "c"}, {"d"}]
    >>> Y_pred = [{"a", "b"}, {"a", "b"}, {"a", "d"}]
    >>> label_frequency_report(Y_true, Y_pred, Y_train)
           labels  training rows  support  precision  recall     f1  macro_f1
     head       1            4-4        2      0.667   1.000  0.800     0.800
    torso       1            3-3        1      0.500   1.000  0.667     0.667
     tail       2            1-1        2      1.000   0.500  0.667     0.500
    """
    sequence_of(real(0, 1)).check("boundaries", boundaries)
    if len(boundaries) != 2 or boundaries[0] > boundaries[1]:
        raise ValueError(f"boundaries must be two rising shares; got {boundaries!r}.")
    train, labels, kind, *_ = encode_target(Y_train, unknown="ignore")
    target = aligned_target(Y_true, labels, kind, unknown="ignore")
    true = target.indicator
    predicted = aligned_target(Y_pred, labels, kind).indicator
    if min(true.shape[1], predicted.shape[1]) > len(labels):
        # Both hold tags unseen in training, which must get the same columns in both.
        both = aligned_target([*Y_true, *Y_pred], labels, kind).indicator
        target = target._replace(indicator=both[: true.shape[0]])
        predicted = both[true.shape[0] :]
    weight = check_sample_weight(sample_weight, true.shape[0])
    counts = Counts.per_label(target, predicted, weight)
    frequency = np.bincount(train.indices, minlength=len(counts.true))
    groups = _group_labels(frequency, boundaries)
    return LabelFrequencyReport(
        (name, summarise(counts, frequency, groups == group))
        for group, name in enumerate(_GROUPS)
    )


def _group_labels(frequency: Indices, boundaries: Sequence[float]) -> Indices:
    """Return each label's group, by the share of all positives on commoner labels."""
    levels, level_of, n_labels = np.unique(
        frequency, return_inverse=True, return_counts=True
    )
    commoner = frequency.sum() - np.cumsum(levels * n_labels)
    share = commoner / max(int(frequency.sum()), 1)
    return np.searchsorted(boundaries, share, side="right")[level_of]


def summarise(counts: Counts, frequency: Indices, members: Mask) -> dict[str, float]:
    if not members.any():
        sizes = dict.fromkeys(("n_labels", "min_count", "max_count", "support"), 0)
        return {**sizes, **dict.fromkeys(_SCORES, np.nan)}
    pooled = counts.pooled(members)
    return {
        "n_labels": int(members.sum()),
        "min_count": int(frequency[members].min()),
        "max_count": int(frequency[members].max()),
        "support": float(pooled.true),
        "precision": float(pooled.precision()),
        "recall": float(pooled.recall()),
        "f1": float(pooled.f_score()),
        "macro_f1": float(counts.f_score()[members].mean()),
    }
