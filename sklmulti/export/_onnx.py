"""Export a linear model, with the steps before it and its decision rule, to ONNX."""

import json
from typing import Any

import numpy as np
from scipy import sparse

from .._linear.view import LinearView, linear_view
from .._scoring.adapter import adapt
from .._utils.rows import count_rows, row_batches, rows_per_batch, take_rows
from .._utils.types import Floats
from .._utils.validation import check_same_length
from ._columns import N_ROWS, OUTPUTS, Inputs, side_by_side
from ._decision import add_class, add_labels, add_probabilities, class_names
from ._graph import Graph, check_extra, open_session
from ._margins import add_margins, check_size, weight_bytes
from ._steps import add_steps

# A Pipeline's graph must give its probabilities on so many rows, to this tolerance.
N_CHECKED_ROWS, TOLERANCE = 100, 1e-4


def to_onnx(estimator: Any, X: Any) -> Any:
    """Export a linear model to ONNX, with its calibration and its decision rule.

    The ONNX model predicts as the estimator does now, so set `threshold`, `min_labels`
    and `max_labels` first. This needs ``pip install 'sklmulti[onnx]'``.

    Read more in the :ref:`User Guide <shipping>`.

    Parameters
    ----------
    estimator : fitted linear classifier, or a Pipeline or search that ends in one
        :class:`~sklmulti.RobustHingeClassifier`, its CV form,
        :class:`~sklmulti.SigmoidClassifier`, :class:`~sklmulti.SoftmaxClassifier`, or
        :class:`~sklmulti.OneVsAllClassifier` over a linear base. The steps before it
        may be `TextVectorizer`, `CountVectorizer`, `TfidfVectorizer`, or any that
        skl2onnx converts.
    X : array-like, sparse matrix, data frame or list of str
        Typical rows, as `estimator.predict` takes them. The ONNX model has one dense
        input "X" of their dtype and shape, for any number of rows. For a data frame it
        has an input of shape (n_samples, 1) for each column in use, by that name.

    Returns
    -------
    model : onnx.ModelProto
        Its output "label" holds each row's class or, for a multilabel target, a 0/1
        matrix. Its output "probabilities" is that of `predict_proba`. Its metadata
        "labels" names their columns, as a JSON list.

    Raises
    ------
    ValueError
        If the model takes 2 GiB or more, if a step cannot be converted, or if the
        converted steps change a probability by over 1e-4 on up to 100 rows of X.

    Examples
    --------
    >>> import onnxruntime
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklmulti import SigmoidClassifier
    >>> from sklmulti.export import to_onnx
    >>> texts = ["rye loaf", "rye starter", "wild starter", "sharp knife"] * 5
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()] * 5
    >>> tagger = make_pipeline(TfidfVectorizer(), SigmoidClassifier()).fit(texts, tags)
    >>> model = to_onnx(tagger, texts)
    >>> session = onnxruntime.InferenceSession(model.SerializeToString())
    >>> session.run(["label"], {"X": ["A loaf of rye!", "Wild starter"]})[0].tolist()
    [[1, 0], [0, 1]]
    """
    check_extra()
    view = linear_view(estimator, "to_onnx")
    if view.link is None:
        raise ValueError(
            f"Cannot export one-vs-all over {view.classifier.estimator!r}, whose "
            "probabilities are neither the sigmoid of its margins nor left to "
            "one-vs-all. Use a base such as LogisticRegression or LinearSVC, or use "
            "RobustHingeClassifier or SigmoidClassifier alone."
        )
    check_size(int(min(weight_bytes(view.coef))))
    X = _some_rows(X)
    features = adapt(estimator, X).X  # which refuses rows that the estimator does
    check_same_length("X and its features", count_rows(X), count_rows(features))

    g = Graph()
    inputs = Inputs(g, X)
    columns = side_by_side(g, add_steps(g, view.steps, inputs))
    _add_classifier(g, view, columns.value, sparse.issparse(features))
    check_size(_size(g.model))
    if view.steps:
        _check(g.model, inputs.sample, estimator.predict_proba(X), view)
    return g.model


def _some_rows(X: Any) -> Any:
    if isinstance(X, str) or not (hasattr(X, "shape") or isinstance(X, list | tuple)):
        raise ValueError(
            "X must hold some rows of the estimator's input, such as an array, a data "
            f"frame or a list of texts; got {type(X).__name__}."
        )
    if (n_rows := count_rows(X)) == 0:
        raise ValueError(
            "X must hold at least one row of the estimator's input; got 0."
        )
    return take_rows(X, slice(0, n_rows, -(-n_rows // N_CHECKED_ROWS)))


def _add_classifier(g: Graph, view: LinearView, X: Any, sparse_rows: bool) -> None:
    model = view.classifier
    margins = add_margins(g, view, X, sparse_rows)
    proba, shape = add_probabilities(g, view, margins), [N_ROWS, len(model.labels_)]
    if view.labels.exclusive:
        classes = add_class(g, view, margins, proba)
        label: Any = classes, class_names(model).dtype, [N_ROWS]
    else:
        label = add_labels(g, view, margins, proba), np.int64, shape
    g.finish({OUTPUTS[0]: label, OUTPUTS[1]: (proba, np.float64, shape)})
    names = json.dumps(model.labels_.tolist(), default=str)
    g.model.metadata_props.add(key="labels", value=names)


def _size(model: Any) -> int:
    """Add up the parts, each with its header, since protobuf cannot measure 2 GiB."""
    parts = *model.graph.node, *model.graph.initializer, *model.metadata_props
    return sum(part.ByteSize() + 8 for part in (*parts, *model.graph.input)) + 1024


def _check(
    model: Any, sample: dict[str, Any], expected: Floats, view: LinearView
) -> None:
    """Refuse steps that were converted to something else."""
    session = open_session(model)
    size = rows_per_batch(view.classifier.n_features_in_)
    for rows in row_batches(len(expected), size):
        feed = {
            name: values[rows].toarray() if sparse.issparse(values) else values[rows]
            for name, values in sample.items()
        }
        (proba,) = session.run([OUTPUTS[1]], feed)
        if not (error := np.abs(proba - expected[rows]).max()) <= TOLERANCE:
            steps = ", ".join(type(step).__name__ for step in view.steps)
            raise ValueError(
                f"In ONNX, the steps before the classifier ({steps}) change a "
                f"probability on X by {error:.2g}, where {TOLERANCE:g} is allowed. "
                "skl2onnx converts one of them inexactly, or only to float32. Replace "
                "it, or export only the steps after it."
            )
