"""Stratified folds for multilabel targets, and threshold tuning."""

from ._split import MultilabelStratifiedKFold, MultilabelStratifiedShuffleSplit
from ._tune import tune_thresholds

__all__ = [
    "MultilabelStratifiedKFold",
    "MultilabelStratifiedShuffleSplit",
    "tune_thresholds",
]
