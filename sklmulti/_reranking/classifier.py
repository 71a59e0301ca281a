"""The reranking classifier."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags, get_tags

from .._core.base import COMMON_RULES, BaseClassifier
from .._core.data import TrainingData
from .._core.docstrings import with_shared_text
from .._core.folds import Folds
from .._core.labels import LabelFacts
from .._core.scorer import BatchScorer
from .._core.tuning import HeldOut, Validation, validate
from .._scoring.scores import Scores
from .._utils.targets import Target, encode_target
from .._utils.types import Floats, Indices, Self
from . import inputs
from .first_stage import FirstStage
from .held_out import batch_rows, held_out_examples, outside_rate
from .hierarchy import candidate_scores, lineages, read_hierarchy
from .parameters import RULES, are_models, are_named, make_plan
from .ranker import Examples, Ranker, fit_ranker

# From fewer held-out rows, a second stage learns only their noise.
MIN_HELD_OUT = 20


@with_shared_text
class RerankingClassifier(BaseClassifier):
    """Several models propose labels, and a second model rescores them together.

    The second model sees each candidate label's scores, the labels of similar rows, how
    the label goes with the row's other candidates, and how its description matches the
    row. It learns from out-of-fold scores. This is usually the most accurate estimator
    of the package, and the slowest.

    Read more in the :ref:`user guide <reranking>`.

    Parameters
    ----------
    estimators : list of (str, classifier), default=None
        The first stage. Each needs `decision_function` or `predict_proba`. `set_params`
        reaches it as ``name``, and its parameters as ``name__parameter``. By default a
        hinge, a label tree and a softmax, as far as they suit the data. Dense rows also
        get a kernel model, beside any of these.
    ranker : classifier, default=None
        A binary classifier of (row, label) pairs, with `predict_proba`. It is mixed
        with a logistic model. By default a small neural network, which is left out if
        the rows have only a few hundred labels in all.
    n_candidates : "auto" or int, default="auto"
        The labels that are rescored for each row; the others share one low probability.
        "auto" grows with the labels, and with those that a row has.
    n_neighbors : int, default=0
        The similar training rows that vote. Above 0, the model stores all training
        rows, and is often a little more accurate. With 0, means of five or more similar
        rows vote instead. See :ref:`reranking_privacy`.
    transformer : transformer, default=None
        It is fitted on X alone, and applied to X and to `label_descriptions`, so these
        can be raw text. Rows are compared separately in each part of a
        ``FeatureUnion``, a ``ColumnTransformer`` or a ``TextVectorizer``.
    label_descriptions : dict or array-like, default=None
        Something like a row of X for each label, such as its name if X is text: a dict
        or Series by label, or one for each column of `y`; None where there is none. A
        described label can be predicted even if no training row has it, and such a tag
        or class joins `labels_`.
    parents : dict, default=None
        The parent of a label, or a list of its parents. A label is then less probable
        than its parents, and is never predicted without them. A row of `y` counts
        as having the parents of its labels, and an ancestor that no row has joins the
        tags in `labels_`.
    $decision
    random_state : int, RandomState or None, default=0
        Seeds the default models, the search for similar rows and the second stage.
    $threads

    Attributes
    ----------
    named_estimators_ : dict
        The first stage's classifiers, fitted on all rows.
    ranker_ : classifier or None
        The fitted `ranker`, if one was given and there were 20 rows to fit it on.
    evidence_names_ : list of str
        The columns that the second stage is given.
    transformer_ : transformer or None
        The fitted transformer.
    n_candidates_ : int
        The number of candidates in use.
    $attributes

    See Also
    --------
    RobustHingeClassifier : A single linear model, which is smaller and faster.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sklmulti import RerankingClassifier
    >>> texts = ["sour dough loaf", "leek soup", "soup with a loaf", "plain water"] * 5
    >>> tags = [{"bread"}, {"soup"}, {"bread", "soup"}, set()] * 5
    >>> model = RerankingClassifier(
    ...     transformer=TfidfVectorizer(), parents={"bread": "food", "soup": "food"},
    ...     label_descriptions={"bread": "loaf", "soup": "soup", "food": "food"},
    ... )
    >>> model.fit(texts, tags).predict(["a sour loaf"])
    [('bread', 'food')]
    """

    _rules = COMMON_RULES | RULES
    transformer_: Any
    evidence_names_: list[str]
    _ranker: dict[str, Any] | None
    _floor: float  # the probability of a label that is no candidate
    _parents: Any  # an indicator of each label's parents, or None

    def __init__(
        self,
        estimators: Any = None,
        *,
        ranker: Any = None,
        n_candidates: Any = "auto",
        n_neighbors: int = 0,
        transformer: Any = None,
        label_descriptions: Any = None,
        parents: Any = None,
        threshold: Any = "auto",
        outlier_label: Any = None,
        calibrate: Any = "auto",
        cv: Any = 3,
        min_labels: int = 0,
        max_labels: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.ranker = ranker
        self.n_candidates = n_candidates
        self.n_neighbors = n_neighbors
        self.transformer = transformer
        self.label_descriptions = label_descriptions
        self.parents = parents
        self.threshold = threshold
        self.outlier_label = outlier_label
        self.calibrate = calibrate
        self.cv = cv
        self.min_labels = min_labels
        self.max_labels = max_labels
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        with self._fitting() as context:
            numbers = self._check_X(X, reset=True)
            target, descriptions = self._read_target(y)
            data = TrainingData.checked(numbers, target, sample_weight, groups)
            train = data.with_weight()
            labels = LabelFacts.of(train)
            plan = make_plan(self, descriptions, X, train, labels, self._lineage)
            self._set_labels(replace(labels, absent=~(plan.eligible | labels.always)))
            tunes, held_out = self._tunes, []
            self.n_candidates_ = plan.n_candidates
            self._ranker, self.ranker_, self.evidence_names_ = None, None, []
            examples = held_out_examples(Folds(self.cv, data), plan, context)
            self._floor = outside_rate(examples, plan, labels.exclusive)
            if examples:
                held_out = [self._fit_ranker(*examples, plan.seed)]
            found = Validation()
            if tunes:
                found = validate(data, held_out, self._calibrates)
            self._stage = FirstStage.fit(plan, train, context)
            self.named_estimators_ = dict(self._stage.models)
            self._set_validation(found)
        return self

    def _fit_ranker(self, examples: Examples, rows: TrainingData, seed: int) -> HeldOut:
        """Fit the second stage, and return its out-of-fold scores of `rows`."""
        log_odds = examples.pairs.log_odds
        if examples.weight.sum() >= MIN_HELD_OUT:
            ranker, log_odds = fit_ranker(examples, self.ranker, seed, self.n_jobs)
            self._ranker = {k: v for k, v in vars(ranker).items() if k != "classifier"}
            self.ranker_ = ranker.classifier
            self.evidence_names_ = ["logistic model", *examples.pairs.names]
        look_up = partial(self._scores_of_rows, examples.pairs.labels, log_odds)
        return BatchScorer(look_up, self._batch_rows(), self.n_jobs), rows

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        if deep and are_models(self.estimators):
            for name, model in self.estimators:
                params.setdefault(name, model)
                params |= {f"{name}__{k}": v for k, v in model.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.estimators = params.pop("estimators", self.estimators)
        if are_named(self.estimators):
            names = dict(self.estimators).keys() - self.get_params(deep=False).keys()
            if new := {name: params.pop(name) for name in names & params.keys()}:
                self.estimators = [(n, new.get(n, old)) for n, old in self.estimators]
        return super().set_params(**params)

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        if reset:
            self.transformer_ = clone(self.transformer, safe=False)
        if self.transformer_ is None:
            return super()._check_X(X, reset=reset)
        if not reset:
            return inputs.as_numbers(self, self.transformer_.transform(X))
        numbers = inputs.as_numbers(self, self.transformer_.fit_transform(X))
        for name in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(name, None)
            if hasattr(self.transformer_, name):
                setattr(self, name, getattr(self.transformer_, name))
        return numbers

    def _read_target(self, y: Any) -> tuple[Target, Any]:
        """Return y with the labels that other parameters add, and the descriptions."""
        target = encode_target(y)
        descriptions = inputs.given_descriptions(self.label_descriptions, target)
        if isinstance(descriptions, Mapping):
            target = inputs.with_labels(target, descriptions, "label_descriptions")
        self._parents = self._lineage = None
        if self.parents is not None and len(self.parents):
            target, self._parents = read_hierarchy(self.parents, target)
            self._lineage = lineages(self._parents)
        return target, descriptions

    def _batch_rows(self) -> int:
        return batch_rows(self.n_candidates_)

    def _scores(self, X: Any) -> Scores:
        pairs = self._stage.pairs(X)
        log_odds = pairs.log_odds
        if self._ranker is not None:  # unless too few rows were held out
            log_odds = Ranker(classifier=self.ranker_, **self._ranker).rerank(pairs)
        return self._scores_of_rows(pairs.labels, log_odds, slice(None))

    def _scores_of_rows(self, labels: Indices, log_odds: Floats, rows: Any) -> Scores:
        """Return the probabilities of some rows, given the log-odds of candidates."""
        link = self._labels.link(np.copy, self._validation.calibration)
        return candidate_scores(
            labels[rows],
            log_odds[rows],
            self._floor,
            link,
            self._parents,
            self._lineage,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.transformer, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.transformer).input_tags
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._restore("_stage", FirstStage.from_state)
