"""Plots of calibration, and of scores by threshold, label frequency and penalty."""

from .._utils import public as _public
from ._frequency import LabelFrequencyDisplay
from ._path import AlphaPathDisplay
from ._reliability import ReliabilityDisplay
from ._threshold import ThresholdCurveDisplay

__all__ = [
    "AlphaPathDisplay",
    "LabelFrequencyDisplay",
    "ReliabilityDisplay",
    "ThresholdCurveDisplay",
]
_public.claim_classes(__name__)
