"""The format of the fitted state in a pickle, and the way up from older formats."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from .._scoring.links import SIGMOID, SOFTMAX
from .._utils.indicators import reached
from .._utils.label_weights import propensity_factors

# To change the fitted state, raise this and add a step to `migrate`.
FORMAT_VERSION = 3
# The hinge's link in format 1, which those models keep.
FORMAT_1_TAILS = 1e-5, 1.0


class Stored(BaseEstimator):
    """An estimator whose pickle has a format, and names none of our private classes.

    A private value with a `to_state` method is stored as what that returns. The class
    that owns it calls `_restore` in its `__setstate__`.
    """

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "_format_version": FORMAT_VERSION}
        for name, value in state.items():
            if name.startswith("_") and hasattr(value, "to_state"):
                state[name] = value.to_state()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate(type(self), state))

    def _restore(self, name: str, from_state: Callable[[Any], Any]) -> None:
        """Undo `to_state` for an attribute, if the estimator has it."""
        if name in (state := self.__dict__):
            state[name] = from_state(state[name])


def migrate(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """Return a pickled estimator's state in the present format."""
    state = dict(state)
    if (version := state.pop("_format_version")) > FORMAT_VERSION:
        raise ValueError(
            f"This model was stored in format {version}, and this sklmulti reads "
            f"formats up to {FORMAT_VERSION}. Upgrade sklmulti."
        )
    ours = next((base for base in cls.__mro__ if base.__module__ == "sklmulti"), cls)
    if version == 1:
        _from_format_1(ours, state)
    if version <= 2:
        state = {"threshold": None, "outlier_label": None} | state
    if version <= 2 and "labels_" in state:
        _from_format_2(ours.__name__, state)
    return state


def _from_format_1(ours: type, state: dict[str, Any]) -> None:
    """Add what format 2 has, with values that change no prediction."""
    state["calibrate"] = False
    for name, parameter in inspect.signature(ours).parameters.items():
        state.setdefault(name, parameter.default)
    if "labels_" not in state:
        return

    state["_thresholds"] = state.get("threshold"), state.pop("thresholds_", None)
    state["_calibration"] = state["_counts"] = None
    # Above 1, two labels' factors have the same ratio for any number of rows.
    unseen, first = (
        propensity_factors(np.array([0, state["label_counts_"][0]]), 100) - 1
    )
    excess = state["inverse_propensity_"][0] - 1
    state["_unseen_inverse_propensity"] = float(1 + excess * unseen / first)

    per_label = "intercept_" in state and ours.__name__ != "SoftmaxClassifier"
    for name in {"alpha", "l2"} & set(state):
        value = float(state[name])
        state[f"{name}_"] = (
            np.full(len(state["intercept_"]), value) if per_label else value
        )
    if "l2" in state:
        state["_tails"] = FORMAT_1_TAILS
    if "intercept_" in state and "l2" not in state:
        coef = state.pop("coef_")
        state["_weights"] = coef, None, coef.shape[1]
    if "_forest" in state:
        state["_upper_power"] = 1.0
        state["l2_"] = np.full(len(state["labels_"]), state["l2_"])
    if "estimator" in state:
        state["_tails"] = None  # margins go through the sigmoid
    if "estimators_" in state:
        _from_format_1_submodels(state)


def _from_format_1_submodels(state: dict[str, Any]) -> None:
    for derived in "_coef", "_intercept":
        state.pop(derived, None)
    state["_slots"] = np.flatnonzero([m is not None for m in state["estimators_"]])


def _from_format_2(name: str, state: dict[str, Any]) -> None:
    """Gather the attributes of a fitted model into the values of format 3."""
    unseen, n_labels = state.pop("_unseen_inverse_propensity"), len(state["labels_"])
    # The propensities are linear in the logarithm of the total weight.
    per_log = propensity_factors(np.zeros(1), np.exp(2))[0] - 1
    total = np.exp(1 + (unseen - 1) / per_log)
    state["_labels"] = labels = {
        "names": state["labels_"],
        "kind": state.pop("_target_kind"),
        "dtype": state.pop("_target_dtype"),
        "absent": state.pop("_absent"),
        "always": state.pop("_always"),
        "counts": state["label_counts_"],
        "known": state.pop("_known", np.full(n_labels + 1, total)),
        "inverse_propensity": np.append(state["inverse_propensity_"], unseen),
    }
    state.pop("_is_fold", None)
    rule, cuts = state["_thresholds"]
    state["_thresholds"], state["_answers"] = (rule, None, cuts), None
    if name != "RerankingClassifier":
        state["penalty_factor_"] = None
    else:
        state["_parents"] = _direct_parents(state["_lineage"])
        state["_floor"] = 0.0
    tails = state.pop("_tails", None)
    link = SIGMOID if tails is None else ("hinge", *tails)
    if "_forest" in state:
        state.pop("_unreached_order", None)
        del state["_unreached"]
        state["_tree"] = state.pop("_forest"), link, state.pop("_upper_power")
        state["solver_"] = None  # it was not recorded
    elif "coef_" in state:
        state["_model"] = state.pop("coef_"), state.pop("intercept_"), link
        state["solver_"] = "proximal_gradient"
    elif "_weights" in state:
        if name == "SoftmaxClassifier" and labels["kind"] == "classes" and n_labels > 2:
            link = SOFTMAX
        state["_model"] = state.pop("_weights"), state.pop("intercept_"), link
        state["solver_"] = "newton"
    elif "label_sets_" in state:
        many = tails is None and state["label_sets_"].shape[0] > 2
        state["_link"], state["solver_"] = SOFTMAX if many else link, None
    elif "estimators_" in state:
        state.pop("_with_margins", None)
        state["_link"], state["solver_"] = link, "base"
        if isinstance(state["estimators_"], tuple):
            stack, rows, template, own = state["estimators_"]
            if "dual_gap_" in own and np.ptp(own["dual_gap_"]) == 0:
                del own["dual_gap_"]  # Newton's method had left `tol` there
            state["estimators_"] = (*stack, None), rows, template, own
            state["solver_"] = None


def _direct_parents(lineage: Any) -> Any:
    """Keep those of each label's ancestors that are no ancestor of another."""
    if lineage is None:
        return None
    above = sparse.csr_array(lineage - sparse.eye(lineage.shape[0], dtype=np.int8))
    return above - reached(above, above)
