"""The graph's inputs, and the blocks of columns that pass from step to step."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.frames import as_frame
from ._graph import Graph, Value

N_ROWS = "n_samples"
OUTPUTS = "label", "probabilities"


class Block(NamedTuple):
    """A matrix in the graph. Strings have the dtype `object`."""

    value: Value
    dtype: np.dtype[Any]
    width: int


class Inputs:
    """A sample of X as the graph takes it: one tensor, or one per column of a frame.

    A column becomes an input only when a step asks for it.
    """

    def __init__(self, g: Graph, X: Any) -> None:
        self._g, self._X = g, X
        self._frame = as_frame(X)
        self._blocks: dict[str, Block] = {}
        self.sample: dict[str, Any] = {}
        self.names = None if self._frame is None else self._frame.columns

    def columns(self, names: list[Any] | None = None) -> list[Block]:
        """Return some columns of a frame, or all of X."""
        if self.names is None:
            return [self._declare("X", _as_array(self._X))]
        return [
            self._declare(str(name), self._frame.get_column(name).to_numpy()[:, None])
            for name in (self.names if names is None else names)
        ]

    def _declare(self, name: str, values: Any) -> Block:
        if name in OUTPUTS:
            raise ValueError(
                f"X has a column named {name!r}, as is an output of the ONNX model. "
                "Rename the column."
            )
        if name not in self._blocks:
            self.sample[name] = values = _as_tensor(name, values)
            value = self._g.input(name, values.dtype, [N_ROWS, *values.shape[1:]])
            if values.ndim == 1:
                value = self._g.Unsqueeze(value, [1])
            width = values.shape[1] if values.ndim == 2 else 1
            self._blocks[name] = Block(value, values.dtype, width)
        return self._blocks[name]


def _as_array(X: Any) -> Any:
    if sparse.issparse(X):
        return X.tocsr()
    # An array of NumPy's strings would pad every text to the longest.
    return np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)


def _as_tensor(name: str, values: Any) -> Any:
    if values.dtype.kind in "biuf":
        return values
    values = values.astype(object) if values.dtype.kind in "UT" else values
    odd = [value for value in values.flat if not isinstance(value, str)]
    if not odd:
        return values
    if len(odd) == values.size and np.array(odd).dtype.kind in "biuf":
        return np.array(odd).reshape(values.shape)
    raise ValueError(
        f"An input of ONNX holds only numbers or only strings, and {name!r} holds "
        f"{odd[0]!r}. Fill in missing strings, and pass columns of different types in "
        "a data frame."
    )


def select(g: Graph, blocks: list[Block], positions: NDArray[Any]) -> list[Block]:
    """Return columns by their positions among all those of the blocks."""
    starts = np.cumsum([0, *(block.width for block in blocks)])
    owners = np.searchsorted(starts, positions, side="right") - 1
    selected = []
    for owner, run in groupby(
        zip(owners, positions, strict=True), lambda pair: pair[0]
    ):
        own = np.array([position for _, position in run], np.int64) - starts[owner]
        value = g.Gather(blocks[owner].value, own, axis=1)
        selected.append(Block(value, blocks[owner].dtype, len(own)))
    return selected


def side_by_side(g: Graph, blocks: list[Block], dtype: Any = np.float64) -> Block:
    """Return one block of all the columns."""
    values = [b.value if b.dtype == dtype else g.cast(b.value, dtype) for b in blocks]
    value = values[0] if len(values) == 1 else g.Concat(*values, axis=1)
    return Block(value, np.dtype(dtype), sum(block.width for block in blocks))
