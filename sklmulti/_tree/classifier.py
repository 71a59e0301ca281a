"""Robust hinge models on trees of related labels."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from .._core.base import BaseClassifier
from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._kernels.tree.beam import ForestIndex
from .._linear.base import SOLVER_RULES, warn_if_empty, warn_unless_converged
from .._linear.hinge_base import HINGE_RULES, check_some_penalty, hinge_settings
from .._linear.objectives import Objectives
from .._scoring.links import HIGHEST, LOWEST, Link, calibrated, hinge_link, hinge_tails
from .._scoring.scores import DenseScores, Scores, SparseScores, best_first
from .._solvers.repeats import merge_rows
from .._solvers.tree.forest import Forest, Node, NodeModels
from .._utils.compressed import compressed, nonzeros
from .._utils.params import AUTO, RANDOM_STATE, integer, is_auto, real
from .._utils.public import exported_from
from .._utils.rows import rows_per_batch
from .._utils.types import Floats
from .stored import load_index, make_index
from .training import TreeProblem, cluster, train

# A leaf's models see much the same evidence as those above it, so the probability of
# reaching it counts with this power. doc/evidence.rst has the trials.
UPPER_POWER = 0.75
# Kernels trust these attributes, so they are rebuilt on loading and never stored.
_DERIVED = ("_index", "_unreached_order")


@exported_from("sklmulti")
@with_shared_text
class LabelTreeClassifier(BaseClassifier):
    """Robust hinge models on trees of related labels, for very many labels.

    Labels are clustered by the rows that they are on. Each node of a tree has a
    :class:`RobustHingeClassifier` model per child, trained only on the rows that reach
    the node. A label's probability follows from those on its path, which a beam
    search finds. The design is Parabel's (Prabhu et al., 2018),
    with wide nodes as in Bonsai (Khandagale et al., 2020).

    Read more in the :ref:`user guide <many_labels>`.

    Parameters
    ----------
    alpha : "auto" or float, default="auto"
        The strength of the L1 penalty in every node; see :ref:`penalties`. It may be 0
        only if `l2` is not.
    l2 : "auto" or float, default="auto"
        The strength of the L2 penalty.
    $loss
    pos_weight : None, float, array-like of shape (n_labels,) or str, default=None
        Weight of a label's positive rows in its leaf; see
        :class:`RobustHingeClassifier`. "balanced" counts the rows of that leaf.
    n_trees : int, default=1
        The number of trees, each from another seed. Three rank about a point better,
        at three times the cost. If the labels fit in one leaf, only one is grown.
    beam_size : int, default=10
        The nodes that prediction keeps on each level of each tree. Labels below the
        others get the lowest probability. It can be changed without a new fit.
    leaf_size : int, default=200
        The most labels in a leaf. Labels that are on the same rows count as one.
    branching : int, default=256
        The most children of a node above the leaves, rounded down to a power of two.
    $decision
    $fit_intercept
    tol : float, default=0.1
        A model stops when its relative :term:`duality gap` is estimated at no more than
        this.
    max_iter : int, default=100
        The maximum number of iterations of a model's solver.
    random_state : int, RandomState or None, default=0
        Seeds the clustering.
    $threads

    Attributes
    ----------
    depth_ : int
        The models on the path to a label.
    n_weights_ : int
        The non-zero weights of all models.
    dual_gap_ : ndarray of shape (n_labels,)
        The largest relative duality gap of each label's own models, in its leaves.
    n_iter_ : ndarray of shape (n_labels,)
        The most iterations that one of those took.
    alpha_ : float
        The L1 penalty of every model.
    l2_ : ndarray of shape (n_labels,)
        The L2 penalty of each label's own models.
    $attributes

    Examples
    --------
    >>> from sklmulti import LabelTreeClassifier, predict_top_k
    >>> from sklmulti.datasets import make_long_tail_classification
    >>> X, Y = make_long_tail_classification(2000, 1000, 500, random_state=0)
    >>> model = LabelTreeClassifier().fit(X, Y)
    >>> predict_top_k(model, X[:3], k=5)[0].shape
    (3, 5)
    """

    _rules = {
        **BaseClassifier._rules,
        **SOLVER_RULES,
        **HINGE_RULES,
        "alpha": AUTO | real(0),
        "n_trees": integer(1),
        "beam_size": integer(1),
        "leaf_size": integer(2),
        "branching": integer(2),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        l2: Any = "auto",
        loss: str = "squared_hinge",
        pos_weight: Any = None,
        n_trees: int = 1,
        beam_size: int = 10,
        leaf_size: int = 200,
        branching: int = 256,
        threshold: Any = None,
        calibrate: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        max_labels: int | None = None,
        fit_intercept: bool = True,
        tol: float = 0.1,
        max_iter: int = 100,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.l2 = l2
        self.loss = loss
        self.pos_weight = pos_weight
        self.n_trees = n_trees
        self.beam_size = beam_size
        self.leaf_size = leaf_size
        self.branching = branching
        self.threshold = threshold
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit_model(self, data: TrainingData) -> None:
        check_some_penalty(self.alpha, self.l2)
        goal = Objectives(data, bool(self.fit_intercept), self.pos_weight)
        balanced = isinstance(self.pos_weight, str) and self.pos_weight == "balanced"
        # For two classes it is the second one's weight, as in the flat model.
        factors = goal.pos_weight
        factors = np.append(1 / factors, factors) if self._binary else factors
        X, Y = sparse.csr_array(data.X, dtype=np.float64), data.Y
        values_per_row = np.average(np.diff(X.indptr), weights=data.weight)
        auto = goal.auto.tree_l1(values_per_row)
        self.alpha_ = auto if is_auto(self.alpha) else float(self.alpha)
        X, Y, weight = merge_rows(X, Y, goal.weight)
        training = TreeProblem(
            X,
            Y.T.tocsr(),
            weight,
            None if balanced else factors,
            bool(self.fit_intercept),
            hinge_settings(self),
            self.alpha_,
            goal.auto if is_auto(self.l2) else float(self.l2),
        )
        rng = check_random_state(self.random_state)
        n_trees, self.depth_, nodes = cluster(
            training,
            np.flatnonzero(~(self._absent | self._always)),
            rng.randint(2**31 - 1, size=self.n_trees).tolist(),
            int(self.leaf_size),
            int(self.branching),
            goal.auto.scale,
            self.n_jobs,
        )
        forest, models = train(
            training, nodes, n_trees, self.depth_, self.n_jobs, self.verbose
        )
        del X, training  # The merged copy of X need not exist beside the index.
        self._forest, self.n_weights_ = forest._asdict(), len(forest.weight)
        self._index = make_index(forest, self._always, data.X.shape[1])
        self._upper_power = UPPER_POWER
        self._unreached = self._unreached_proba()
        self._unreached_order = best_first(self._unreached)
        self._tails = hinge_tails(np.concatenate([model.rate for model in models]))
        self._report(nodes, models)

    def _unreached_proba(self) -> Floats:
        """Return the probabilities of the labels outside the beams."""
        calibration = None if self._exclusive else self._calibration
        link = Link(np.copy, False, self._absent, self._always, calibration)
        return link(np.zeros(len(self.labels_)))

    def _report(self, nodes: list[Node], models: list[NodeModels]) -> None:
        self.n_iter_ = np.zeros(len(self.labels_), np.int32)
        self.dual_gap_, self.l2_ = np.zeros((2, len(self.labels_)))
        for node, model in zip(nodes, models, strict=True):
            if node.is_leaf:
                np.maximum.at(self.n_iter_, node.labels, model.n_iter)
                np.maximum.at(self.dual_gap_, node.labels, model.dual_gap)
                np.maximum.at(self.l2_, node.labels, model.l2)
        gaps = np.concatenate([model.dual_gap for model in models])
        warn_unless_converged(self, gaps <= self.tol, "models of labels and nodes")
        warn_if_empty(self, self.n_weights_)

    def _batch_rows(self) -> int:
        self._rules["beam_size"].check("beam_size", self.beam_size)
        listed = Forest(**self._forest).most_listed(int(self.beam_size))
        return rows_per_batch(listed)

    def _class_scores(self, X: Any) -> Scores:
        if isinstance(self._index, ForestIndex):
            return self._scores(X)
        link = self._link(partial(hinge_link, tails=self._tails))
        return DenseScores(self._index.margins(X), link)

    def _scores(self, X: Any) -> Scores:
        if not isinstance(self._index, ForestIndex):
            return self._class_scores(X).as_proba()
        beam_size = min(int(self.beam_size), len(self._forest["first_child"]))
        rows = compressed(X) if sparse.issparse(X) else nonzeros(X)
        arrays = self._index.search(rows, beam_size, (*self._tails, self._upper_power))
        proba = sparse.csr_array(arrays, shape=(X.shape[0], len(self.labels_)))
        rest, calibration = self._unreached, self._calibration
        if self._exclusive:
            _normalise(proba)
        proba.data = calibrated(proba.data, calibration)
        if calibration is not None and self._exclusive:
            _normalise(proba)
        elif calibration is not None:
            rest = self._unreached_proba()
        return SparseScores(proba, rest, None, self._unreached_order)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {k: v for k, v in state.items() if k not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_forest" in state:
            self._index = load_index(
                self._forest, self._unreached, self._always, self.n_features_in_
            )
            self._unreached_order = best_first(self._unreached)


def _normalise(proba: sparse.csr_array) -> None:
    """Scale each row to sum to 1, in place."""
    np.clip(proba.data, LOWEST, HIGHEST, out=proba.data)
    proba.data /= np.repeat(proba.sum(axis=1), np.diff(proba.indptr))
    np.clip(proba.data, LOWEST, HIGHEST, out=proba.data)
