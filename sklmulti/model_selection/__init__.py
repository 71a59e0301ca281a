"""Stratified folds for multilabel targets, and threshold tuning."""

from ._goals import FScore, PrecisionAtLeast, RecallAtLeast
from ._split import MultilabelStratifiedKFold, MultilabelStratifiedShuffleSplit
from ._tune import tune_thresholds

__all__ = [
    "FScore",
    "MultilabelStratifiedKFold",
    "MultilabelStratifiedShuffleSplit",
    "PrecisionAtLeast",
    "RecallAtLeast",
    "tune_thresholds",
]
