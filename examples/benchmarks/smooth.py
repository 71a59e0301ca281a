"""Speed and quality of the sigmoid and the softmax, beside LogisticRegression.

Usage: python smooth.py [data set ...]
"""

import sys
import warnings

import numpy as np
from harness import percents, table, timed
from protocol import load
from scipy import special
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

from sklmulti import SigmoidClassifier, SoftmaxClassifier, predict_top_k
from sklmulti.metrics import precision_at_k

TIMED = ("bibtex", "cooking", "delicious")
LARGER = ("cooking", "delicious", "citeulike-8k")
SIGMOID_FLOORS = {"bibtex": "48/40.1", "cooking": "53.5/35.5", "yeast": "62.5/45.5"}
SOFTMAX_FLOORS = {"bibtex": "P@1 64"}
RATED = ("bibtex", "cooking", "delicious", "yeast")
ALPHA = 0.1


def fit(model, X, Y):
    """Return the seconds of a fit, and the fitted model."""
    return timed(lambda: clone(model).fit(X, Y))


def sigmoid_objective(X, Y, coef, intercept):
    margins = (2 * Y - 1) * (X @ coef.T + intercept)
    return -special.log_expit(margins).sum() + ALPHA / 2 * np.sum(coef**2)


def sigmoid_speed(name):
    X, Y = load(name)[:2]
    dense = Y.toarray()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Label .* is present in all training")
        peer_s, peer = fit(
            OneVsRestClassifier(LogisticRegression(C=1 / ALPHA)), X, dense
        )
    fixed_s, ours = fit(SigmoidClassifier(ALPHA, pos_weight=None, threshold=0.5), X, Y)
    tuned_s, _ = fit(SigmoidClassifier(), X, Y)

    # The peer fits no model to a label that never varies.
    varied = np.flatnonzero([hasattr(model, "coef_") for model in peer.estimators_])
    coef = np.vstack([peer.estimators_[j].coef_ for j in varied])
    intercept = np.hstack([peer.estimators_[j].intercept_ for j in varied])
    dense = dense[:, varied]
    theirs = sigmoid_objective(X, dense, coef, intercept)
    reached = sigmoid_objective(X, dense, ours.coef_[varied], ours.intercept_[varied])
    return [
        name,
        f"{peer_s:.2f}",
        f"{fixed_s:.2f}",
        f"{peer_s / fixed_s:.1f}× (3×)",
        f"{reached:,.1f}",
        f"{reached / theirs - 1:+.2%} (+0.1%)",
        f"{tuned_s:.2f}",
        f"{peer_s / tuned_s:.1f}× (1×)",
    ]


def softmax_speed(name):
    X, y, X_test, y_test = load(name)
    models = LogisticRegression(C=1 / ALPHA), SoftmaxClassifier(ALPHA)
    fits = [fit(model, X, y) for model in models]
    for (seconds, model), floor in zip(fits, ("", " (1×)"), strict=True):
        log_proba = special.log_softmax(model.decision_function(X), axis=1)
        loss = -log_proba[y[:, None] == model.classes_].sum()
        yield [
            type(model).__name__,
            f"{seconds:.2f}",
            f"{fits[0][0] / seconds:.1f}×{floor}",
            f"{loss + ALPHA / 2 * np.sum(model.coef_**2):,.1f}",
            percents(model.score(X_test, y_test)),
        ]


def quality(name):
    X, Y, X_test, Y_test = load(name)
    for model, floors in (
        (SigmoidClassifier(), SIGMOID_FLOORS),
        (SoftmaxClassifier(), SOFTMAX_FLOORS),
    ):
        predicted = model.fit(X, Y).predict(X_test)
        top, _ = predict_top_k(model, X_test, k=5)
        precision = (precision_at_k(Y_test, top, k=k) for k in (1, 3, 5))
        f1 = (
            f1_score(Y_test, predicted, average=average, zero_division=0)
            for average in ("micro", "macro")
        )
        yield [name, model, percents(*precision), percents(*f1), floors.get(name, "")]


def two_jobs(name):
    X, Y = load(name)[:2]
    (one_s, one), (two_s, two) = (
        fit(SigmoidClassifier(threshold=0.5, n_jobs=n_jobs), X, Y) for n_jobs in (1, 2)
    )
    same = np.array_equal(one.coef_, two.coef_)
    same &= np.array_equal(one.intercept_, two.intercept_)
    return [name, f"{one_s:.2f}", f"{two_s:.2f}", f"{one_s / two_s:.2f}× (1.5×)", same]


def main(names=()):
    def chosen(all_names):
        return [name for name in all_names if name in names or not names]

    table(
        "Sigmoid fit against OneVsRestClassifier(LogisticRegression) (floors)",
        [
            "data",
            "peer, s",
            "fixed, s",
            "speed-up",
            "objective",
            "over the peer's",
            "tuned, s",
            "speed-up",
        ],
        map(sigmoid_speed, chosen(TIMED)),
    )
    for name in chosen(["clinc150"]):
        table(
            f"Softmax on {name}; the accuracy may be 0.3 below the peer's",
            ["model", "fit, s", "speed-up", "objective", "accuracy"],
            softmax_speed(name),
        )
    table(
        "Sigmoid and softmax with their defaults, on the test rows",
        ["data", "model", "P@1/3/5", "micro/macro-F1", "floor"],
        (row for name in chosen(RATED) for row in quality(name)),
    )
    table(
        "Sigmoid fit on two threads",
        ["data", "n_jobs=1, s", "n_jobs=2, s", "speed-up", "same bits"],
        map(two_jobs, chosen(LARGER)),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
