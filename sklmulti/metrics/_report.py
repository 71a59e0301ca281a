"""Precision, recall and F1 of each label, by name."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.frames import as_frame
from .._utils.names import columns_of
from .._utils.targets import Target, aligned_target, encode_target
from .._utils.validation import check_sample_weight
from ._counts import Counts

_SCORES = ("precision", "recall", "f1")


def format_table(lines: list[list[str]]) -> str:
    """Return rows of cells as text, with the columns aligned on the right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)


class LabelReport(dict[Any, dict[str, float]]):
    """The result of :func:`label_report`: a dict that prints as a table.

    Its keys are the labels. Each value is a dict of `support`, the number of rows that
    truly have the label, and of `precision`, `recall` and `f1`, which are 0 where they
    are undefined. ``pandas.DataFrame(report).T`` has a row for each label.

    Examples
    --------
    >>> from sklmulti.metrics import label_report
    >>> label_report(["a", "b"], ["a", "a"])["a"]["precision"]
    0.5
    """

    def __repr__(self) -> str:
        lines = [["", "support", *_SCORES]]
        for label, row in self.items():
            scores = [f"{row[score]:.3f}" for score in _SCORES]
            lines.append([str(label), f"{row['support']:.10g}", *scores])
        return format_table(lines)


def label_report(
    y_true: Any,
    y_pred: Any,
    labels: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> LabelReport:
    """Report the support, precision, recall and F1 of each label.

    Read more in the :ref:`user guide <label_report>`.

    Parameters
    ----------
    y_true : array-like, sparse matrix, or sequence of sets or lists
        An indicator matrix, each row's tags, or one class per row. Missing values in a
        matrix are unknown entries, and are left out.
    y_pred : array-like, sparse matrix, or sequence of sets or lists
        What `predict` returned for the same rows.
    labels : array-like, default=None
        The labels to report, in this order. By default these are the columns of a
        matrix, or the sorted tags or classes of both arguments. If the columns have no
        names, `labels` may also give one name to each.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.

    Returns
    -------
    report : LabelReport
        A dict of dicts, which prints as a table.

    See Also
    --------
    label_frequency_report : Pools the labels by how frequent they are.

    Examples
    --------
    >>> from sklmulti.metrics import label_report
    >>> y_true = [{"bread", "yeast"}, {"bread"}, {"oven"}]
    >>> y_pred = [("bread", "yeast"), ("yeast",), ()]
    >>> label_report(y_true, y_pred)
           support  precision  recall     f1
    bread        2      1.000   0.500  0.667
     oven        1      0.000   0.000  0.000
    yeast        1      0.500   1.000  0.667
    """
    wanted = None if labels is None else _check_labels(labels)
    true, predicted = _in_common_columns(y_true, y_pred, wanted)
    weight = check_sample_weight(sample_weight, true.indicator.shape[0])
    counts = Counts.per_label(true, predicted.indicator, weight)
    table = {
        "support": counts.true.astype(int) if sample_weight is None else counts.true,
        "precision": counts.precision(),
        "recall": counts.recall(),
        "f1": counts.f_score(),
    }
    names = true.labels if wanted is None else wanted
    columns = columns_of(names.tolist(), true.labels, "labels")
    rows = zip(*(values[columns].tolist() for values in table.values()), strict=True)
    return LabelReport(
        (name, dict(zip(table, row, strict=True)))
        for name, row in zip(names.tolist(), rows, strict=True)
    )


def _check_labels(labels: ArrayLike) -> NDArray[Any]:
    names = np.asarray(labels)
    if names.ndim != 1 or names.size == 0:
        raise ValueError(
            f"labels must be a list of one or more labels; got {labels!r}."
        )
    return names


def _in_common_columns(
    y_true: Any, y_pred: Any, wanted: NDArray[Any] | None
) -> tuple[Target, Target]:
    """Encode both arguments in columns that include the `wanted` labels."""
    true = encode_target(y_true, unknown="ignore")
    predicted = _encode_like(y_pred, true.kind)
    if (true.kind == "classes") != (predicted.kind == "classes"):
        raise ValueError(
            "y_true and y_pred must both hold one class per row, or both be "
            "multilabel; only one of them is 1-D."
        )
    pairs = (y_true, true), (y_pred, predicted)
    matrices = [(y, t) for y, t in pairs if t.kind not in ("classes", "tags")]
    if matrices:
        names = _name_columns(matrices, wanted)
        tags = [tag for _, t in pairs if t.kind == "tags" for tag in t.labels[:1]]
        if tags and isinstance(tags[0], str) and not isinstance(names[0], str):
            raise ValueError(
                f"One argument holds tags such as {tags[0]!r}, and the other is a "
                "matrix without column names: pass labels= to name its columns."
            )
    else:
        names = _sorted_union(true.labels, predicted.labels, wanted)
    true = aligned_target(y_true, names, true.kind, unknown="ignore")
    predicted = aligned_target(
        y_pred, true.labels if predicted.kind == "tags" else names, predicted.kind
    )
    return true._replace(labels=max(true.labels, predicted.labels, key=len)), predicted


def _encode_like(y: Any, kind: str) -> Target:
    """Encode predictions. If the truth is tags, tuples of integers are tags too."""
    if (
        kind == "tags"
        and isinstance(y, list)
        and all(isinstance(row, tuple) for row in y)
    ):
        y = list(map(set, y))
    return encode_target(y)


def _sorted_union(*parts: NDArray[Any] | None) -> NDArray[Any]:
    given = [part for part in parts if part is not None and len(part)]
    if len({isinstance(part[0], str) for part in given}) > 1:
        raise ValueError(
            "y_true, y_pred and labels must all hold strings, or all numbers; got "
            f"labels such as {[part.tolist()[0] for part in given]}."
        )
    return np.unique(np.concatenate(given)) if given else np.arange(0)


def _name_columns(
    matrices: list[tuple[Any, Target]], wanted: NDArray[Any] | None
) -> NDArray[Any]:
    """Return the names of a frame's columns, or the `wanted` ones, or the indices."""
    if len({len(target.labels) for _, target in matrices}) > 1:
        true, predicted = (len(target.labels) for _, target in matrices)
        raise ValueError(f"y_true has {true} labels, and y_pred has {predicted}.")
    frames = [target.labels for y, target in matrices if as_frame(y) is not None]
    names = frames[0] if frames else matrices[0][1].labels
    if wanted is None:
        return names
    known = set(wanted.tolist()) <= set(names.tolist())
    if not (known or frames):
        if len(set(wanted.tolist())) != len(names) or len(wanted) != len(names):
            raise ValueError(
                f"labels must hold column indices, or a different name for each of the "
                f"{len(names)} columns; got {len(wanted)} values, such as {wanted[0]}."
            )
        return wanted
    reordered = known and len(wanted) == len(names) and (wanted != names).any()
    if reordered and 0 < len(frames) < len(matrices):
        raise ValueError(
            "labels and the data frame list the columns in different orders, so it is "
            "unclear which of them names the other matrix. Pass two data frames."
        )
    return names
