"""Rules for parameter values, and the error that a broken rule gives."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A test of a value, and what passes it in words. `a | b` accepts either."""

    accepts: Callable[[Any], bool]
    allowed: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.allowed}, or {other.allowed}",
        )

    def check(self, name: str, value: Any) -> None:
        """Raise a `ValueError` that names the parameter, unless `value` passes."""
        if not self.accepts(value):
            shown = reprlib.Repr()
            shown.maxstring = shown.maxother = 80
            raise ValueError(f"{name} must be {self.allowed}; got {shown.repr(value)}.")


def _is_number(value: Any, kind: type) -> bool:
    if type(value) is int:  # as a check against `kind` takes a microsecond
        return True
    return isinstance(value, kind) and not isinstance(value, bool)


def real(low: float, high: float = math.inf, *, strict: bool = False) -> Rule:
    """A finite number from `low` to `high`; above `low` if `strict`."""

    def accepts(value: Any) -> bool:
        if not (_is_number(value, Real) and low <= value <= high and value < math.inf):
            return False
        return not (strict and value == low)

    upper = f" and <= {high}" if high < math.inf else ""
    return Rule(accepts, f"a finite number {'>' if strict else '>='} {low}{upper}")


def integer(low: int, high: float = math.inf) -> Rule:
    """An integer from `low` to `high`."""
    upper = f" and <= {high}" if high < math.inf else ""
    return Rule(
        lambda value: _is_number(value, Integral) and low <= value <= high,
        f"an integer >= {low}{upper}",
    )


def one_of(*options: str) -> Rule:
    """One of some strings."""
    return Rule(
        lambda value: isinstance(value, str) and value in options,
        "one of " + ", ".join(map(repr, options)),
    )


def sequence_of(item: Rule) -> Rule:
    """A non-empty list, tuple, 1-D array or Series whose items pass a rule."""

    def accepts(value: Any) -> bool:
        if not (isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1):
            return False
        return len(value) > 0 and all(map(item.accepts, value))

    return Rule(accepts, f"a sequence, each item {item.allowed}")


def for_labels(item: Rule) -> Rule:
    """One number that passes a rule, one for each label, or some by name."""
    by_name = Rule(
        lambda value: (
            isinstance(value, Mapping) and all(map(item.accepts, value.values()))
        ),
        "a dict of those by label",
    )
    return item | replace(sequence_of(item), allowed="a sequence of those") | by_name


def is_auto(value: Any) -> bool:
    """Whether a parameter, which may be an array, is the string "auto"."""
    return isinstance(value, str) and value == "auto"


AUTO = one_of("auto")
NONE = Rule(lambda value: value is None, "None")
BOOLEAN = Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")
POSITIVE = real(0, strict=True)
N_JOBS = NONE | Rule(
    lambda value: _is_number(value, Integral) and value != 0, "a non-zero integer"
)
VERBOSE = BOOLEAN | integer(0)
RANDOM_STATE = (
    NONE
    | integer(0, 2**32 - 1)
    | Rule(lambda value: isinstance(value, np.random.RandomState), "a RandomState")
)
CV = integer(2) | Rule(
    lambda value: (
        not isinstance(value, str | bytes)
        and (hasattr(value, "split") or isinstance(value, Iterable))
    ),
    "a splitter, or a list of (train, test) splits",
)
