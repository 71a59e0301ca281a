"""Stratified folds, out-of-fold probabilities, and thresholds that meet a goal."""

from .._utils import public as _public
from ._at_least import PrecisionAtLeast, RecallAtLeast
from ._cross_val import cross_val_proba
from ._goals import FScore
from ._groups import MultilabelStratifiedGroupKFold
from ._split import MultilabelStratifiedKFold, MultilabelStratifiedShuffleSplit
from ._tune import tune_thresholds

__all__ = [
    "FScore",
    "MultilabelStratifiedGroupKFold",
    "MultilabelStratifiedKFold",
    "MultilabelStratifiedShuffleSplit",
    "PrecisionAtLeast",
    "RecallAtLeast",
    "cross_val_proba",
    "tune_thresholds",
]
_public.claim_classes(__name__)
