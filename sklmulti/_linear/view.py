"""Find the linear model in an estimator, for code that reads its weights."""

from typing import Any, NamedTuple

from .._core.labels import LabelFacts
from .._scoring.adapter import find_classifier
from .._scoring.links import Calibration, MarginLink
from .._utils.types import Floats, Indices


class LinearView(NamedTuple):
    """A classifier whose margins are `X[:, columns] @ coef.T + intercept`.

    The arrays are those of its `LinearModel`, so they must only be read.
    """

    classifier: Any
    steps: list[Any]  # the transformers before it
    labels: LabelFacts
    calibration: Calibration
    coef: Any  # an array, or a canonical CSR array
    columns: Indices | None  # ascending; None for all
    intercept: Floats
    link: MarginLink | None


def linear_view(estimator: Any, caller: str) -> LinearView:
    """Find the linear model at the end of Pipelines and searches, for `caller`."""
    classifier, steps = find_classifier(estimator)
    if not hasattr(classifier, "_labels") or not hasattr(classifier, "_model"):
        name = type(classifier).__name__
        if getattr(classifier, "estimator", None) is not None:
            name += f" over {type(classifier.estimator).__name__}"
        raise ValueError(
            f"{caller} needs a linear model of sklmulti, alone or at the end of a "
            "Pipeline or a search: RobustHingeClassifier, RobustHingeClassifierCV, "
            "SigmoidClassifier, SoftmaxClassifier, or OneVsAllClassifier over a linear "
            f"base such as LogisticRegression or LinearSVC; got {name}."
        )
    # These three values are the fitted state, which users are not meant to see.
    labels, model = classifier._labels, classifier._model  # noqa: SLF001
    calibration = classifier._validation.calibration  # noqa: SLF001
    weights = model.weights.coef, model.weights.columns
    return LinearView(
        classifier, steps, labels, calibration, *weights, model.intercept, model.link
    )
