"""The second stage: from the evidence on a pair to the log-odds that it is right.

A logistic model starts from the first stage's log-odds, so that little data means
little change. A classifier sees its result beside the evidence, and the two are mixed.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from .._core.logistic import fit_logistic, log_loss
from .._parallel.blocks import map_blocks
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Floats, Mask
from .first_stage import Pairs
from .models import fit_weighted

# The L2 penalty of the logistic model, on columns of unit variance.
RIDGE = 20.0
# The ranker learns from all right pairs, and from a sample of about `MAX_PAIRS` wrong
# ones. Each wrong pair is drawn with a probability of at least `MIN_CHANCE`.
MAX_PAIRS, MIN_CHANCE = 250_000, 0.05
# Boosting needs this many right pairs. Its trees grow in number with their square root.
MIN_RIGHT_PAIRS, MIN_TREES, MAX_TREES = 1000, 30, 150
BOOSTING = {
    "learning_rate": 0.08,
    "max_leaf_nodes": 31,
    "min_samples_leaf": 100,
    "l2_regularization": 10.0,
    "max_features": 0.3,
    "early_stopping": False,
}
# The weights that are tried for the classifier, in its average with the logistic model.
SHARES = np.linspace(0.2, 1, 9)
# The classifier's columns are rounded to this many steps per standard deviation. With
# under 256 distinct values, boosting skips its weighted quantiles, which are slow.
STEPS_PER_UNIT, MAX_STEPS = 24, 126
# Its first column is the logistic model's log-odds, with this centre and scale.
LOG_ODDS_CENTRE, LOG_ODDS_SCALE = -3.0, 3.0
MAX_LOG_ODDS = 20.0


class Examples(NamedTuple):
    """The pairs of held-out rows, and which of those have a true label."""

    pairs: Pairs
    right: Mask
    weight: Floats  # of each row


@dataclass(frozen=True)
class Ranker:
    """A logistic model, and perhaps a classifier. The estimator stores the fields."""

    centre: Floats  # this and `scale` standardise the evidence
    scale: Floats
    coef: Floats  # of the scaled evidence, then the intercept
    easy: float  # wrong pairs below this first-stage probability were subsampled
    classifier: Any = None
    share: float = 0.0  # of the classifier

    def rerank(self, pairs: Pairs) -> Floats:
        """Return the log-odds of both models together."""
        return _mix(self.predict_both(pairs), self.share)

    def predict_both(self, pairs: Pairs) -> Floats:
        """Return the log-odds of the logistic model, and those of the classifier."""
        log_odds = pairs.log_odds.ravel()
        evidence = pairs.evidence.reshape(len(log_odds), -1)
        linear = nonlinear = self.linear(evidence, log_odds)
        if self.classifier is not None:
            with _openmp().limit(limits=1):
                proba = self.classifier.predict_proba(self.features(evidence, linear))
            nonlinear = special.logit(np.asarray(proba[:, 1], np.float64))
            nonlinear = np.clip(nonlinear, -MAX_LOG_ODDS, MAX_LOG_ODDS)
            # Undo the rise in the log-odds that came from sampling the wrong pairs.
            nonlinear += np.log(_keep_probability(log_odds, self.easy))
        return np.reshape([linear, nonlinear], (2, *pairs.labels.shape))

    def linear(self, evidence: Any, log_odds: Floats) -> Floats:
        """Return the logistic model's log-odds."""
        coef = self.coef[:-1] / self.scale
        shift = self.coef[-1] - self.centre @ coef
        return log_odds + np.einsum("ij,j->i", evidence, coef) + shift

    def features(self, evidence: Any, linear: Floats) -> Floats:
        """Return the columns that the classifier sees."""
        table = np.column_stack([linear, evidence])
        table -= np.append(LOG_ODDS_CENTRE, self.centre)
        table *= STEPS_PER_UNIT / np.append(LOG_ODDS_SCALE, self.scale)
        np.clip(np.rint(table, out=table), -MAX_STEPS, MAX_STEPS, out=table)
        table /= STEPS_PER_UNIT
        return table


