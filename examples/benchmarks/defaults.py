"""Cross-validate the defaults of the sigmoid and the softmax, on training rows alone.

Usage: python defaults.py [sigmoid] [folds] [softmax] [link]
"""

import sys
from functools import cache

import numpy as np
from harness import percents, table
from protocol import load
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import StratifiedKFold

from sklmulti import SigmoidClassifier, SoftmaxClassifier
from sklmulti.model_selection import MultilabelStratifiedKFold

SPARSE = ("bibtex", "cooking", "delicious", "citeulike-8k", "enron", "medical")
DENSE = ("emotions", "yeast")
MULTILABEL = SPARSE + DENSE
MOST_LABELS = 160
ALPHAS = (0.01, 0.03, 0.1, 0.3, 1, 3)


@cache
def folds(name):
    """Return three (X, Y, X_held, Y_held), with labels drawn evenly by frequency."""
    X, Y = load(name)[:2]
    splitter = StratifiedKFold if Y.ndim == 1 else MultilabelStratifiedKFold
    if Y.ndim == 2:
        order = np.argsort(np.asarray(Y.sum(axis=0)).ravel(), kind="stable")
        edges = np.linspace(0, len(order), min(len(order), MOST_LABELS) + 1)
        Y = Y[:, order[((edges[:-1] + edges[1:]) / 2).astype(int)]].toarray()
    splits = splitter(3, shuffle=True, random_state=1).split(X, Y)
    return [(X[train], Y[train], X[held], Y[held]) for train, held in splits]


def validate(model, name, measure):
    """Return the mean over folds of `measure(fitted model, X_held, Y_held)`."""
    results = [measure(clone(model).fit(X, Y), *held) for X, Y, *held in folds(name)]
    return np.mean(results, axis=0)


def calibration(proba, Y):
    """Return the Brier score over that of the labels' rates, and the count's ratio."""
    return np.mean((proba - Y) ** 2) / Y.var(axis=0).mean(), proba.sum() / Y.sum()


def f1_and_calibration(model, X, Y):
    predicted = model.predict(X)
    f1 = [
        f1_score(Y, predicted, average=a, zero_division=0) for a in ("micro", "macro")
    ]
    return *f1, *calibration(model.predict_proba(X), Y)


def top_one(model, X, Y):
    """Return the precision at 1, which for classes is the accuracy."""
    if Y.ndim == 1:
        return model.score(X, Y)
    return Y[np.arange(len(Y)), model.decision_function(X).argmax(axis=1)].mean()


def accuracy_and_log_loss(model, X, y):
    return model.score(X, y), log_loss(y, model.predict_proba(X))


def sigmoid_rows(settings):
    for params in settings:
        model = SigmoidClassifier(**params)
        scores = np.array([validate(model, n, f1_and_calibration) for n in MULTILABEL])
        f1, (brier, count) = scores[:, :2].mean(axis=1), scores[:, 2:].mean(axis=0)
        accuracy, loss = validate(model, "clinc150", accuracy_and_log_loss)
        yield [
            *params.values(),
            *map(percents, [*f1, f1.mean()]),
            f"{brier:.3f}",
            f"{count:.2f}",
            f"{percents(accuracy)}, {loss:.2f}",
        ]


SIGMOID_COLUMNS = (*MULTILABEL, "mean", "Brier", "count", "clinc150")


def sigmoid():
    grid = {
        None: ALPHAS[:5],
        "propensity": ALPHAS[2:5],
        "unbiased": ALPHAS[2:],
        "balanced": ALPHAS[2::2],
    }
    settings = [{"pos_weight": p, "alpha": a} for p in grid for a in grid[p]]
    table(
        "Sigmoid: mean of micro- and macro-F1; on clinc150, accuracy and log loss",
        ["pos_weight", "alpha", *SIGMOID_COLUMNS],
        sigmoid_rows(settings),
    )


def inner_folds():
    rows = sigmoid_rows({"cv": cv} for cv in (2, 3, 5))
    table("Sigmoid: the same, by the number of folds", ["cv", *SIGMOID_COLUMNS], rows)


def softmax():
    names, rows = (*MULTILABEL, "clinc150"), []
    for alpha in ALPHAS:
        scores = [validate(SoftmaxClassifier(alpha), name, top_one) for name in names]
        rows.append([alpha, *map(percents, [*scores, np.mean(scores)])])
    table("Softmax: precision at 1", ["alpha", *names, "mean"], rows)


def link():
    slopes = (1, 2)

    def measure(model, X, Y):
        scores = model.decision_function(X)
        return [
            (*calibration(expit(k * scores), Y), binary_log_loss(k * scores, Y))
            for k in slopes
        ]

    results = [validate(SoftmaxClassifier(), name, measure) for name in MULTILABEL]
    rows = [
        [name, *(f"{value:.3f}" for value in result.T.ravel())]
        for name, result in zip(
            (*MULTILABEL, "mean"), [*results, np.mean(results, axis=0)], strict=True
        )
    ]
    header = [f"{what} {k}s" for what in ("Brier", "count", "log loss") for k in slopes]
    table("Softmax: calibration of sigmoid(s) and sigmoid(2s)", ["data", *header], rows)


def binary_log_loss(logits, Y):
    """Return the log loss per row, over the labels that the model saw vary."""
    losses = np.logaddexp(0, np.where(Y, -logits, logits))
    return losses[np.abs(logits) < 1e20].sum() / len(Y)


STUDIES = {"sigmoid": sigmoid, "folds": inner_folds, "softmax": softmax, "link": link}


def main(studies=()):
    for name in studies or STUDIES:
        STUDIES[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
