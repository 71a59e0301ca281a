"""Fit on the training rows of folds, so that a model can be judged on the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from .._parallel.blocks import (
    Workers,
    count_threads,
    map_blocks,
    map_on_threads,
    uses_threads,
)
from .._parallel.threads import single_threaded_blas
from .._utils.types import Floats, Indices
from ..model_selection._distinct import DistinctRows
from ..model_selection._folds import naming_fold, split_rows
from ..model_selection._split import Split
from .data import TrainingData
from .labels import LabelFacts
from .warning_log import shared_process

Fitted = TypeVar("Fitted")

# The most values in X, and features times labels, of fits that run at the same time.
SMALL_X, SMALL_MODEL = 2**23, 2**22
# More held-out rows than this hardly improve thresholds; see doc/evidence.rst.
ENOUGH_TO_TUNE = 6000
# A fold that holds out many times as many is thinned to about this, to spare memory.
MOST_TO_TUNE = 30_000


@dataclass(frozen=True)
class FitContext:
    """What a fit is told besides its data and the estimator's parameters."""

    workers: Workers
    is_fold: bool = False  # the model will only score held-out rows
    # An automatic penalty acts on the weights times these factors, at this strength.
    penalty_factor: Floats | None = None
    strength: float = 1.0
    # The mean row of X, and the share of each class's margin on it that is to be kept.
    priors: tuple[Floats, float] | None = None
    last_labels: LabelFacts | None = None  # of the fit that this one replaces
    # It is found in the caller's thread, since folds run in threads of our own.
    shared_process: int | None = field(default_factory=shared_process)


@dataclass(frozen=True)
class Folds:
    """The splits that a `cv` parameter makes of the rows that have a weight."""

    cv: Any
    data: TrainingData
    # Folds take turns, unless they can be fitted at once in "processes", or in
    # "threads", which suits fits that release the GIL and are not random.
    at_once_in: str | None = None

    @cached_property
    def distinct(self) -> DistinctRows:
        """The distinct rows of the data."""
        return DistinctRows.of(self.data.X, self.data.Y, self.data.weight)

    @cached_property
    def splits(self) -> list[Split]:
        """The (train, test) rows of each fold, which are found on first use."""
        data, (number, _, recurs) = self.data, self.distinct
        splits = split_rows(self.cv, data.X, data.target, data.groups, self.distinct)
        if data.groups is None or not isinstance(self.cv, Integral):
            return splits
        # A copy of a row may be in another group. It is no test of its original.
        new = [recurs[number[b]] | ~np.isin(number[b], number[a]) for a, b in splits]
        return [
            (a, b[n] if n.any() else b) for (a, b), n in zip(splits, new, strict=True)
        ]

    def first_splits(self, enough: float) -> list[Split]:
        """Return splits until they hold out `enough` distinct rows, and positives."""
        totals = self._evidence(test for _, test in self.splits)
        for n_splits, total in enumerate(totals, start=1):
            if total >= enough:
                return self.splits[:n_splits]
        return self.splits

    def _evidence(self, tests: Iterable[Indices]) -> Iterator[float]:
        """After each test set, yield the distinct rows so far, or positives if fewer.

        The positives of the commonest label do not count, so a rare class gets its due.
        """
        n_rows, counts = 0, np.zeros(self.data.Y.shape[1])
        for test in tests:
            Y = self.distinct.Y[np.unique(self.distinct.number[test])]
            n_rows, counts = n_rows + Y.shape[0], counts + Y.sum(axis=0, dtype=float)
            yield min(n_rows, counts.sum() - counts.max() * (len(counts) > 1))

    def thinned(self, rows: Indices, step: int) -> Indices:
        """Keep one in `step` of the distinct rows, with all their copies."""
        kept = rows[self.distinct.number[rows] % step == 0]
        return kept if len(kept) else rows

    def fit(
        self,
        fit: Callable[[TrainingData, FitContext], Fitted],
        context: FitContext,
        enough: float = np.inf,
        most: float = np.inf,
    ) -> Iterator[tuple[Fitted, TrainingData]]:
        """Yield what `fit` returns for each fold, and the fold's test rows.

        Nothing is done until a fold is asked for. If `cv` is a number, later folds are
        left out once `enough` rows are held out, and a fold's test rows are thinned if
        they are over twice `most`.
        """
        splits = self.first_splits(enough if isinstance(self.cv, Integral) else np.inf)
        workers = context.workers
        trains = [(index, train) for index, (train, _) in enumerate(splits)]
        context = replace(context, is_fold=True)
        if self.at_once_in == "processes":  # one bar counts the folds
            context = replace(context, workers=workers._replace(verbose=0))
        work = partial(_fit_fold, fit, context, len(splits))
        if self.at_once_in == "processes":
            bar: Any = {"sizes": [1] * len(trains), "unit": "fold", **workers._asdict()}
            models = map_blocks(work, self.data, trains, prefer="processes", **bar)
        elif (n_jobs := self.count_threads(workers)) != 1:
            models = iter(map_on_threads(partial(work, self.data), trains, n_jobs))
        else:
            models = (work(self.data, train) for train in trains)
        for _, test in splits:
            if isinstance(self.cv, Integral) and len(test) > 2 * most:
                (evidence,) = self._evidence([test])
                test = self.thinned(test, max(int(evidence // most), 1))
            yield next(models), self.data.take(test)
        next(models, None)  # which lets the workers go

    def count_threads(self, workers: Workers) -> int:
        """Return how many whole fits may run at once in threads.

        A small fit has too much serial work to keep several threads busy alone. Large
        ones take turns, so that one at a time is in memory, and so do those with
        progress bars.
        """
        if self.at_once_in != "threads" or workers.verbose or not uses_threads():
            return 1
        X, n_labels = self.data.X, self.data.Y.shape[1]
        small = X.size <= SMALL_X and X.shape[1] * n_labels <= SMALL_MODEL
        return count_threads(workers.n_jobs) if small else 1


def _fit_fold(
    fit: Callable[[TrainingData, FitContext], Fitted],
    context: FitContext,
    n_folds: int,
    data: TrainingData,
    fold: tuple[int, Indices],
) -> Fitted:
    index, rows = fold
    with naming_fold(index, n_folds), single_threaded_blas():
        return fit(data.take(rows), context)