def fit_ranker(
    examples: Examples, classifier: Any, seed: int, n_jobs: int | None
) -> tuple[Ranker, Floats]:
    """Return a ranker fitted on all rows, and out-of-fold log-odds of all pairs.

    Those come from two more rankers, fitted on the odd rows and on the even ones.
    """
    pairs, right, weight = examples
    easy = _sampling_cutoff(pairs.log_odds)
    draws = np.random.RandomState(seed).random_sample(right.shape)
    kept = right | (draws < _keep_probability(pairs.log_odds, easy))
    n_rarer = min(np.count_nonzero(right), np.count_nonzero(~right))
    if classifier is None and n_rarer >= MIN_RIGHT_PAIRS:
        n_trees = min(MAX_TREES, MIN_TREES + int(n_rarer**0.5))
        classifier = HistGradientBoostingClassifier(
            max_iter=n_trees, random_state=seed, **BOOSTING
        )
    odd = np.arange(len(weight)) % 2 == 1
    parts = [np.ones_like(odd), odd, ~odd]
    shared = examples, kept, easy, classifier
    (ranker, _), *halves = map_blocks(_fit_part, shared, parts, n_jobs=n_jobs)
    both = np.empty((2, *right.shape))
    both[:, ~odd], both[:, odd] = (result for _, result in halves)
    if ranker.classifier is not None:
        losses = [log_loss(_mix(both, s), right, weight[:, None]) for s in SHARES]
        ranker = replace(ranker, share=float(SHARES[np.argmin(losses)]))
    return ranker, _mix(both, ranker.share)


def _mix(both: Floats, share: float) -> Floats:
    linear, nonlinear = both
    return np.clip(linear + share * (nonlinear - linear), -MAX_LOG_ODDS, MAX_LOG_ODDS)


def _fit_part(
    shared: tuple[Examples, Mask, float, Any], is_train: Mask
) -> tuple[Ranker, Floats]:
    """Fit on the kept pairs of some rows, and score all pairs of the other rows."""
    (pairs, right, weight), kept, easy, classifier = shared
    kept = kept & is_train[:, None]
    evidence, log_odds, y = pairs.evidence[kept], pairs.log_odds[kept], right[kept]
    weight = weight[np.nonzero(kept)[0]]

    ranker = _fit_linear(evidence, log_odds, y, weight, easy)
    if classifier is not None and y.any() and not y.all():
        features = ranker.features(evidence, ranker.linear(evidence, log_odds))
        ranker = replace(ranker, classifier=clone(classifier))
        with _openmp().limit(limits=1):
            fit_weighted(ranker.classifier, features, y.astype(int), weight)

    rows = np.flatnonzero(~is_train)
    both = np.empty((2, len(rows), right.shape[1]))
    for batch in row_batches(len(rows), rows_per_batch(8 * right.shape[1])):
        both[:, batch] = ranker.predict_both(pairs.take(rows[batch]))
    return ranker, both


def _fit_linear(
    evidence: Any, log_odds: Floats, y: Mask, weight: Floats, easy: float
) -> Ranker:
    share = weight / weight.sum() if len(weight) else weight
    centre, design = share @ evidence, np.ones((len(y), evidence.shape[1] + 1))
    columns = np.subtract(evidence, centre, out=design[:, :-1])
    # Rounding in a constant column must not be scaled up.
    scale = np.sqrt(np.einsum("i,ij,ij->j", share, columns, columns)) + 1e-3
    columns /= scale
    # Keeping wrong pairs with probability p raises the log-odds by -log(p).
    offset = log_odds - np.log(_keep_probability(log_odds, easy))
    coef = fit_logistic(design, offset, y, weight, RIDGE * np.eye(design.shape[1]))
    return Ranker(centre, scale, coef, easy)


def _sampling_cutoff(log_odds: Floats) -> float:
    """Return the least `Ranker.easy` that leaves at most `MAX_PAIRS` pairs."""
    if log_odds.size <= MAX_PAIRS:
        return 0.0
    sample = np.sort(log_odds, axis=None)[:: log_odds.size // 10_000 + 1]
    for easy in np.geomspace(1e-7, 1, 57):
        if log_odds.size * _keep_probability(sample, easy).mean() <= MAX_PAIRS:
            break
    return float(easy)


def _keep_probability(log_odds: Floats, easy: float) -> Floats:
    """Return the probability that a wrong pair is in the training sample."""
    if not easy:
        return np.ones(log_odds.shape)
    return np.clip(np.sqrt(special.expit(log_odds) / easy), MIN_CHANCE, 1)


@cache
def _openmp() -> ThreadpoolController:
    """Boosting is kept to one thread, so that `n_jobs` alone says how many work."""
    return ThreadpoolController().select(user_api="openmp")
