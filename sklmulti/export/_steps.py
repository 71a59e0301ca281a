"""The graph of a Pipeline's transformers.

skl2onnx converts each transformer alone. They are put together here, which lets texts
and columns of different types meet, and leaves skl2onnx's registry as it is.
"""

from copy import deepcopy
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import (
    CountVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
)

from ..feature_extraction import TextVectorizer
from ._columns import Block, Inputs, select, side_by_side
from ._graph import DOMAIN_VERSIONS, ML, OPSET, Graph, open_session
from ._text import add_text_vectorizer, add_tfidf, add_unit_rows, add_vectorizer

Data = Inputs | list[Block]
FLOAT64 = np.dtype(np.float64)
# skl2onnx takes about ten seconds for this many quantiles, and minutes for 1,000.
MAX_QUANTILES = 127


def add_steps(g: Graph, steps: list[Any], data: Data) -> list[Block]:
    """Return the columns that the last of the steps gives."""
    for step in steps:
        data = _add_step(g, step, data)
    return _blocks(data)


def _blocks(data: Data) -> list[Block]:
    return data.columns() if isinstance(data, Inputs) else data


def _add_step(g: Graph, step: Any, data: Data) -> Data:
    kind = type(step)  # a subclass may transform in its own way
    if step in (None, "passthrough") or (kind is FunctionTransformer and not step.func):
        return data
    if isinstance(step, FrozenEstimator):
        return _add_step(g, step.estimator, data)
    if isinstance(step, Pipeline):
        return add_steps(g, [inner for _, inner in step.steps], data)
    if kind is FeatureUnion:
        parts = [(n, part, data) for n, part in step.transformer_list if part != "drop"]
        return _add_parts(g, step, parts)
    if kind is ColumnTransformer:
        return _add_parts(g, step, _split_columns(g, step, data))
    if kind in (CountVectorizer, TfidfVectorizer):
        X = add_vectorizer(g, step, g.Reshape(_blocks(data)[0].value, [-1]))
        return [Block(X, FLOAT64, len(step.vocabulary_))]
    if kind is TextVectorizer:
        X = add_text_vectorizer(g, step, g.Reshape(_blocks(data)[0].value, [-1]))
        return [Block(X, FLOAT64, len(step.idf_))]
    if kind is TfidfTransformer:
        counts = side_by_side(g, _blocks(data))
        return [counts._replace(value=add_tfidf(g, step, counts.value))]
    if kind is Normalizer:
        rows = side_by_side(g, _blocks(data))
        return [rows._replace(value=add_unit_rows(g, step.norm, rows.value))]
    if kind is QuantileTransformer and step.n_quantiles_ > MAX_QUANTILES:
        raise ValueError(
            f"Cannot export QuantileTransformer with {step.n_quantiles_} quantiles, as "
            f"skl2onnx is too slow on more than {MAX_QUANTILES}. Lower n_quantiles, or "
            "export only the steps after it."
        )
    return [_add_by_skl2onnx(g, step, _blocks(data))]


def _add_parts(g: Graph, step: Any, parts: list[tuple[str, Any, Data]]) -> list[Block]:
    outputs = []
    for name, transformer, data in parts:
        blocks = add_steps(g, [transformer], data)
        if (weight := (step.transformer_weights or {}).get(name)) is not None:
            block = side_by_side(g, blocks)
            blocks = [block._replace(value=g.Mul(block.value, float(weight)))]
        outputs += blocks
    return outputs


def _split_columns(g: Graph, step: Any, data: Data) -> list[tuple[str, Any, Data]]:
    """Return each part of a ColumnTransformer that has columns, with those."""
    names = getattr(step, "feature_names_in_", None)
    parts: list[tuple[str, Any, Data]] = []
    left = np.arange(step.n_features_in_)
    for name, transformer, key in step.transformers_:
        own = (
            left if name == "remainder" else _positions(key, names, step.n_features_in_)
        )
        left = np.setdiff1d(left, own)
        if transformer == "drop" or len(own) == 0:
            continue
        if isinstance(data, Inputs) and data.names is not None:
            known = data.names if names is None else names
            blocks = data.columns([known[j] for j in own])
        else:
            blocks = select(g, _blocks(data), own)
        parts.append((name, transformer, blocks))
    return parts


