"""Choose each row's candidate labels, and gather the evidence on each."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special, stats

from .._core.data import TrainingData
from .._core.folds import FitContext
from .._parallel.threads import single_threaded_blas
from .._scoring.scores import SparseScores
from .._solvers.repeats import merge_rows
from .._utils.label_weights import weight_unit
from .._utils.rows import values_at
from .._utils.targets import indicator
from .._utils.types import Floats, Indices, Mask, Ranking
from .evidence import SOURCES
from .evidence.base import Candidates, Columns, TrainingView, with_gap
from .models import Named, best_labels, fit_model, takes_weights
from .vectors import as_csr
from .views import Span, View

# Each model and source ranks `DEPTH` times as many labels as there are candidates. The
# candidates are the labels with the largest sum of 1 / (RANK_OFFSET + rank).
DEPTH, RANK_OFFSET = 2, 5
# A model's probabilities are kept this far from 0 and 1, so its log-odds are bounded.
EPSILON = 1e-7


class Pairs(NamedTuple):
    """The (row, label) pairs of a batch, in arrays of rows by candidates."""

    labels: Indices
    log_odds: Floats  # of the first stage
    evidence: NDArray[np.float32]  # with a last axis of columns
    names: list[str]  # of those columns

    def take(self, rows: Indices) -> "Pairs":
        """Select some rows."""
        return Pairs(
            self.labels[rows], self.log_odds[rows], self.evidence[rows], self.names
        )


class Plan(NamedTuple):
    """What the first stages of all folds and of the last fit have in common."""

    models: Named
    spans: list[Span]
    descriptions: Any  # a row of X per label, or None
    described: Mask
    eligible: Mask  # the labels that can be candidates
    n_candidates: int
    n_neighbors: int
    seed: int


@dataclass(frozen=True)
class FirstStage:
    """Fitted models and sources of evidence. The estimator stores these fields."""

    models: Named
    views: list[tuple[Any, ...]]
    sources: list[tuple[str, int, dict[str, Any]]]  # name, view and fields
    # A tiny multiple of each label's rate, which ranks the labels that nothing has
    # proposed. It is negative for a label that cannot be a candidate.
    prior: Floats
    n_candidates: int
    exclusive: bool

    @classmethod
    def fit(cls, plan: Plan, given: TrainingData, context: FitContext) -> "FirstStage":
        """Fit everything on the same rows."""
        data = without_repeats(given, weight_unit(given.weight))
        models = []
        for name, model in plan.models:
            # Merged rows need weights, and have no groups.
            merges = takes_weights(model) and given.groups is None
            rows = _with_descriptions(data if merges else given, plan)
            models.append((name, fit_model(model, rows, context)))
        weight = data.weight
        with single_threaded_blas():
            views = [View.fit(data.X, weight, span) for span in plan.spans]
            sources = []
            for number, view in enumerate(views):
                train = TrainingView(
                    view.unit_rows(data.X),
                    data.Y,
                    weight,
                    _descriptions_in(view, plan),
                    plan.n_neighbors,
                    plan.seed,
                )
                for name, kind in SOURCES.items():
                    if (kind.per_view or number == 0) and (source := kind.fit(train)):
                        sources.append((name, number, vars(source)))
        prior = np.where(plan.eligible, 1e-9 * train.counts / weight.sum(), -1.0)
        exclusive = data.target.kind == "classes"
        return cls(
            models,
            list(map(tuple, views)),
            sources,
            prior,
            plan.n_candidates,
            exclusive,
        )

    def pairs(self, X: Any) -> Pairs:
        """Return the candidates of a batch of rows, with their evidence."""
        if self.n_candidates == 0:  # no label varies
            nothing = np.empty((X.shape[0], 0))
            return Pairs(nothing.astype(np.intp), nothing, np.empty(0, np.float32), [])
        depth = min(DEPTH * self.n_candidates, len(self.prior))
        rankings = {
            name: best_labels(model, X, depth, self.exclusive)
            for name, model in self.models
        }
        rows = [View(*view).unit_rows(X) for view in self.views]
        proposals, describers = list(rankings.values()), {}
        for name, view, fields in self.sources:
            source = SOURCES[name](**fields)
            proposal, found = source.propose(rows[view], depth)
            describers[f"{name} {view}"] = partial(source.describe, found)
            if proposal is not None:
                proposals.append(proposal)
        labels = self._choose(proposals)

        scores = {name: self._log_odds(r, labels) for name, r in rankings.items()}
        candidates = Candidates(labels, np.mean(list(scores.values()), axis=0))
        columns = _row_context(candidates, X)
        for name, values in scores.items():
            columns |= with_gap(f"model {name}", values)
        for prefix, describe in describers.items():
            described = describe(candidates).items()
            columns |= {f"{prefix} {name}": values for name, values in described}
        evidence = np.empty((*labels.shape, len(columns)), np.float32)
        for position, values in enumerate(columns.values()):
            evidence[:, :, position] = values
        return Pairs(labels, candidates.log_odds, evidence, list(columns))

    def _choose(self, proposals: list[Ranking]) -> Indices:
        """Fuse rankings by their reciprocal ranks, which need no common scale."""
        parts = []
        for labels, values in proposals:
            is_listed = (values > EPSILON**2) & (self.prior[labels] >= 0)
            reciprocal = is_listed / (RANK_OFFSET + np.arange(labels.shape[1]))
            parts.append(as_csr((labels, reciprocal), len(self.prior)))
        total = SparseScores(sum(parts[1:], parts[0]), self.prior)
        return total.top_k(self.n_candidates)[0]

    def _log_odds(self, ranking: Ranking, labels: Indices) -> Floats:
        """Look up a model's scores. A label that it did not list gets its lowest."""
        proba = values_at(as_csr(ranking, len(self.prior)), labels)
        proba = np.maximum(proba, ranking[1][:, -1:])
        return special.logit(np.clip(proba, EPSILON, 1 - EPSILON))


