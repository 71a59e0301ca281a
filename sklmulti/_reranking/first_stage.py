"""Choose each row's candidate labels, and gather the evidence on each."""

from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special, stats

from .._core.data import TrainingData
from .._core.folds import FitContext
from .._linear.weights import sparse_product
from .._parallel.threads import single_threaded_blas
from .._scoring.scores import SparseScores, best_first
from .._solvers.repeats import merge_rows
from .._utils.compressed import narrow_indices
from .._utils.indicators import one_per_row
from .._utils.label_weights import weight_unit
from .._utils.types import Floats, Indices, Mask, Ranking
from .evidence import SOURCES
from .evidence.base import Candidates, Columns, Source, with_gap
from .evidence.training import TrainingView
from .models import Named, best_labels, fit_model, takes_weights
from .vectors import as_csr, identity, is_dense, look_up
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
    total_weight: float


@dataclass(frozen=True)
class FirstStage:
    """Fitted models and sources of evidence."""

    models: Named
    views: list[View]
    sources: list[tuple[str, int, Source]]  # with their names and views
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
                    _training_rows(view, data.X),
                    data.Y,
                    weight,
                    _descriptions_in(view, plan),
                    plan.n_neighbors,
                    plan.seed,
                    given.weight.sum() / plan.total_weight,
                )
                for name, kind in SOURCES.items():
                    if (kind.per_view or number == 0) and (source := kind.fit(train)):
                        sources.append((name, number, source))
        prior = np.where(plan.eligible, 1e-9 * train.counts / weight.sum(), -1.0)
        exclusive = data.target.kind == "classes"
        return cls(models, views, sources, prior, plan.n_candidates, exclusive)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "FirstStage":
        """Undo `to_state`."""
        views = [View(*view) for view in state["views"]]
        sources = [(n, view, SOURCES[n](**own)) for n, view, own in state["sources"]]
        state = state | {"views": views, "sources": sources}
        return cls(**state)

    def to_state(self) -> dict[str, Any]:
        """Return what cannot be derived, in classes that a pickle may name."""
        views = [tuple(_fields(view).values()) for view in self.views]
        sources = [(name, view, _fields(own)) for name, view, own in self.sources]
        return _fields(self) | {"views": views, "sources": sources}

    @cached_property
    def _prior_order(self) -> Indices:
        return best_first(self.prior)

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
        rows = [view.unit_rows(X) for view in self.views]
        proposals, describers = list(rankings.values()), {}
        for name, view, source in self.sources:
            proposal, found = source.propose(rows[view], depth)
            if proposal is not None:
                proposals.append(proposal)
                if source.is_model:
                    rankings[f"{name} {view}"] = proposal
            describers[f"{name} {view}"] = partial(source.describe, found)
        labels = self._choose(proposals)

        scores = {name: self._log_odds(r, labels) for name, r in rankings.items()}
        candidates = Candidates(labels, np.mean(list(scores.values()), axis=0))
        columns = _row_context(candidates, X)
        for name, values in scores.items():
            columns |= with_gap(f"model {name}", values)
        for prefix, describe in describers.items():
            described = describe(candidates).items()
            columns |= {f"{prefix} {name}": values for name, values in described}
        evidence = np.empty((len(columns), *labels.shape), np.float32)
        for position, values in enumerate(columns.values()):
            evidence[position] = values
        evidence = evidence.transpose(1, 2, 0).copy()
        return Pairs(labels, candidates.log_odds, evidence, list(columns))

    def _choose(self, proposals: list[Ranking]) -> Indices:
        """Fuse rankings by their reciprocal ranks, which need no common scale."""
        labels, values = map(np.hstack, zip(*proposals, strict=True))
        ranks = np.concatenate([np.arange(top.shape[1]) for top, _ in proposals])
        is_listed = (values > EPSILON**2) & (self.prior[labels] >= 0)
        size = len(self.prior)
        terms = as_csr((labels, is_listed / (RANK_OFFSET + ranks)), size)
        sums = sparse_product(terms, identity(size), np.zeros(size))
        total = SparseScores(sums, self.prior, rest_order=self._prior_order)
        return total.top_k(self.n_candidates)[0]

    def _log_odds(self, ranking: Ranking, labels: Indices) -> Floats:
        """Look up a model's scores. A label that it did not list gets its lowest."""
        proba = look_up(ranking, len(self.prior), labels)
        proba = np.maximum(proba, ranking[1][:, -1:])
        return special.logit(np.clip(proba, EPSILON, 1 - EPSILON))


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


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
    own = one_per_row(labels, data.Y.shape[1])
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


def _training_rows(view: View, X: Any) -> Any:
    rows = view.unit_rows(X)
    return rows if is_dense(rows) else narrow_indices(rows.tocsr())


def _descriptions_in(view: View, plan: Plan) -> Any:
    """Return the descriptions in a view, with zeros for the labels that have none."""
    if plan.descriptions is None:
        return None
    rows = _training_rows(view, plan.descriptions)
    return rows if sparse.issparse(rows) else rows * plan.described[:, None]
