"""Score validated rows in batches, in parallel."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import is_
from typing import Any, NamedTuple

from .._parallel.blocks import map_blocks
from .._scoring.adapter import Result, parts_of
from .._scoring.scores import Scores
from .._utils.rows import count_rows, row_batches, take_rows


class BatchScorer(NamedTuple):
    """A fitted model's way to score rows."""

    scores: Callable[[Any], Scores]  # of one batch
    batch_rows: int
    n_jobs: int | None

    def map(
        self, X: Any, function: Callable[..., Result], *by_row: Any
    ) -> Iterator[Result]:
        """Yield `function(scores, *parts of by_row)` for each batch of X."""
        if (n_rows := count_rows(X)) <= self.batch_rows:
            return iter([function(self.scores(X), *by_row)])
        batches, shared = row_batches(n_rows, self.batch_rows), (self.scores, X, by_row)
        work = partial(_on_batch, function)
        return map_blocks(work, shared, batches, n_jobs=self.n_jobs)


class LastResult:
    """What a function last returned, for work that every request would repeat."""

    _entry: tuple[tuple[Any, ...], Any] = (), None

    def get(self, function: Callable[..., Result], *values: Any) -> Result:
        """Call the function, unless it was last given the very same objects."""
        last_values, result = self._entry  # one read, which is safe among threads
        if not (last_values and all(map(is_, values, last_values))):
            self._entry = _, result = values, function(*values)
        return result


def _on_batch(
    function: Callable[..., Result], shared: tuple[Any, ...], rows: slice
) -> Result:
    scores, X, by_row = shared
    return function(scores(take_rows(X, rows)), *parts_of(by_row, rows))
