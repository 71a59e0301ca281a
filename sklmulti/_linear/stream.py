"""A hinge that learns from a stream: its step sizes and its state.

doc/life.rst describes the method. The constants were chosen on held-out training rows
of ten data sets; halving or doubling one moves nDCG@5 by a few tenths of a point.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._core.labels import LabelFacts
from .._kernels.hinge.online import average_intercepts
from .._parallel.blocks import map_on_threads
from .._scoring.links import CERTAIN, hinge_link
from .._solvers import interrupt
from .._solvers.hinge.online import LabelBlock, Rules, features_of, new_state
from .._utils.compressed import compressed
from .._utils.label_weights import weights_by_count
from .._utils.types import Floats, Indices
from .model import LinearModel
from .penalties import AutoPenalties, hinge_penalties
from .problem import class_factors
from .stream_units import ROW_LENGTH, StreamUnits
from .units import divide_columns
from .weights import SparseWeights

# Labels are dealt to so many blocks, which can learn at the same time.
N_BLOCKS = 8
# A weight's step is 1 / (DAMPING + l2 + the norm of its gradients).
DAMPING = 0.5
# An intercept's is this times as long, and times the root of its label's rate.
INTERCEPT_STEP = 1.5
# The strength of automatic penalties, as in the search of `fit`. Classes are cleaner.
TAG_STRENGTH, CLASS_STRENGTH = 1.25, 0.25
# Beyond so many positives they grow as the noise does, or ever more weights would stay.
MANY_POSITIVES = 150
# One pass sees each row once, so a class of n rows weighs 1 + BOOST / sqrt(n + 1.5).
BOOST = 10.0
# A negative row takes a step once those before it have enough gradient together: within
# these limits, a multiple of the root of the label's positives.
LEAST_GRADIENT, GRADIENT_GROWTH = (0.25, 2.0), 0.05
# The positives of an earlier fit count in the average over time, up to so many.
MOST_PAST_POSITIVES = 1e5


@dataclass(frozen=True)
class Stream:
    """Online hinges of all labels; of two classes, too, each has its own."""

    labels: LabelFacts
    units: StreamUnits
    state: Floats  # the kernel's `Label` for each label
    rules: Any = None  # of the last update
    blocks: tuple[LabelBlock, ...] = ()

    @classmethod
    def start(
        cls,
        hinge: Any,
        units: StreamUnits,
        labels: LabelFacts,
        model: LinearModel | None,
    ) -> "Stream":
        """Go on from a model of `labels`, if there is one."""
        n_labels, (offset, factors, scale, unit, *_) = len(labels.names), units
        coef = sparse.csr_array((n_labels, offset.shape[1]))
        intercept = np.full(n_labels, CERTAIN)
        if model is not None:
            coef, intercept = model.of_each_label(labels)
        learnt = (np.abs(intercept) < CERTAIN) & bool(hinge.fit_intercept)
        intercept = intercept + coef @ offset.toarray()[0]
        past = np.minimum(labels.counts / unit, MOST_PAST_POSITIVES)
        state = new_state(np.where(learnt, intercept, _first_intercept(hinge)), past)
        stream = cls(labels, units, state)
        rules = stream.rules_for(hinge)
        coef = divide_columns(coef * scale, None if factors is None else 1 / factors)
        blocks = tuple(
            LabelBlock.with_weights(np.arange(first, n_labels, N_BLOCKS), coef, rules)
            for first in range(N_BLOCKS)
        )
        return replace(stream, blocks=blocks)

    def with_labels(self, hinge: Any, names: Any, source: Indices) -> "Stream":
        """Add models with no weights for new labels, where `source` is -1."""
        moved, new = np.flatnonzero(source >= 0), np.flatnonzero(source < 0)
        blocks = []
        for number, block in enumerate(self.blocks):  # the dealing goes on in turn
            added = new[(number - len(moved)) % N_BLOCKS :: N_BLOCKS]
            blocks.append(block._replace(labels=np.append(moved[block.labels], added)))
        blank = new_state(np.array([_first_intercept(hinge)]), np.zeros(1))
        state = np.vstack([self.state, blank])[source]
        labels = self.labels.with_names(names, source)
        return replace(self, labels=labels, state=state, blocks=tuple(blocks))

    def learn(
        self, hinge: Any, data: TrainingData
    ) -> tuple["Stream", LinearModel, sparse.csr_array]:
        """Return the new stream, the model before it, and the rows in its columns."""
        X = data.X
        if self.units.offset.nnz:
            X = X - self.units.offset[np.zeros(X.shape[0], np.intp)]
        X = divide_columns(X, self.units.factors)
        features, indices = np.unique(X.indices.astype(np.int32), return_inverse=True)
        shape = X.shape[0], max(len(features), 1)
        X = sparse.csr_array((X.data / self.units.scale, indices, X.indptr), shape)
        stream = replace(self, labels=self.labels.with_batch(data))
        rules, state = stream.rules_for(hinge), self.state.copy()
        table = np.column_stack(rules)
        rows = compressed(X), compressed(data.marks), data.weight / self.units.weight
        squared = hinge.loss == "squared_hinge"

        def learn_block(block: LabelBlock) -> tuple[LabelBlock, Any]:
            learner = block.learner(features, table, self.state)
            before = learner.weights()
            learner.learn(*rows, state, squared, interrupt.checkpoint)
            return block.updated(features, learner, rules.l1), before

        n_jobs = hinge.n_jobs if X.nnz > 1000 else 1  # threads take longer to start
        learnt = map_on_threads(learn_block, self.blocks, n_jobs)
        blocks, before = zip(*learnt, strict=True)
        coef = _stack(before, (len(state), shape[1]))
        stream = replace(stream, state=state, rules=table, blocks=blocks)
        return stream, _as_model(coef, average_intercepts(self.state), self.labels), X

    def model(self) -> LinearModel:
        """Return the present model, in the user's units."""
        parts = []
        for block in self.blocks:
            features = features_of(block.segments)
            learner = block.learner(features, self.rules, self.state)
            values, rows, columns = learner.weights()
            parts.append((values / self.units.scale, rows, features[columns]))
        coef = _stack(parts, (len(self.state), self.units.offset.shape[1]))
        coef = divide_columns(coef, self.units.factors)
        shift = coef @ self.units.offset.toarray()[0]
        return _as_model(coef, average_intercepts(self.state) - shift, self.labels)

    def penalties(self, hinge: Any) -> tuple[Floats, Floats]:
        """Return `alpha_` and `l2_`, in the user's units."""
        labels, units, first = self.labels, self.units, int(self.labels.binary)
        known = np.maximum(labels.known[first:-1], units.weight)
        counts = labels.counts[first:]
        rarer = np.minimum(counts, known - counts) / units.weight
        strength: Any = np.maximum(rarer / MANY_POSITIVES, 1.0) ** 0.25
        strength *= CLASS_STRENGTH if labels.exclusive else TAG_STRENGTH
        length = units.scale * ROW_LENGTH
        auto = AutoPenalties(
            length, units.weight, known, units.values_per_row, strength
        )
        return hinge_penalties(hinge, hinge.alpha, auto, labels)

    def rules_for(self, hinge: Any) -> Rules:
        """Return how each label learns, under a hinge's parameters."""
        labels, scale, unit = self.labels, self.units.scale, self.units.weight
        l1, l2 = (np.broadcast_to(p, len(labels.names)) for p in self.penalties(hinge))
        counts, known = labels.counts / unit, labels.known[:-1] / unit
        by_rule = partial(weights_by_count, counts=counts, total=known)
        positive = class_factors(hinge.pos_weight, labels.names, labels.binary, by_rule)
        negative = positive[::-1] if labels.binary else 1.0
        return Rules(
            l1 / (scale * unit),
            DAMPING + l2 / (scale * unit * scale),
            positive * (1 + BOOST / np.sqrt(counts + 1.5)),
            negative * (1 + BOOST / np.sqrt(np.abs(known - counts) + 1.5)),
            INTERCEPT_STEP * bool(hinge.fit_intercept) * np.sqrt(labels.rates),
            np.clip(GRADIENT_GROWTH * np.sqrt(counts), *LEAST_GRADIENT),
        )

    def to_state(self) -> dict[str, Any]:
        """Return the fields in classes that a pickle may name."""
        blocks = [tuple(block) for block in self.blocks]
        values = {"labels": self.labels.to_state(), "units": tuple(self.units)}
        return vars(self) | values | {"blocks": blocks}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Stream":
        """Undo `to_state`."""
        blocks = tuple(map(LabelBlock._make, state["blocks"]))
        labels, units = LabelFacts(**state["labels"]), StreamUnits(*state["units"])
        return replace(cls(**state), labels=labels, units=units, blocks=blocks)


def _first_intercept(hinge: Any) -> float:
    """At an intercept of -1, a label that has no weights has no loss on a negative."""
    return -1.0 if hinge.fit_intercept else 0.0


def _stack(weights: Any, shape: tuple[int, int]) -> sparse.csr_array:
    """Put together what `Learner.weights` has returned for each block."""
    values, *places = map(np.concatenate, zip(*weights, strict=True))
    return sparse.csr_array((values, places), shape)


def _as_model(
    coef: sparse.csr_array, intercept: Floats, labels: LabelFacts
) -> LinearModel:
    if labels.binary:
        coef, intercept = (coef[[1]] - coef[[0]]) / 2, np.diff(intercept) / 2
    intercept = labels.with_constants(intercept)
    coef.data[np.repeat(np.abs(intercept) == CERTAIN, np.diff(coef.indptr))] = 0
    return LinearModel(SparseWeights(coef), intercept, hinge_link(labels.model_rates))
