"""Robust hinge models on trees of related labels."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from .._core.base import BaseClassifier
from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.folds import FitContext, Folds
from .._core.warning_log import Log
from .._linear.base import LINEAR_RULES, convergence_warning, no_weight_warning
from .._linear.hinge import HINGE_RULES, RobustHingeClassifier
from .._linear.penalties import AutoPenalties, check_some_penalty
from .._linear.priors import excess, with_prior_share
from .._linear.problem import COORDINATE, PROXIMAL, weigh_classes
from .._linear.search import Search, auto_context, probe_like
from .._linear.units import divide_columns, equalised
from .._scoring.links import hinge_link
from .._scoring.scores import Scores
from .._solvers.hinge.solver import HingeSettings
from .._solvers.repeats import merge_rows
from .._solvers.tree.forest import Node, NodeModels
from .._utils.params import AUTO, RANDOM_STATE, integer, is_auto, real
from .._utils.rows import rows_per_batch
from .model import TreeModel
from .training import TreeProblem, cluster, train

# A leaf's models see much the same evidence as those above it, so the probability of
# reaching it counts with this power. doc/evidence.rst has the trials.
UPPER_POWER = 0.75
# What leaf_size="auto" is. Classes of dense rows seldom form groups that a linear model
# can tell apart, so a level of groups costs them points and saves little time.
LEAF_SIZE, DENSE_CLASSES_LEAF_SIZE = 200, 2000
# A tree of no more labels is solved to this share of `tol`. That takes little time, and
# gains up to two points on tables of few columns.
FEW_LABELS_TOL_SHARE = 0.25


@with_shared_text
class LabelTreeClassifier(BaseClassifier):
    """Robust hinge models on trees of related labels, for very many labels.

    Labels are clustered by the rows that they are on. Each node of a tree has a linear
    model per child, with the objective of :class:`RobustHingeClassifier` on the rows
    that reach the node. It is solved by dual coordinate ascent where that takes few
    passes, and otherwise by proximal gradient. A label's probability follows from those
    on its path, which a beam search finds. The design is Parabel's (Prabhu et al.,
    2018), with wide nodes as in Bonsai (Khandagale et al., 2020).

    Read more in the :ref:`user guide <many_labels>`.

    Parameters
    ----------
    alpha : "auto" or float, default="auto"
        The strength of the L1 penalty in every node; see :ref:`penalties`. It may be 0
        only if `l2` is not.
    l2 : "auto" or float, default="auto"
        The strength of the L2 penalty.
    $loss
    pos_weight : None, float, array-like of shape (n_labels,), dict or str, default=None
        Weight of a label's positive rows in its leaf; see
        :class:`RobustHingeClassifier`. "balanced" counts the rows of that leaf.
    n_trees : int, default=1
        The number of trees, each from another seed. Three rank about a point better,
        at three times the cost. If the labels fit in one leaf, only one is grown.
    beam_size : int, default=10
        The nodes that prediction keeps on each level of each tree. Labels below the
        others get the lowest probability. It can be changed without a new fit.
    leaf_size : "auto" or int, default="auto"
        The most labels in a leaf. Labels that are on the same rows count as one. "auto"
        is 200, or 2,000 for dense rows of one class each.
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
    $penalty_factor_
    $solver_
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
        **LINEAR_RULES,
        **HINGE_RULES,
        "alpha": AUTO | real(0),
        "l2": AUTO | real(0),
        "n_trees": integer(1),
        "beam_size": integer(1),
        "leaf_size": AUTO | integer(2),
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
        leaf_size: Any = "auto",
        branching: int = 256,
        threshold: Any = "auto",
        outlier_label: Any = None,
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
        self.outlier_label = outlier_label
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

    def _fit(self, data: TrainingData, folds: Folds, context: FitContext) -> Log:
        if is_auto(self.alpha):
            # A sample of the labels makes one leaf, which says little of a deeper tree.
            one_leaf = len(self._labels.varying) <= _leaf_size(self.leaf_size, data)
            search = None
            if one_leaf and self._tunes and is_auto(self.l2):
                probe = probe_like(self, LabelTreeClassifier)
                search = Search(probe, strengths=(1.0, 3.0, 1 / 4))
            context = auto_context(data, folds, context, self.fit_intercept, search)
            if search is not None:  # a flat hinge stands in, as it has margins
                flat = probe_like(self, RobustHingeClassifier).set_params(l2="auto")
                context = with_prior_share(self, flat, folds, context)
        return super()._fit(data, folds, context)

    def _fit_model(self, data: TrainingData, context: FitContext) -> Log:
        labels, (n_jobs, verbose) = self._labels, context.workers
        data, self.penalty_factor_ = equalised(data, context), context.penalty_factor
        auto = AutoPenalties.of(data, bool(self.fit_intercept), context.strength)
        training = self._problem(data, auto)
        random = check_random_state(self.random_state)
        seeds = random.randint(2**31 - 1, size=self.n_trees)
        sizes = _leaf_size(self.leaf_size, data), int(self.branching)
        n_trees, self.depth_, nodes = cluster(
            training, labels.varying, seeds.tolist(), *sizes, auto.scale, n_jobs
        )
        forest, models = train(training, nodes, n_trees, self.depth_, n_jobs, verbose)
        if context.priors is not None and self.depth_ == 1:
            mean_row, share = context.priors
            values = divide_columns(mean_row, self.penalty_factor_)[0]
            parts = forest.weight * values[forest.weight_feature]
            sums = np.bincount(forest.weight_child, parts, len(forest.intercept))
            forest.intercept[:] -= excess(forest.intercept + sums, share)
        self.alpha_, self.n_weights_ = training.alpha, len(forest.weight)
        del training  # The merged copy of X need not exist beside the index.
        link = hinge_link(np.concatenate([model.rate for model in models]))
        self._tree = TreeModel(forest, link, UPPER_POWER, labels, data.X.shape[1])
        return self._report(nodes, models)

    def _problem(self, data: TrainingData, auto: AutoPenalties) -> TreeProblem:
        check_some_penalty(self.alpha, self.l2)
        weighed, class_weight = weigh_classes(data, self.pos_weight)
        balanced = isinstance(self.pos_weight, str) and self.pos_weight == "balanced"
        # For two classes it is the second one's weight, as in the flat model.
        factors = class_weight[:, 1]
        factors = np.append(1 / factors, factors) if self._labels.binary else factors
        X = sparse.csr_array(data.X, dtype=np.float64)
        X, Y, weight = merge_rows(X, data.Y, weighed.weight)
        few = len(self._labels.varying) <= _leaf_size("auto", data)
        tol = float(self.tol) * (FEW_LABELS_TOL_SHARE if few else 1.0)
        squared = self.loss == "squared_hinge"
        return TreeProblem(
            X,
            Y.T.tocsr(),
            weight,
            None if balanced else factors,
            bool(self.fit_intercept),
            HingeSettings(squared, tol, int(self.max_iter)),
            auto.tree_l1() if is_auto(self.alpha) else float(self.alpha),
            auto if is_auto(self.l2) else float(self.l2),
        )

    def _report(self, nodes: list[Node], models: list[NodeModels]) -> Log:
        self.n_iter_ = np.zeros(len(self.labels_), np.int32)
        self.dual_gap_, self.l2_ = np.zeros((2, len(self.labels_)))
        for node, model in zip(nodes, models, strict=True):
            if node.is_leaf:
                np.maximum.at(self.n_iter_, node.labels, model.n_iter)
                np.maximum.at(self.dual_gap_, node.labels, model.dual_gap)
                np.maximum.at(self.l2_, node.labels, model.l2)
        ran = np.unique(np.concatenate([model.by_coordinates for model in models]))
        self.solver_: Any = COORDINATE if ran.any() else PROXIMAL
        if len(ran) == 2:
            self.solver_ = COORDINATE, PROXIMAL
        gaps = np.concatenate([model.dual_gap for model in models])
        log = convergence_warning(self, gaps <= self.tol, "models of labels and nodes")
        return log + no_weight_warning(self, self._labels, self.n_weights_)

    def _batch_rows(self) -> int:
        self._rules["beam_size"].check("beam_size", self.beam_size)
        return rows_per_batch(self._tree.forest.most_listed(int(self.beam_size)))

    def _scores(self, X: Any) -> Scores:
        X = divide_columns(X, self.penalty_factor_)  # the weights are in those units
        return self._tree.scores(X, int(self.beam_size), self._validation.calibration)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._restore(
            "_tree",
            lambda t: TreeModel.from_state(t, self._labels, self.n_features_in_),
        )


def _leaf_size(value: Any, data: TrainingData) -> int:
    if not is_auto(value):
        return int(value)
    dense_classes = data.target.kind == "classes" and not sparse.issparse(data.X)
    return DENSE_CLASSES_LEAF_SIZE if dense_classes else LEAF_SIZE
