"""Answer three doubts about the robust hinge, against an L2 model of the same loss.

1. Are a rare label's few positives drowned out by its negatives?
2. What does a gain on rare labels cost the frequent ones?
3. Does L1 resist features that shift?

This measures quality, not time, so other work may run beside it.
"""

import argparse
from functools import cache
from typing import NamedTuple

import numpy as np
from harness import percents, table
from protocol import load
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

from sklmulti import RobustHingeClassifier, predict_top_k
from sklmulti.metrics import label_frequency_report, precision_at_k, psprecision_at_k
from sklmulti.model_selection import MultilabelStratifiedShuffleSplit, tune_thresholds

# Every n-th label is used, because an L2 model has dense weights.
LABEL_STEP = {"bibtex": 1, "cooking": 3, "citeulike-8k": 30}
# The penalty to choose, where its search starts, and the other parameters.
MODELS = {
    "L1": ("alpha", 1, {}),
    "L1, propensity": ("alpha", 1, {"pos_weight": "propensity"}),
    "L1, balanced": ("alpha", 32, {"pos_weight": "balanced"}),
    "L2": ("l2", 2, {"alpha": 0}),
    "L2, propensity": ("l2", 4, {"alpha": 0, "pos_weight": "propensity"}),
    "L1 + L2, propensity": ("alpha", 1, {"l2": 1, "pos_weight": "propensity"}),
}


class Chosen(NamedTuple):
    model: RobustHingeClassifier
    thresholds: np.ndarray


@cache
def load_subset(name):
    X, Y, X_test, Y_test = load(name)
    step = LABEL_STEP[name]
    return X, Y[:, ::step], X_test, Y_test[:, ::step]


@cache
def choose(name, kind):
    """Choose the penalty and thresholds on a quarter of the training rows; refit."""
    X, Y, _, _ = load_subset(name)
    penalty, value, params = MODELS[kind]
    params = {"threshold": None, **params}  # they are tuned here, on the held-out rows
    splitter = MultilabelStratifiedShuffleSplit(1, test_size=0.25, random_state=0)
    train, held = next(splitter.split(X, Y))

    @cache
    def validate(value):
        model = RobustHingeClassifier(**{penalty: value}, **params)
        proba = model.fit(X[train], Y[train]).predict_proba(X[held])
        thresholds = tune_thresholds(Y[held], proba, "auto")
        predicted = sparse.csr_array(proba > thresholds)
        merit = sum(
            f1_score(Y[held], predicted, average=average, zero_division=0)
            for average in ("micro", "macro")
        )
        return merit, thresholds

    # Doubling and halving has no end of a grid for the best value to lie beyond.
    for factor in 2, 0.5:
        while validate(value * factor)[0] > validate(value)[0]:
            value *= factor
    model = RobustHingeClassifier(**{penalty: value}, **params).fit(X, Y)
    return Chosen(model, validate(value)[1])


def mean_average_precision(Y, scores):
    """Average scikit-learn's average precision over the labels that have a positive."""
    precisions = []
    for rows, column in zip(Y.T.tolil().rows, scores.T, strict=True):
        if rows:
            true = np.sort(column[rows])
            right = len(true) - np.searchsorted(true, true)
            listed = len(column) - np.searchsorted(np.sort(column), true)
            precisions.append(np.mean(right / listed))
    return np.mean(precisions)


def drowning(name):
    _, Y, X_test, Y_test = load_subset(name)
    rows = []
    for kind, (penalty, _, _) in MODELS.items():
        model, thresholds = choose(name, kind)
        proba = model.predict_proba(X_test)
        fixed, tuned = (
            label_frequency_report(Y_test, proba > cut, Y) for cut in (0.5, thresholds)
        )
        tail = fixed["tail"]
        rare = model.label_counts_ <= tail["max_count"]
        scores = model.decision_function(X_test)[:, rare]
        rows.append(
            [
                kind,
                f"{getattr(model, penalty):g}",
                percents(mean_average_precision(Y_test[:, rare], scores)),
                percents(tail["precision"], tail["recall"]),
                percents(tail["f1"], tuned["tail"]["f1"]),
                percents(fixed["head"]["f1"], tuned["head"]["f1"]),
            ]
        )
    table(
        f"Rare labels of {name}",
        ["Model", "Penalty", "Tail AP", "Tail P/R", "Tail F1", "Head F1"],
        rows,
    )
    print(
        f"\nThe tail is {tail['n_labels']} labels of {Y.shape[1]}, "
        f"on up to {tail['max_count']} training rows."
    )


