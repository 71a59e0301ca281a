"""The features behind a linear model's labels and predictions."""

from ._features import explain, top_features

__all__ = ["explain", "top_features"]
