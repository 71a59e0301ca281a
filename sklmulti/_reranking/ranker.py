"""The second stage: from the evidence on a pair to the log-odds that it is right.

A logistic model starts from the first stage's log-odds, so that little data means
little change. The ranker sees its result beside the evidence, and the two are mixed.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from .._parallel.blocks import map_blocks
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Floats, Mask
from .first_stage import Pairs
from .models import fit_weighted

N_PARTS = 2
RIDGE, MAX_NEWTON_STEPS = 20.0, 30
MAX_PAIRS = 200_000
MIN_RIGHT_PAIRS = 500
MIN_SHARE = 0.2
GRID, GRID_STEPS = 24, 126
MAX_LOG_ODDS = 20.0
HP = dict(
    learning_rate=0.07,
    max_leaf_nodes=24,
    min_samples_leaf=100,
    l2_regularization=10.0,
    max_features=0.3,
)
ITER = 150


class Examples(NamedTuple):
    """Held-out rows by candidates, and which of those are right."""

    pairs: Pairs
    right: Mask
    weight: Floats  # of each row


@dataclass(frozen=True)
class Ranker:
    """A logistic model, and perhaps a classifier. A model stores its fields."""

    centre: Floats
    scale: Floats
    coef: Floats  # of the scaled evidence, then the intercept
    classifier: Any
    easy: float  # wrong pairs of a lower first-stage probability were thinned out

    def linear(self, evidence: Any, log_odds: Floats) -> Floats:
        """Return the logistic model's log-odds."""
        coef = self.coef[:-1] / self.scale
        shift = self.coef[-1] - self.centre @ coef
        return log_odds + np.einsum("ij,j->i", evidence, coef) + shift

    def features(self, evidence: Any, linear: Floats) -> NDArray[np.float64]:
        """Return what the classifier sees: scaled columns, of few distinct values."""
        table = np.column_stack(
            [(linear + 3) / 3, (evidence - self.centre) / self.scale]
        )
        return np.clip(np.rint(table * GRID), -GRID_STEPS, GRID_STEPS) / GRID

    def judge(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """Return the log-odds of the logistic model, and of the classifier."""
        shape, log_odds = pairs.log_odds.shape, pairs.log_odds.ravel()
        evidence = pairs.evidence.reshape(len(log_odds), len(pairs.names))
        linear = learnt = self.linear(evidence, log_odds)
        if self.classifier is not None:
            with _one_thread():
                proba = self.classifier.predict_proba(self.features(evidence, linear))
            learnt = special.logit(np.asarray(proba[:, 1], np.float64))
            learnt = np.clip(learnt, -MAX_LOG_ODDS, MAX_LOG_ODDS)
            learnt += np.log(_kept_share(log_odds, self.easy))
        return linear.reshape(shape), learnt.reshape(shape)


def fit_rankers(
    examples: Examples, classifier: Any, seed: int, n_jobs: int | None
) -> tuple[list[Ranker], float, Floats]:
    """Return the rankers, the share of their classifiers, and out-of-fold log-odds."""
    shared = examples, classifier, seed
    fitted = list(map_blocks(_fit_part, shared, range(N_PARTS), n_jobs=n_jobs))
    linear, learnt = np.empty((2, *examples.right.shape))
    for part, (_, judged) in enumerate(fitted):
        linear[part::N_PARTS], learnt[part::N_PARTS] = judged
    rankers, share = [ranker for ranker, _ in fitted], 0.0
    if any(ranker.classifier is not None for ranker in rankers):
        share = _best_share(linear, learnt - linear, examples)
    return rankers, share, mix(linear, learnt, share)


def rerank(pairs: Pairs, rankers: list[Ranker], share: float) -> Floats:
    """Return the log-odds of new pairs."""
    if not rankers:
        return pairs.log_odds
    linear, learnt = np.mean([ranker.judge(pairs) for ranker in rankers], axis=0)
    return mix(linear, learnt, share)


def mix(linear: Floats, learnt: Floats, share: float) -> Floats:
    """Return the log-odds of both models together."""
    return np.clip(linear + share * (learnt - linear), -MAX_LOG_ODDS, MAX_LOG_ODDS)


def _fit_part(shared: tuple[Examples, Any, int], part: int) -> tuple[Ranker, Floats]:
    """Fit on all rows but those of a part, and judge these."""
    (pairs, right, weight), classifier, seed = shared
    learns = np.arange(len(weight)) % N_PARTS != part
    easy = _easy(pairs.log_odds[learns])
    kept_share = _kept_share(pairs.log_odds, easy)
    draws = np.random.RandomState((seed + part) % 2**32).random_sample(right.shape)
    kept = (right | (draws < kept_share)) & learns[:, None]
    evidence, log_odds, y = pairs.evidence[kept], pairs.log_odds[kept], right[kept]
    weight = weight[np.nonzero(kept)[0]]

    # Thinning out the wrong pairs raises the log-odds of those that are left.
    offset = log_odds - np.log(kept_share[kept])
    ranker = Ranker(*_fit_logistic(evidence, offset, y, weight), None, easy)
    n_rarer = min(np.count_nonzero(y), np.count_nonzero(~y))
    if n_rarer >= (MIN_RIGHT_PAIRS if classifier is None else 1):
        model = (
            _boosting(n_rarer, seed + part) if classifier is None else clone(classifier)
        )
        features = ranker.features(evidence, ranker.linear(evidence, log_odds))
        with _one_thread():
            fit_weighted(model, features, y.astype(int), weight)
        ranker = Ranker(**vars(ranker) | {"classifier": model})

    rows = np.flatnonzero(~learns)
    judged = np.empty((2, len(rows), right.shape[1]))
    for batch in row_batches(len(rows), rows_per_batch(8 * right.shape[1])):
        judged[:, batch] = ranker.judge(pairs.take(rows[batch]))
    return ranker, judged


def _boosting(n_right: int, seed: int) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(
        max_iter=int(min(ITER, 30 + n_right**0.5)),
        early_stopping=False,
        random_state=seed % 2**32,
        **HP,
    )


def _easy(log_odds: Floats) -> float:
    """Return the probability at which thinning leaves about `MAX_PAIRS`."""
    if log_odds.size <= MAX_PAIRS:
        return 0.0
    sample = np.sort(log_odds, axis=None)[:: log_odds.size // 10_000 + 1]
    cuts = np.geomspace(1e-7, 1, 57)
    sizes = [log_odds.size * _kept_share(sample, cut).mean() for cut in cuts]
    return float(
        cuts[min(np.count_nonzero(np.array(sizes) > MAX_PAIRS), len(cuts) - 1)]
    )


def _kept_share(log_odds: Floats, easy: float) -> Floats:
    """Return the chance that a wrong pair is learnt from."""
    if not easy:
        return np.ones(log_odds.shape)
    return np.clip((special.expit(log_odds) / easy) ** 0.5, 0.05, 1)


def _fit_logistic(
    evidence: Any, offset: Floats, y: Mask, weight: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the centre, scale and coefficients of a ridge model with an offset."""
    share = weight / max(weight.sum(), 1e-300)
    design = np.ones((len(y), evidence.shape[1] + 1))
    centre = share @ evidence
    design[:, :-1] = evidence - centre
    scale = np.sqrt(share @ design[:, :-1] ** 2) + 1e-3
    design[:, :-1] /= scale

    def objective(coef: Floats) -> float:
        return _log_loss(offset + design @ coef, y, weight) + RIDGE * coef @ coef / 2

    coef = np.zeros(design.shape[1])
    value = objective(coef)
    for _ in range(MAX_NEWTON_STEPS):
        proba = special.expit(offset + design @ coef)
        gradient = (weight * (proba - y)) @ design + RIDGE * coef
        scaled = design * np.sqrt(weight * proba * (1 - proba))[:, None]
        hessian = scaled.T @ scaled + RIDGE * np.eye(len(coef))
        step = linalg.lstsq(hessian, gradient)[0]
        if gradient @ step <= 1e-7 * value:
            return centre, scale, coef - step
        while (trial := objective(coef - step)) > value:
            step /= 2
        coef, value = coef - step, trial
    return centre, scale, coef


def _log_loss(log_odds: Floats, y: Mask, weight: Floats) -> float:
    return float(np.sum(weight * np.logaddexp(0, np.where(y, -log_odds, log_odds))))


def _best_share(linear: Floats, change: Floats, examples: Examples) -> float:
    shares = np.linspace(MIN_SHARE, 1, 9)
    weight = examples.weight[:, None]
    losses = [_log_loss(linear + s * change, examples.right, weight) for s in shares]
    return float(shares[np.argmin(losses)])


_CONTROLLER = ThreadpoolController()


def _one_thread() -> Any:
    """Keep OpenMP to this thread, as boosting's sums depend on the number of cores."""
    return _CONTROLLER.select(user_api="openmp").limit(limits=1)
