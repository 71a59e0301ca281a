"""Stratified folds for multilabel targets, and threshold tuning."""

from ._split import MultilabelStratifiedKFold

__all__ = ["MultilabelStratifiedKFold"]
