import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, logit

from sklmulti._core.base import BaseClassifier
from sklmulti._scoring.scores import DenseScores, SparseScores


class Echo(BaseClassifier):
    """Its own probabilities are X itself, so a test decides what every fold sees."""

    def __init__(self, threshold="auto", calibrate="auto", cv=3, unknown="error"):
        self.threshold, self.calibrate = threshold, calibrate
        self.cv, self.unknown = cv, unknown

    min_labels, max_labels, n_jobs, verbose = 0, None, None, 0

    def _fit_model(self, data, context):
        self.trained_on.append(data)
        return []

    def _scores(self, X):
        link = self._labels.link(np.copy, self._validation.calibration)
        if sparse.issparse(X):
            return SparseScores(X, np.full(X.shape[1], 0.01), link)
        return DenseScores(X, link)


@pytest.fixture
def echo(monkeypatch):
    """That class. Its list `trained_on` gains the data of each fit, folds first."""
    monkeypatch.setattr(Echo, "trained_on", [], raising=False)
    return Echo


@pytest.fixture
def drawn():
    """Probabilities of 600 rows and 5 labels, and labels drawn from them."""
    rng = np.random.default_rng(0)
    proba = expit(logit(0.4 / np.arange(1, 6)) + 2 * rng.normal(size=(600, 5)))
    return proba, (rng.random(proba.shape) < proba).astype(float)