def _positions(key: Any, names: Any, n_columns: int) -> NDArray[Any]:
    """Turn names, positions, a mask or a slice into positions."""

    def position(column: Any, offset: int = 0) -> Any:
        return list(names).index(column) + offset if isinstance(column, str) else column

    if isinstance(key, slice):  # A slice of names includes its end.
        key = slice(position(key.start), position(key.stop, 1), key.step)
    else:
        key = [position(column) for column in ([key] if np.isscalar(key) else key)]
    return np.arange(n_columns)[key]


def _add_by_skl2onnx(g: Graph, step: Any, blocks: list[Block]) -> Block:
    # skl2onnx lags behind scikit-learn, so only the steps that need it import it.
    try:
        import skl2onnx
    except ImportError as error:
        raise ImportError(
            f"{type(step).__name__} is converted by skl2onnx, which cannot be imported "
            f"with scikit-learn {sklearn.__version__}: {error}. Upgrade skl2onnx, or "
            "fit and export with an earlier scikit-learn."
        ) from error
    failure = None
    # Some of the operators that skl2onnx writes exist only for float32.
    for precision in np.float64, np.float32:
        groups = _input_groups(step, blocks, precision)
        types = [
            (f"input_{i}", _tensor_type(dtype, sum(block.width for block in group)))
            for i, (dtype, group) in enumerate(groups)
        ]
        try:
            model = skl2onnx.convert_sklearn(
                deepcopy(step),
                initial_types=types,
                target_opset={"": OPSET, ML: DOMAIN_VERSIONS[ML]},
            )
            (output,) = open_session(model).get_outputs()
            width = _width(step, output.shape)
        except Exception as error:  # neither library has a base class for its errors
            failure = error
            continue
        value = g.inline(
            model, [side_by_side(g, b, dtype).value for dtype, b in groups]
        )
        value = g.Reshape(value, [-1, width])
        if output.type == "tensor(string)":
            return Block(value, np.dtype(object), width)
        return Block(g.cast(value, FLOAT64), FLOAT64, width)
    raise ValueError(
        f"Cannot export {type(step).__name__}, as skl2onnx cannot convert it. Replace "
        "it, or export only the steps after it. The cause: "
        + str(failure).strip().split("\n")[0]
    ) from failure


def _width(step: Any, shape: list[Any]) -> int:
    """Return a step's number of columns, unless its conversion has another."""
    found = shape[1] if len(shape) == 2 and isinstance(shape[1], int) else None
    if found and not hasattr(step, "get_feature_names_out"):
        return found
    if found not in (None, width := len(step.get_feature_names_out())):
        raise ValueError(f"It has {width} columns, and its conversion has {found}.")
    return width


def _input_groups(
    step: Any, blocks: list[Block], precision: Any
) -> list[tuple[Any, list[Block]]]:
    """Return the type and the blocks of each of a step's inputs."""
    if isinstance(step, OneHotEncoder | OrdinalEncoder):  # each column keeps its kind
        kinds = {"O": object, "f": precision}
        return [(kinds.get(block.dtype.kind, np.int64), [block]) for block in blocks]
    return [(object if any(b.dtype == object for b in blocks) else precision, blocks)]


def _tensor_type(dtype: Any, width: int) -> Any:
    from skl2onnx.common import data_types as types

    return {
        object: types.StringTensorType,
        np.int64: types.Int64TensorType,
        np.float32: types.FloatTensorType,
        np.float64: types.DoubleTensorType,
    }[dtype]([None, width])
