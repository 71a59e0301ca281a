"""Compare defaults with their alternatives, on a held-out fifth of the training rows.

The shapes of the links are no parameters, so this sets private attributes.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from forms import dense, fewer_labels, five_per_class, held_out
from harness import f1_scores, percents, table
from protocol import load
from scipy.special import expit
from sklearn.metrics import precision_recall_curve

from sklmulti import (
    LabelTreeClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
    SoftmaxClassifier,
    predict_top_k,
)
from sklmulti.metrics import ndcg_at_k
from sklmulti.model_selection import MultilabelStratifiedKFold, cross_val_proba

NAMES = ["bibtex", "cooking", "delicious", "enron", "medical", "emotions", "yeast"]
MOST_LABELS = 160


def validation(name):
    return held_out(fewer_labels(load(name), MOST_LABELS))


def describe(params):
    return ", ".join(f"{key}={value}" for key, value in params.items()) or "default"


def best_cut(true, proba):
    """Return the threshold of the highest F1, without any smoothing."""
    if not true.any():
        return 0.5
    precision, recall, cuts = precision_recall_curve(true.ravel(), proba.ravel())
    f1 = precision * recall / np.maximum(precision + recall, 1e-12)
    return np.nextafter(cuts[f1.argmax()], 0)


def contenders(X, Y):
    """Yield the name of each way to decide, and its model."""
    hinge = RobustHingeClassifier(threshold=None)
    true, proba = dense(Y), cross_val_proba(hinge, X, Y)
    own = list(map(best_cut, true.T, proba.T))
    yield "hinge, default", RobustHingeClassifier()
    yield "hinge, a cut at 0.5", hinge
    yield "hinge, one best cut", RobustHingeClassifier(threshold=best_cut(true, proba))
    yield "hinge, each label's best cut", RobustHingeClassifier(threshold=own)
    for cv in (2, 5):
        yield f"hinge, cv={cv}", RobustHingeClassifier(cv=cv)
    yield "sigmoid, default", SigmoidClassifier()
    for weight in (None, "unbiased", "balanced"):
        yield f"sigmoid, pos_weight={weight}", SigmoidClassifier(pos_weight=weight)


def decisions():
    scores = defaultdict(list)
    for name in NAMES:
        X, Y, X_held, Y_held = validation(name)
        for what, model in contenders(X, Y):
            predicted = model.fit(X, Y).predict(X_held)
            scores[what].append(np.mean(f1_scores(Y_held, predicted)))
    rows = [[what, *map(percents, [*f1, np.mean(f1)])] for what, f1 in scores.items()]
    table("Mean of micro- and macro-F1", ["Model", *NAMES, "mean"], rows)


def log_loss_per_row(proba, Y, model):
    """Leave out the labels that were on no training row."""
    right = np.where(dense(Y) > 0, proba, 1 - proba)[:, model.label_counts_ > 0]
    return f"{-np.log(right.clip(1e-300)).sum() / len(right):.2f}"


def links():
    rows = []
    for name in NAMES:
        X, Y, X_held, Y_held = validation(name)
        hinge, cells = RobustHingeClassifier(threshold=None).fit(X, Y), []
        _, floor, knee = hinge._model.link
        for tails in [(floor, knee), (floor / 3, knee), (floor * 3, knee), (1e-5, 1.0)]:
            hinge._model = replace(hinge._model, link=("hinge", *tails))
            cells.append(log_loss_per_row(hinge.predict_proba(X_held), Y_held, hinge))
        softmax = SoftmaxClassifier(threshold=None).fit(X, Y)
        for slope in (1, 2):
            proba = expit(slope * softmax.decision_function(X_held))
            cells.append(log_loss_per_row(proba, Y_held, softmax))
        rows.append([name, *cells])
    header = ["Hinge", "floor / 3", "floor × 3", "no tails", "Softmax", "sigmoid(2s)"]
    table("Log loss per row of uncalibrated links", ["Data", *header], rows)


def folds():
    """A splitter is used whole, so it stands for all three folds."""
    every = MultilabelStratifiedKFold(3, shuffle=True, random_state=0)
    rows = []
    for name in "cooking", "delicious", "citeulike-8k":
        X, Y, X_held, Y_held = held_out(load(name))
        models = RobustHingeClassifier, LabelTreeClassifier
        fitted = [model(cv=cv).fit(X, Y) for model in models for cv in (3, every)]
        rows.append(
            [name, *(percents(*f1_scores(Y_held, m.predict(X_held))) for m in fitted)]
        )
    header = ["Data", "Hinge", "with all folds", "Tree", "with all folds"]
    table("Micro/macro-F1 when the folds stop early", header, rows)


def plain_hinge():
    """Try the plain hinge at its own alpha, and at that of the squared one."""
    rows = []
    for name in [*NAMES[:5], "citeulike-8k"]:
        X, Y, X_held, Y_held = held_out(load(name))
        squared = RobustHingeClassifier(l2=0, threshold=None).fit(X, Y).alpha_
        models = (
            RobustHingeClassifier(alpha, l2=0, loss="hinge", threshold=None).fit(X, Y)
            for alpha in ("auto", squared)
        )
        tops = (predict_top_k(model, X_held)[0] for model in models)
        rows.append([name, *(percents(ndcg_at_k(Y_held, top)) for top in tops)])
    table(
        "nDCG@5 of the plain hinge",
        ["Data", "Its own alpha", "The squared hinge's"],
        rows,
    )


def tree():
    cases = {n: held_out(load(n)) for n in ("cooking", "citeulike-8k", "citeulike-53k")}
    few = five_per_class(held_out(load("clinc150")))

    def cell(model, data):
        top, _ = predict_top_k(model, data.X_test)
        return (
            f"{percents(ndcg_at_k(data.Y_test, top))} ({model.n_weights_ / 1e3:,.0f})"
        )

    rows = []
    for params in [{}, {"n_trees": 3}, {"branching": 8}, {"tol": 0.001}]:
        models = [
            LabelTreeClassifier(threshold=None, **params).fit(*d[:2])
            for d in cases.values()
        ]
        accuracy = LabelTreeClassifier(**params).fit(*few[:2]).score(*few[2:])
        cells = map(cell, models, cases.values())
        rows.append([describe(params), *cells, percents(accuracy)])
        for power in [] if params else [0.5, 1.0]:
            for model in models:
                model._tree.upper_power = power
            rows.append(
                [f"path power {power}", *map(cell, models, cases.values()), "−"]
            )
    table(
        "The tree's nDCG@5 (thousands of weights), and its accuracy on few rows",
        ["Setting", *cases, "clinc150, five per class"],
        rows,
    )


if __name__ == "__main__":
    decisions()
    folds()
    plain_hinge()
    links()
    tree()
