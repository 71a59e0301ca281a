"""Ranking metrics, scorers for searches, and a report by label frequency."""

from ._frequency import LabelFrequencyReport, label_frequency_report
from ._ranking import (
    coverage_at_k,
    inverse_propensity,
    ndcg_at_k,
    precision_at_k,
    psndcg_at_k,
    psprecision_at_k,
    recall_at_k,
)
from ._scorers import F1Scorer, TopKScorer, f1_scorer, top_k_scorer

__all__ = [
    "F1Scorer",
    "LabelFrequencyReport",
    "TopKScorer",
    "coverage_at_k",
    "f1_scorer",
    "inverse_propensity",
    "label_frequency_report",
    "ndcg_at_k",
    "precision_at_k",
    "psndcg_at_k",
    "psprecision_at_k",
    "recall_at_k",
    "top_k_scorer",
]
