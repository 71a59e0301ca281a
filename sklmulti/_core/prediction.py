"""Score the rows of one of our estimators in batches, in parallel."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._parallel.blocks import map_blocks
from .._scoring.adapter import Adapter, Result, parts_of
from .._scoring.scores import Scores
from .._utils.rows import count_rows, row_batches, take_rows
from .._utils.targets import Target, aligned_target, indicator
from .._utils.types import Floats, Indices
from .._utils.validation import check_memory
from .decision import label_limits


class NativeAdapter(Adapter):
    """An estimator of sklmulti, and rows that it has validated."""

    def __init__(self, classifier: Any, X: Any) -> None:
        super().__init__(classifier, X)
        self.absent = classifier._absent
        self.inverse_propensity = classifier.inverse_propensity_
        self.unseen_inverse_propensity = classifier._unseen_inverse_propensity

    @property
    def thresholds(self) -> Floats | None:
        return self.classifier.thresholds_

    @property
    def labels(self) -> NDArray[Any]:
        return self.classifier.labels_

    def map_scores(
        self, function: Callable[..., Result], *by_row: Any, proba: bool = False
    ) -> Iterator[Result]:
        return self._map("_scores", function, *by_row)

    def _map(
        self, method: str, function: Callable[..., Result], *by_row: Any
    ) -> Iterator[Result]:
        model = self.classifier
        batches = row_batches(count_rows(self.X), model._batch_rows())
        if len(batches) <= 1:
            return iter([function(getattr(model, method)(self.X), *by_row)])
        work = partial(_on_batch, method, function)
        return map_blocks(work, (model, self.X, by_row), batches, n_jobs=model.n_jobs)

    def classes(self) -> Indices:
        """Return the column of each row's predicted class."""
        label_limits(self.classifier)
        choose = methodcaller("choose_class", self.thresholds)
        return np.concatenate(list(self._map("_class_scores", choose)))

    def predict(self, like: Target | None = None) -> Target:
        model = self.classifier
        if model._exclusive:
            classes = self.classes()
            Y = indicator(classes, np.arange(len(classes) + 1), len(self.labels))
        else:
            least, most = label_limits(model)
            least = min(least, int(np.count_nonzero(~model._absent)))
            choose = methodcaller("choose_labels", self.thresholds, least, most)
            Y, *others = self.map_scores(choose)
            if others:
                Y = sparse.csr_array(sparse.vstack([Y, *others], "csr"))
        return Target(Y, self.labels, model._target_kind, model._target_dtype)

    def read_target(self, y: Any, unknown: str = "error") -> Target:
        return aligned_target(y, self.labels, self.classifier._target_kind, unknown)

    def stack(self, function: Callable[[Scores], Floats], name: str) -> Floats:
        """Return a dense result for all rows. `name` is the method that wants it."""
        shape = (count_rows(self.X), len(self.labels))
        check_memory(shape, 8, name, "Call predict_top_k or predict instead.")
        if shape[0] <= self.classifier._batch_rows():
            return np.ascontiguousarray(next(self.map_scores(function)))
        out, start = np.empty(shape), 0
        for part in self.map_scores(function):
            out[start : start + len(part)] = part
            start += len(part)
        return out


def _on_batch(
    method: str, function: Callable[..., Result], shared: tuple[Any, ...], rows: slice
) -> Result:
    model, X, by_row = shared
    scores = getattr(model, method)(take_rows(X, rows))
    return function(scores, *parts_of(by_row, rows))
