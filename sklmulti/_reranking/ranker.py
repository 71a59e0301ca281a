"""The second stage: from the evidence on a pair to the log-odds that it is right.

A logistic model starts from the first stage's log-odds, so that little data means
little change. A network, or the user's classifier, sees its result beside the
evidence, and the two are mixed.
"""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from .._core.logistic import fit_logistic, log_loss
from .._parallel.blocks import map_blocks
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Floats, Mask
from .first_stage import Pairs
from .models import fit_weighted
from .network import Network, fit_network, mean_network

# The L2 penalty of the logistic model, on columns of unit variance, and its tolerance.
RIDGE, TOL = 60.0, 1e-3
# The ranker learns from all right pairs, and from a sample of about `MAX_PAIRS` wrong
# ones. Each wrong pair is drawn with a probability of at least `MIN_CHANCE`.
MAX_PAIRS, MIN_CHANCE = 50_000, 0.05
# The network needs this many right pairs.
MIN_RIGHT_PAIRS = 300
# The weights that are tried for the second model, in its mean with the logistic one.
SHARES = np.linspace(0.2, 1, 5)
# The columns of the user's classifier are rounded to this many steps per standard
# deviation. With under 256 distinct values, boosting skips its slow weighted quantiles.
STEPS_PER_UNIT, MAX_STEPS = 24, 126
# The second model's first column is the logistic model's log-odds, standardised thus.
LOG_ODDS_CENTRE, LOG_ODDS_SCALE = -3.0, 3.0
MAX_LOG_ODDS = 20.0


class Examples(NamedTuple):
    """The pairs of held-out rows, and which of those have a true label."""

    pairs: Pairs
    right: Mask
    weight: Floats  # of each row


@dataclass(frozen=True)
class Ranker:
    """A logistic model, and perhaps a second one. The estimator stores the fields."""

    centre: Floats  # this and `scale` standardise the evidence
    scale: Floats
    coef: Floats  # of the scaled evidence, then the intercept
    easy: float  # wrong pairs below this first-stage probability were subsampled
    classifier: Any = None
    network: Any = None  # the arrays of a `Network`
    share: float = 0.0  # of either

    def rerank(self, pairs: Pairs) -> Floats:
        """Return the log-odds of both models together."""
        return _mix(self.predict_both(pairs), self.share)

    def predict_both(self, pairs: Pairs) -> Floats:
        """Return the log-odds of the logistic model, and those of the second."""
        log_odds = pairs.log_odds.ravel()
        evidence = pairs.evidence.reshape(len(log_odds), -1)
        linear = nonlinear = self.linear(evidence, log_odds)
        if self.network is not None:
            inputs = self.inputs(evidence, linear)
            nonlinear = linear + Network(*self.network).predict(inputs)
        elif self.classifier is not None:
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

    def inputs(self, evidence: Any, linear: Floats) -> Floats:
        """Return the standardised log-odds and evidence, and a column of ones."""
        table = np.column_stack([linear, evidence, np.ones(len(linear))])
        table -= np.concatenate([[LOG_ODDS_CENTRE], self.centre, [0]])
        table *= 1 / np.concatenate([[LOG_ODDS_SCALE], self.scale, [1]])
        limit = MAX_STEPS / STEPS_PER_UNIT
        return np.clip(table, -limit, limit, out=table)

    def features(self, evidence: Any, linear: Floats) -> Floats:
        """Return the columns that the user's classifier sees."""
        steps = np.rint(self.inputs(evidence, linear)[:, :-1] * STEPS_PER_UNIT)
        return steps / STEPS_PER_UNIT


