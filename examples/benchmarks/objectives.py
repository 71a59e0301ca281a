"""Evaluate the training objective of fitted linear models, ours or scikit-learn's."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from forms import dense
from scipy import sparse, special


@dataclass(frozen=True)
class Objective:
    """A summed loss of the margins, plus l1 |w|_1 + (l2 / 2) |w|^2."""

    loss: str
    l1: float = 0.0
    l2: float = 0.0
    penalises_intercept: bool = False

    def of_weights(self, w, b, X, positive):
        w, b = np.ravel(dense(w)).astype(float), np.ravel(b).astype(float)
        margins = np.where(positive, 1, -1) * (X @ w + b)
        if self.loss == "logistic":
            loss = -special.log_expit(margins).sum()
        else:
            loss = np.sum(np.maximum(1 - margins, 0) ** 2)
        w = np.append(w, b) if self.penalises_intercept else w
        return loss + self.l1 * np.abs(w).sum() + self.l2 / 2 * (w @ w)

    def over_labels(self, model, X, Y):
        """Sum over the labels that vary, for a model with `coef_` or `estimators_`."""
        X, columns, total = X.astype(float), sparse.csc_array(Y), 0.0
        parts = getattr(model, "estimators_", None)
        for j in range(Y.shape[1]):
            positive = columns[:, [j]].toarray().ravel() > 0
            if positive.any() and not positive.all():
                if parts is None:
                    w, b = model.coef_[[j]], model.intercept_[j]
                else:
                    w, b = parts[j].coef_, parts[j].intercept_
                total += self.of_weights(w, b, X, positive)
        return total

    def over_pairs(self, model, X, y):
        """Sum over the pairs of classes of a one-vs-one model."""
        rows, total = [np.flatnonzero(y == name) for name in model.classes_], 0.0
        for part, pair in zip(model.estimators_, combinations(rows, 2), strict=True):
            both = np.concatenate(pair)
            second = np.arange(len(both)) >= len(pair[0])
            total += self.of_weights(part.coef_, part.intercept_, X[both], second)
        return total


def softmax_objective(model, X, y, l2):
    """Return the summed cross-entropy of a multinomial model, plus its penalty."""
    coef = model.coef_.astype(float)
    log_proba = special.log_softmax(X @ coef.T + model.intercept_, axis=1)
    return -log_proba[y[:, None] == model.classes_].sum() + l2 / 2 * np.sum(coef**2)
