"""Ranking metrics, scorers for searches, and reports by label and by frequency."""

from .._utils import public as _public
from ._frequency import LabelFrequencyReport, label_frequency_report
from ._propensity import inverse_propensity, psndcg_at_k, psprecision_at_k
from ._ranking import coverage_at_k, ndcg_at_k, precision_at_k, recall_at_k
from ._report import LabelReport, label_report
from ._scorers import F1Scorer, TopKScorer, f1_scorer, top_k_scorer

__all__ = [
    "F1Scorer",
    "LabelFrequencyReport",
    "LabelReport",
    "TopKScorer",
    "coverage_at_k",
    "f1_scorer",
    "inverse_propensity",
    "label_frequency_report",
    "label_report",
    "ndcg_at_k",
    "precision_at_k",
    "psndcg_at_k",
    "psprecision_at_k",
    "recall_at_k",
    "top_k_scorer",
]
_public.claim_classes(__name__)
