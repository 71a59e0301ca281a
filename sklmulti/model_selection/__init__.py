"""Stratified folds for multilabel targets, and threshold tuning."""

from ._split import MultilabelStratifiedKFold, MultilabelStratifiedShuffleSplit

__all__ = ["MultilabelStratifiedKFold", "MultilabelStratifiedShuffleSplit"]
