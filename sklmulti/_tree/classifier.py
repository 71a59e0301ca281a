"""Robust hinge models on trees of related labels."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from .._core.base import BaseClassifier
from .._core.data import TrainingData
from .._linear.base import SOLVER_RULES, warn_unless_converged
from .._linear.hinge_base import HINGE_RULES, hinge_settings
from .._scoring.links import HIGHEST, LOWEST, Link
from .._scoring.scores import Scores, SparseScores, best_first
from .._solvers.tree.forest import Forest, Node, NodeModels, plant
from .._utils.label_weights import positive_weights
from .._utils.params import RANDOM_STATE, integer, real
from .._utils.public import exported_from
from .._utils.rows import rows_per_batch
from .._utils.types import Floats
from .training import TreeProblem, cluster, train


@exported_from("sklmulti")
class LabelTreeClassifier(BaseClassifier):
    """Robust hinge models on trees of related labels, for very many labels.

    Labels are clustered by the rows that they are on. Each node of a tree has a
    :class:`RobustHingeClassifier` model per child, trained only on the rows that reach
    the node. A label's probability is the product of those on its path, found by beam
    search and averaged over the trees. The design is Parabel's (Prabhu et al., 2018),
    with wide nodes as in Bonsai (Khandagale et al., 2020).

    Read more in the :ref:`user guide <many_labels>`.

    Parameters
    ----------
    alpha : float, default=1.0
        Strength of the L1 penalty in every node. It may be 0 only if `l2` is not.
    l2 : float, default=1.0
        Strength of the L2 penalty.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The loss of each row.
    pos_weight : None, float, array-like of shape (n_labels,) or str, default=None
        Weight of a label's positive rows in its leaf; see
        :class:`RobustHingeClassifier`. "balanced" counts the rows of that leaf.
    n_trees : int, default=3
        Trees, each from another seed. If the labels fit in one leaf, all trees would
        be the same, and one is grown.
    beam_size : int, default=10
        The nodes that prediction keeps on each level of each tree. Labels below the
        others get the lowest probability. It can be changed without a new fit.
    leaf_size : int, default=200
        The most labels in a leaf. Labels that are on the same rows count as one.
    branching : int, default=128
        The most children of a node above the leaves, rounded down to a power of two.
    threshold : None, float, array-like of shape (n_labels,) or str, default=None
        The probability above which a label is predicted, or a goal to tune it for;
        see :class:`RobustHingeClassifier`. None is 0.5.
    cv : int, splitter or list of splits, default=3
        The folds for that tuning. An int means stratified folds, the same every run.
    min_labels : int, default=0
        A row with fewer labels over their thresholds is filled up with its best ones.
    fit_intercept : bool, default=True
        Whether the models have intercepts, which are never penalised.
    tol : float, default=0.1
        A model stops when its relative duality gap is at most this.
    max_iter : int, default=100
        The most working sets of features that a model may go through.
    random_state : int, RandomState or None, default=0
        Seeds the clustering.
    n_jobs : int, default=None
        Threads, over nodes in `fit` and over rows in prediction. -1 means all cores.
        The model does not depend on it.
    verbose : int, default=0
        Show a progress bar over the models.

    Attributes
    ----------
    depth_ : int
        The models on the path to a label.
    n_weights_ : int
        The non-zero weights of all models.
    dual_gap_ : ndarray of shape (n_labels,)
        The largest relative duality gap of each label's own models, in its leaves.
    n_iter_ : ndarray of shape (n_labels,)
        The most working sets that one of those took.
    thresholds_ : ndarray of shape (n_labels,) or None
        The probabilities that `predict` cuts at; None where it takes the arg max.

    Notes
    -----
    It also has `labels_`, `classes_`, `label_counts_`, `inverse_propensity_`,
    `n_features_in_` and `feature_names_in_`, as in :class:`RobustHingeClassifier`.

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
        "alpha": real(0),
        "n_trees": integer(1),
        "beam_size": integer(1),
        "leaf_size": integer(2),
        "branching": integer(2),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l2: float = 1.0,
        loss: str = "squared_hinge",
        pos_weight: Any = None,
        n_trees: int = 3,
        beam_size: int = 10,
        leaf_size: int = 200,
        branching: int = 128,
        threshold: Any = None,
        cv: Any = 3,
        min_labels: int = 0,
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
        self.cv = cv
        self.min_labels = min_labels
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit_model(self, data: TrainingData) -> None:
        X, Y, weight = data.X, data.Y, data.weight
        balanced = isinstance(self.pos_weight, str) and self.pos_weight == "balanced"
        training = TreeProblem(
            sparse.csr_array(X, dtype=np.float64),
            Y.T.tocsr(),
            weight,
            None if balanced else self._pos_weights(Y, weight),
            bool(self.fit_intercept),
            hinge_settings(self, self.alpha),
        )
        rng = check_random_state(self.random_state)
        n_trees, self.depth_, nodes = cluster(
            training,
            np.flatnonzero(~(self._absent | self._always)),
            rng.randint(2**31 - 1, size=self.n_trees).tolist(),
            int(self.leaf_size),
            int(self.branching),
            self.n_jobs,
        )
        models = train(training, nodes, n_trees, self.n_jobs, self.verbose)
        forest = plant(n_trees, self.depth_, nodes, models)
        self._forest, self.n_weights_ = forest._asdict(), len(forest.weight)
        self._unreached = self._identity()(np.zeros(len(self.labels_)))
        self._unreached_order = best_first(self._unreached)
        self._report(nodes, models)

    def _pos_weights(self, Y: sparse.csr_array, weight: Floats) -> Floats:
        if self._binary:  # as in the flat model, it is the second class's weight
            second = positive_weights(self.pos_weight, Y[:, [1]], weight)
            return np.concatenate([1 / second, second])
        return positive_weights(self.pos_weight, Y, weight)

    def _report(self, nodes: list[Node], models: list[NodeModels]) -> None:
        self.n_iter_ = np.zeros(len(self.labels_), np.int32)
        self.dual_gap_ = np.zeros(len(self.labels_))
        for node, model in zip(nodes, models, strict=True):
            if node.is_leaf:
                np.maximum.at(self.n_iter_, node.labels, model.n_iter)
                np.maximum.at(self.dual_gap_, node.labels, model.dual_gap)
        gaps = np.concatenate([model.dual_gap for model in models])
        warn_unless_converged(self, gaps <= self.tol, "models of labels and nodes")

    def _batch_rows(self) -> int:
        self._rules["beam_size"].check("beam_size", self.beam_size)
        listed = Forest(**self._forest).most_listed(int(self.beam_size))
        return rows_per_batch(listed)

    def _scores(self, X: Any) -> Scores:
        X, forest = sparse.csr_array(X), Forest(**self._forest)
        proba = forest.search(X, int(self.beam_size), len(self.labels_))
        np.clip(proba.data, LOWEST, HIGHEST, out=proba.data)
        if self._exclusive:
            proba.data /= np.repeat(proba.sum(axis=1), np.diff(proba.indptr))
            np.clip(proba.data, LOWEST, HIGHEST, out=proba.data)
        link = self._identity()
        return SparseScores(proba, self._unreached, link, self._unreached_order)

    def _identity(self) -> Link:
        """Return the link of scores that are probabilities, and sum as they should."""
        return Link(np.copy, False, self._absent, self._always)
