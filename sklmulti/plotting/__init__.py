"""Plots of scores against thresholds, label frequencies and the penalty."""

from ._frequency import LabelFrequencyDisplay
from ._path import AlphaPathDisplay
from ._threshold import ThresholdCurveDisplay

__all__ = ["AlphaPathDisplay", "LabelFrequencyDisplay", "ThresholdCurveDisplay"]
