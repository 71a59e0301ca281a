"""Fit on tf-idf rows, beside scikit-learn's one-vs-rest and one-vs-one."""

from statistics import geometric_mean

import numpy as np
from harness import percents, table, timed, timed_fit, times
from objectives import Objective
from peers import BASES, RACE, excess, fit_peer, one_vs_rest, race, same_problem
from protocol import load
from sklearn import multiclass

from sklmulti import (
    OneVsAllClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
)

NAMES = ["bibtex", "cooking"]


def hinge():
    rows, ratios, objective = [], [], Objective("squared hinge", l1=1)
    for name in [*NAMES, "delicious"]:
        X, Y = load(name)[:2]
        seconds, model = timed_fit(RobustHingeClassifier(1.0, threshold=None), X, Y)
        peer_seconds, peer = one_vs_rest("L1 SVC, tol=0.1", name)
        ours, theirs = (objective.over_labels(m, X, Y) for m in (model, peer))
        cells = race(seconds, peer_seconds)
        rows.append([name, *cells, f"{ours / theirs - 1:+.3%}"])
        ratios.append(peer_seconds / seconds)
    rows.append(["geometric mean", "−", "−", times(geometric_mean(ratios)), "−"])
    table(
        "The hinge at alpha=1, untuned, against the L1 SVC at tol=0.1",
        ["Data", *RACE, "Our objective"],
        rows,
    )


def defaults():
    contests = [
        (RobustHingeClassifier(), "L1 SVC"),
        (SigmoidClassifier(), "logistic"),
        (OneVsAllClassifier(), "logistic"),
    ]
    table(
        "Defaults, with tuning and calibration, against untuned peers",
        ["Data", "Estimator", "Peer", *RACE],
        [
            [
                name,
                type(model).__name__,
                base,
                *race(
                    timed_fit(model, *load(name)[:2])[0],
                    one_vs_rest(base, name)[0],
                ),
            ]
            for name in NAMES
            for model, base in contests
        ],
    )


def one_vs_all():
    table(
        "OneVsAllClassifier against OneVsRestClassifier, over the same base",
        ["Data", "Base", *RACE, "Our objective"],
        [
            [name, base, *same_problem(OneVsAllClassifier(BASES[base][0]), base, name)]
            for name in NAMES
            for base in ("logistic", "SVC", "L1 SVC")
        ],
    )


def one_vs_one():
    X, y, X_test, y_test = load("clinc150")
    base, objective = BASES["logistic"]
    peer_fit, peer = fit_peer(multiclass.OneVsOneClassifier(base), X, y)
    peer_predict, predicted = timed(peer.predict, X_test)
    peer_accuracy, rows = np.mean(predicted == y_test), []
    for name, estimator in [("logistic", base), ("default", None)]:
        fit, model = timed_fit(OneVsOneClassifier(estimator), X, y)
        predict, predicted = timed(model.predict, X_test)
        rows.append(
            [
                name,
                *race(fit, peer_fit),
                excess(lambda m: objective.over_pairs(m, X, y), model, peer)
                if estimator is base
                else "−",
                times(peer_predict / predict),
                percents(np.mean(predicted == y_test), peer_accuracy),
            ]
        )
    table(
        "OneVsOneClassifier on clinc150, against scikit-learn's over logistic",
        ["Our base", *RACE, "Our objective", "Predicting", "Accuracy, ours/peer"],
        rows,
    )


if __name__ == "__main__":
    hinge()
    defaults()
    one_vs_all()
    one_vs_one()
