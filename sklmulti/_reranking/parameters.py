"""Check a reranker's parameters, and resolve them into a plan for the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series
from sklearn.utils import check_random_state

from .._core.data import TrainingData
from .._core.labels import LabelFacts
from .._utils.params import AUTO, NONE, RANDOM_STATE, Rule, integer, is_auto
from .first_stage import Plan
from .inputs import by_label, description_rows, view_spans
from .models import default_models, final_step, takes_weights
from .views import Span

# With "auto", the number of candidates is
# BASE_CANDIDATES + PER_ROW_LABEL * (labels per row) + PER_ROOT * n_labels ** (1 / 3).
BASE_CANDIDATES, PER_ROW_LABEL, PER_ROOT = 10, 3, 2.5


def _has(*methods: str) -> Any:
    return lambda value: (
        not isinstance(value, type) and all(hasattr(value, name) for name in methods)
    )


def are_named(value: Any) -> bool:
    """Whether a value is a list of (name, anything) pairs."""
    return isinstance(value, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in value
    )


def are_models(value: Any) -> bool:
    """Whether a value is valid for `estimators`."""
    return (
        are_named(value)
        and 0 < len(value) == len(dict(value))
        and all("__" not in name and _has("fit")(model) for name, model in value)
    )


def _are_rows(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return len(value) > 0
    return len(getattr(value, "shape", ())) > 0


RULES = {
    "estimators": NONE
    | Rule(
        are_models,
        "a list of (name, classifier) pairs, with distinct names without '__'",
    ),
    "ranker": NONE
    | Rule(_has("fit", "predict_proba"), "a classifier with predict_proba"),
    "n_candidates": AUTO | integer(1),
    "n_neighbors": integer(0),
    "transformer": NONE | Rule(_has("fit_transform", "transform"), "a transformer"),
    "label_descriptions": NONE
    | Rule(_are_rows, "a dict by label or a row per label, and not empty"),
    "parents": NONE
    | Rule(
        lambda value: isinstance(value, Mapping) or is_pandas_series(value),
        "a dict from label to parents",
    ),
    "random_state": RANDOM_STATE,
}


def make_plan(
    model: Any,
    given: Any,
    raw_X: Any,
    data: TrainingData,
    labels: LabelFacts,
    lineage: Any,
) -> Plan:
    """Resolve the parameters of a reranker, with the `given` descriptions."""
    seed = int(check_random_state(model.random_state).randint(2**31 - 1))
    models = list(model.estimators or default_models(data, seed))
    _check_models(model, models, data)

    descriptions, described = None, np.zeros(len(labels.names), bool)
    if given is not None:
        rows = description_rows(model, given, raw_X, data.X)
        descriptions, described = by_label(given, rows, data.target)
    eligible = (~labels.absent | described) & ~labels.always
    if lineage is not None:
        eligible = (lineage.T @ eligible.astype(np.intp) > 0) & ~labels.always
    n_eligible, n_candidates = np.count_nonzero(eligible), model.n_candidates
    if is_auto(n_candidates):
        per_row = np.average(np.diff(data.Y.indptr), weights=data.weight)
        n_candidates = BASE_CANDIDATES + round(
            PER_ROW_LABEL * per_row + PER_ROOT * n_eligible ** (1 / 3), 6
        )
    spans = view_spans(model.transformer_, raw_X, data.X.shape[1])
    return Plan(
        models=models,
        spans=[Span.of(data.X, data.weight, *edges) for edges in spans],
        descriptions=descriptions,
        described=described,
        eligible=eligible,
        n_candidates=int(min(n_candidates, n_eligible)),
        n_neighbors=int(model.n_neighbors),
        seed=seed,
        total_weight=data.weight.sum(),
    )


def _check_models(reranker: Any, models: list[Any], data: TrainingData) -> None:
    for name, _ in models:
        if name in reranker.get_params(deep=False):
            raise ValueError(
                f"estimators has the name {name!r}, which is also a parameter of "
                f"{type(reranker).__name__}. Choose another."
            )
    if data.sample_weight is None:
        return
    for name, model in [*models, ("ranker", reranker.ranker)]:
        if model is not None and not takes_weights(model):
            raise ValueError(
                f"sample_weight was given, and {type(final_step(model)[0]).__name__} "
                f"({name!r}) does not take it. Replace it, or fit without weights."
            )