def fit_ranker(
    examples: Examples, classifier: Any, seed: int, n_jobs: int | None
) -> tuple[Ranker, Floats]:
    """Return a ranker of all rows, and out-of-fold log-odds of all pairs.

    Those come from two rankers, fitted on the odd rows and on the even ones. If these
    have networks, their mean is the ranker of all rows.
    """
    pairs, right, weight = examples
    easy = _sampling_cutoff(pairs.log_odds)
    draws = np.random.RandomState(seed).random_sample(right.shape)
    kept = right | (draws < _keep_probability(pairs.log_odds, easy))
    start = _unfitted(pairs.evidence[kept], weight[np.nonzero(kept)[0]], easy)
    n_rarer = min(np.count_nonzero(right), np.count_nonzero(~right))
    has_network = classifier is None and n_rarer >= MIN_RIGHT_PAIRS and len(weight) > 1
    odd = np.arange(len(weight)) % 2 == 1
    parts = [odd, ~odd] if has_network else [odd, ~odd, np.ones_like(odd)]
    fit = partial(_fit_part, start, classifier, seed if has_network else None)
    fits = map_blocks(fit, (examples, kept), parts, n_jobs=n_jobs)
    rankers, scores = zip(*fits, strict=True)
    both = np.empty((2, *right.shape))
    both[:, ~odd], both[:, odd] = scores[:2]
    ranker = rankers[-1]
    if has_network:
        coef = np.mean([half.coef for half in rankers], axis=0)
        network = mean_network([half.network for half in rankers])
        ranker = replace(ranker, coef=coef, network=tuple(network))
    if has_network or ranker.classifier is not None:
        losses = [log_loss(_mix(both, s), right, weight[:, None]) for s in SHARES]
        ranker = replace(ranker, share=float(SHARES[np.argmin(losses)]))
    return ranker, _mix(both, ranker.share)


def _mix(both: Floats, share: float) -> Floats:
    linear, nonlinear = both
    return np.clip(linear + share * (nonlinear - linear), -MAX_LOG_ODDS, MAX_LOG_ODDS)


def _unfitted(evidence: Any, weight: Floats, easy: float) -> Ranker:
    """Return a ranker that standardises the evidence, and changes no log-odds."""
    share = weight / weight.sum()
    centre = share @ evidence
    # Rounding in a constant column must not be scaled up.
    scale = np.sqrt(share @ (evidence - centre) ** 2) + 1e-3
    return Ranker(centre, scale, np.zeros(len(centre) + 1), easy)


def _fit_part(
    ranker: Ranker,
    classifier: Any,
    network_seed: int | None,
    shared: tuple[Examples, Mask],
    is_train: Mask,
) -> tuple[Ranker, Floats]:
    """Fit on the kept pairs of some rows, and score all pairs of the other rows."""
    (pairs, right, weight), kept = shared[0], shared[1] & is_train[:, None]
    evidence, log_odds, y = pairs.evidence[kept], pairs.log_odds[kept], right[kept]
    weight = weight[np.nonzero(kept)[0]]
    # Keeping wrong pairs with probability p raises the log-odds by -log(p).
    rise = -np.log(_keep_probability(log_odds, ranker.easy))

    design = np.column_stack(
        [(evidence - ranker.centre) / ranker.scale, np.ones(len(y))]
    )
    penalty = RIDGE * np.eye(design.shape[1])
    coef = fit_logistic(design, log_odds + rise, y, weight, penalty, tol=TOL)
    ranker = replace(ranker, coef=coef)
    linear = ranker.linear(evidence, log_odds)
    if network_seed is not None:
        inputs, seed = ranker.inputs(evidence, linear), network_seed + int(is_train[0])
        network = fit_network(inputs, linear + rise, y, weight, seed)
        ranker = replace(ranker, network=network)
    elif classifier is not None and y.any() and not y.all():
        features = ranker.features(evidence, linear)
        ranker = replace(ranker, classifier=clone(classifier))
        with _openmp().limit(limits=1):
            fit_weighted(ranker.classifier, features, y.astype(int), weight)

    rows = np.flatnonzero(~is_train)
    both = np.empty((2, len(rows), right.shape[1]))
    for batch in row_batches(len(rows), rows_per_batch(64 * right.shape[1])):
        both[:, batch] = ranker.predict_both(pairs.take(rows[batch]))
    return ranker, both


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
    """A classifier is kept to one thread, so that `n_jobs` alone says how many work."""
    return ThreadpoolController().select(user_api="openmp")
