"""One-vs-all and one-vs-one beside scikit-learn's, and the label powerset."""

import numpy as np
from harness import percents, table, timed
from protocol import load
from sklearn import multiclass
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from sklmulti import LabelPowersetClassifier, OneVsAllClassifier, OneVsOneClassifier

BASE = LogisticRegression(C=10)
# Ours, scikit-learn's, and how many times as fast ours must predict.
SCHEMES = {
    "one-vs-all": (OneVsAllClassifier, multiclass.OneVsRestClassifier, 2),
    "one-vs-one": (OneVsOneClassifier, multiclass.OneVsOneClassifier, 3),
}


def measure(model, X, y, X_test):
    """Return the seconds to fit and to predict, and the predictions."""
    fit, _ = timed(model.fit, X, y)
    return fit, *timed(model.predict, X_test)


def speed_up(slow, fast, floor):
    return f"{slow:.3g} s", f"{fast:.3g} s", f"{slow / fast:.2f}×", f"{floor}×"


def compare(name, X, y, X_test, y_test):
    """Return the rows of one scheme in the tables of accuracy, speed and n_jobs."""
    Ours, Theirs, floor = SCHEMES[name]
    peer_fit, peer_predict, peer = measure(Theirs(BASE), X, y, X_test)
    fit, predict, ours = measure(Ours(BASE), X, y, X_test)
    default_fit, _, default = measure(Ours(), X, y, X_test)
    # Worker processes start once in a program, so they are started before the clock.
    Ours(BASE, n_jobs=2).fit(np.eye(8), np.arange(8))
    parallel_fit, _, parallel = measure(Ours(BASE, n_jobs=2), X, y, X_test)

    accuracy = [np.mean(predicted == y_test) for predicted in (peer, ours, default)]
    return (
        [
            name,
            *map(percents, [*accuracy, accuracy[0] - 0.003]),
            f"{default_fit:.3g} s",
        ],
        [f"{name}, fit", *speed_up(peer_fit, fit, 1)],
        [f"{name}, predict", *speed_up(peer_predict, predict, floor)],
        [f"{name}, clinc150", *speed_up(fit, parallel_fit, 1.5), all(ours == parallel)],
    )


def parallel_labels(name):
    X, Y, X_test, _ = load(name)
    OneVsAllClassifier(BASE, n_jobs=2).fit(np.eye(8), np.arange(8))
    (one, _, serial), (two, _, parallel) = (
        measure(OneVsAllClassifier(BASE, n_jobs=n), X, Y, X_test) for n in (1, 2)
    )
    same = (serial != parallel).nnz == 0
    return [f"one-vs-all, {name}", *speed_up(one, two, 1.5), same]


def label_sets(name):
    X, Y, X_test, Y_test = load(name)
    for model in (LabelPowersetClassifier(), OneVsAllClassifier()):
        fit, _, predicted = measure(model, X, Y, X_test)
        f1 = [
            f1_score(Y_test, predicted, average=average, zero_division=0)
            for average in ("micro", "macro")
        ]
        exact = percents(model.score(X_test, Y_test))
        yield [name, type(model).__name__, f"{fit:.3g} s", exact, percents(*f1)]


def main():
    accuracy, fit, predict, parallel = zip(
        *(compare(name, *load("clinc150")) for name in SCHEMES), strict=True
    )
    table(
        f"Accuracy on clinc150, over {BASE} and over our default",
        ["Scheme", "scikit-learn", "Ours", "Default", "Floor", "Default's fit"],
        accuracy,
    )
    table(
        f"Speed on clinc150, over {BASE}, on one thread",
        ["Work", "scikit-learn", "Ours", "Speed-up", "Floor"],
        fit + predict,
    )
    table(
        "Fitting in two processes",
        ["Work", "n_jobs=1", "n_jobs=2", "Speed-up", "Floor", "Same predictions"],
        [*parallel, parallel_labels("cooking")],
    )
    table(
        "The label powerset beside one-vs-all, with defaults",
        ["Data", "Estimator", "Fit", "Rows all right", "micro/macro-F1"],
        [row for name in ("emotions", "yeast", "medical") for row in label_sets(name)],
    )


if __name__ == "__main__":
    main()