def cost_rows(name, k=3):
    """Rank all labels, since they compete for the k places."""
    X, Y, X_test, Y_test = load(name)
    plain, weighted = (
        RobustHingeClassifier(**choose(name, kind).model.get_params()).fit(X, Y)
        for kind in ("L1", "L1, propensity")
    )
    factors = plain.inverse_propensity_
    for setting, model, boost in [
        ("plain", plain, 0),
        ("propensity", weighted, 0),
        ("tail_boost=0.5", plain, 0.5),
        ("tail_boost=1", plain, 1),
    ]:
        top, _ = predict_top_k(model, X_test, k, tail_boost=boost)
        arrays = np.ones(top.size), top.ravel(), np.arange(0, top.size + 1, k)
        report = label_frequency_report(
            Y_test, sparse.csr_array(arrays, shape=Y_test.shape), Y
        )
        yield [
            name,
            setting,
            *(percents(group["recall"]) for group in report.values()),
            percents(precision_at_k(Y_test, top)),
            percents(psprecision_at_k(Y_test, top, inverse_propensity=factors)),
        ]


def drop_words(X, share, rng):
    X = X.copy()
    X.data *= rng.random(X.nnz) >= share
    return normalize(X)


def add_words(X, rng):
    """Give each value a twin in the same row, in a random column."""
    twins = X.copy()
    twins.indices[:] = rng.integers(X.shape[1], size=X.nnz)
    twins.has_canonical_format = twins.has_sorted_indices = False
    return normalize(X + twins)


def shifted_scores(model, X, Y):
    """Return the scores under each shift. An adversary attacks each label apart."""
    rng = np.random.default_rng(0)
    scores, W = model.decision_function(X), model.coef_.toarray()
    sign = 2 * Y.toarray() - 1
    # The worst move within a ball lowers a margin by radius times the dual norm of w.
    l1_norms, l2_norms = (np.linalg.norm(W, order, axis=1) for order in (1, 2))
    best_word = np.zeros_like(scores)
    for row, label in zip(*Y.nonzero(), strict=True):
        words = slice(X.indptr[row], X.indptr[row + 1])
        parts = X.data[words] * W[label, X.indices[words]]
        best_word[row, label] = parts.max(initial=0)
    return {
        "none": scores,
        "random: 30% of words dropped": model.decision_function(
            drop_words(X, 0.3, rng)
        ),
        "random: as many words added": model.decision_function(add_words(X, rng)),
        "worst: each feature by 0.001": scores - sign * 0.001 * l1_norms,
        "worst: each feature by 0.005": scores - sign * 0.005 * l1_norms,
        "worst: a step of length 0.02": scores - sign * 0.02 * l2_norms,
        "worst: best word dropped": scores - best_word,
    }


def robustness(names):
    cells = {}
    for name in names:
        _, _, X_test, Y_test = load_subset(name)
        l1, l2 = (
            shifted_scores(choose(name, kind).model, X_test, Y_test)
            for kind in ("L1", "L2")
        )
        for shift in l1:
            pair = (mean_average_precision(Y_test, s[shift]) for s in (l1, l2))
            cells.setdefault(shift, []).append(percents(*pair))
    rows = [[shift, *row] for shift, row in cells.items()]
    table("Average precision under shifts, L1/L2", ["Shift", *names], rows)


def main(names=tuple(LABEL_STEP)):
    for name in names:
        drowning(name)
    table(
        "Recall in the top 3, by label frequency",
        ["Data", "L1 model", "Head", "Torso", "Tail", "P@3", "PSP@3"],
        [row for name in names for row in cost_rows(name)],
    )
    robustness(names)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", nargs="+", choices=LABEL_STEP, default=[*LABEL_STEP])
    main(parser.parse_args().data)