def _row_context(candidates: Candidates, X: Any) -> Columns:
    """Compare each candidate with the others of its row."""
    log_odds, proba = candidates.log_odds, candidates.proba
    total = proba.sum(axis=1, keepdims=True)
    best = -np.sort(-log_odds, axis=1)[:, :2]
    rival = np.where(log_odds < best[:, :1], best[:, :1], best[:, -1:])
    n_values = np.diff(X.indptr) if sparse.issparse(X) else np.count_nonzero(X, axis=1)
    return {
        "row lead": log_odds - rival,
        "row share": np.log(proba / total),
        "row total": np.log(total),
        "row rank": np.log(stats.rankdata(-log_odds, axis=1)),
        "row values": np.log1p(n_values)[:, None],
    }


def without_repeats(data: TrainingData, unit: float) -> TrainingData:
    """Sort the rows and merge equal ones, so that repeats and weights act alike.

    The weights are divided by `unit`, the one that counts as a row.
    """
    X, Y, weight = merge_rows(sparse.csr_array(data.X), data.Y, data.weight)
    X = X if sparse.issparse(data.X) else X.toarray()
    return TrainingData(X, data.target._replace(indicator=Y), weight / unit)


def _with_descriptions(data: TrainingData, plan: Plan) -> TrainingData:
    """Add each description as one more row of its label."""
    if plan.descriptions is None:
        return data
    labels = np.flatnonzero(plan.described & plan.eligible)
    rows = plan.descriptions[labels]
    own = indicator(labels, np.arange(len(labels) + 1), data.Y.shape[1])
    stack = sparse.vstack if sparse.issparse(data.X) else np.vstack
    groups = data.groups
    if groups is not None:
        groups = np.append(np.unique(groups, return_inverse=True)[1], -1 - labels)
    return TrainingData(
        stack([data.X, rows]),
        data.target._replace(indicator=sparse.csr_array(sparse.vstack([data.Y, own]))),
        np.append(data.weight, np.ones(len(labels))),
        groups,
    )


def _descriptions_in(view: View, plan: Plan) -> Any:
    """Return the descriptions in a view, with zeros for the labels that have none."""
    if plan.descriptions is None:
        return None
    rows = view.unit_rows(plan.descriptions)
    return rows if sparse.issparse(rows) else rows * plan.described[:, None]
