"""Keep the sizes of the classes from outweighing the evidence of wide rows.

With more features than rows, the training rows get large margins and new rows small
ones. A class's mean margin, which follows its size, is then too large beside them, and
the commonest classes win. Held-out rows tell what share of it to keep.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._core.base import fit_untuned_scorer
from .._core.folds import FitContext, Folds
from .._scoring.links import CERTAIN
from .._utils.compressed import drop_empty_columns
from .._utils.label_weights import weight_unit
from .._utils.types import Floats
from .search import ENOUGH_ROWS, LUCKY_POSITIVES

SHARES = np.array([1, 1 / 2, 1 / 4, 1 / 16])
# With more rows, or more for each feature, new rows get margins of the right size.
MOST_ROWS, MOST_ROWS_PER_FEATURE = 5000, 2


def with_prior_share(
    estimator: Any, probe: Any, folds: Folds, context: FitContext
) -> FitContext:
    """Add the share at which the probe is right on most held-out rows."""
    chosen_by_user = not isinstance(getattr(estimator, "pos_weight", None), str | None)
    has_classes = folds.data.target.kind == "classes"
    if not has_classes or chosen_by_user or not estimator.fit_intercept:
        return context
    if np.ptp(folds.data.Y.T @ folds.data.weight) == 0:
        return context
    if (n_rows := folds.distinct.Y.shape[0]) > MOST_ROWS:  # before X is read or copied
        return context
    data = folds.data.with_weight()
    if n_rows > MOST_ROWS_PER_FEATURE * len(drop_empty_columns(data.X)[1]):
        return context

    mean_row = (data.X.T @ (data.weight / data.weight.sum()))[None]
    n_right, unit = LUCKY_POSITIVES * (SHARES == 1), weight_unit(data.weight)
    quiet = replace(context, workers=context.workers._replace(verbose=0))
    fit = partial(fit_untuned_scorer, probe)
    for scorer, test in folds.fit(fit, quiet, ENOUGH_ROWS):
        margins, (levels,) = (
            np.vstack(list(scorer.map(X, lambda scores: scores.to_dense())))
            for X in (test.X, mean_row)
        )
        for index, share in enumerate(SHARES):
            best = (margins - excess(levels, share)).round(6).argmax(axis=1)
            right = test.weight[best == test.Y.indices]
            n_right[index] += right.sum() / unit
    share = SHARES[n_right.round(6).argmax()]
    return context if share == 1 else replace(context, priors=(mean_row, share))


def excess(levels: Floats, share: float) -> Floats:
    """Return what to take from the intercepts of models with these mean margins."""
    varies = np.abs(levels) < CERTAIN / 2
    common = levels[varies].mean() if varies.sum() > 1 else 0.0
    return np.where(varies, (1 - share) * (levels - common), 0.0)
