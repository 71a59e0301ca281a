"""Fit on the training rows of folds, so that a model can be judged on the others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from .._parallel.blocks import (
    Workers,
    count_threads,
    map_blocks,
    map_on_threads,
    uses_threads,
)
from .._parallel.threads import single_threaded_blas
from .._utils.types import Indices
from ..model_selection._folds import naming_fold, split_rows
from ..model_selection._split import Split
from .data import TrainingData
from .labels import LabelFacts
from .warning_log import shared_process

Fitted = TypeVar("Fitted")

# The most values in X, and features times labels, of fits that run at the same time.
SMALL_X, SMALL_MODEL = 2**23, 2**22


@dataclass(frozen=True)
class FitContext:
    """What a fit is told besides its data and the estimator's parameters."""

    workers: Workers
    is_fold: bool = False  # the model will only score held-out rows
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
    def splits(self) -> list[Split]:
        """The (train, test) rows of each fold, which are found on first use."""
        data = self.data
        return split_rows(self.cv, data.X, data.target, data.groups, data.weight > 0)

    def fit(
        self,
        fit: Callable[[TrainingData, FitContext], Fitted],
        context: FitContext,
    ) -> Iterator[tuple[Fitted, TrainingData]]:
        """Yield what `fit` returns for each fold, and the fold's test rows.

        Nothing is done until a fold is asked for.
        """
        splits, workers = self.splits, context.workers
        trains = [(index, train) for index, (train, _) in enumerate(splits)]
        context = replace(context, is_fold=True)
        if self.at_once_in == "processes":  # one bar counts the folds
            context = replace(context, workers=workers._replace(verbose=0))
        work = partial(_fit_fold, fit, context, len(splits))
        if self.at_once_in == "processes":
            options: Any = {
                "prefer": "processes",
                "sizes": [1] * len(trains),
                "unit": "fold",
            }
            models = map_blocks(work, self.data, trains, **workers._asdict(), **options)
        elif (n_jobs := self.count_threads(workers)) != 1:
            models = iter(map_on_threads(partial(work, self.data), trains, n_jobs))
        else:
            models = (work(self.data, train) for train in trains)
        for _, test in splits:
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
