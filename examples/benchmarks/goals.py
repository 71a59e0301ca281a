"""Whether goals hold on test rows, what a new goal costs, and folds with groups."""

import argparse
import pickle

import numpy as np
from harness import table, timed, timed_fit, times
from protocol import load
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support
from sklearn.model_selection import GroupKFold

from sklmulti import RobustHingeClassifier, SigmoidClassifier
from sklmulti.model_selection import (
    FScore,
    MultilabelStratifiedGroupKFold,
    PrecisionAtLeast,
    RecallAtLeast,
    cross_val_proba,
)

DATA = ["bibtex", "cooking", "delicious"]
MODELS = {"hinge": RobustHingeClassifier(), "sigmoid": SigmoidClassifier()}
GOALS = PrecisionAtLeast(0.8), RecallAtLeast(0.8), FScore(2)
N_FOLDS = 5


def micro_scores(Y, predicted):
    """Return precision, recall and F2 over all decisions."""
    options = {"beta": 2, "average": "micro", "zero_division": 0}
    return precision_recall_fscore_support(Y, predicted, **options)[:3]


def common_threshold_f2(model, data):
    """Return the test F2 of the one threshold that is best on the model's own folds."""
    plain = clone(model).set_params(threshold=0.5)
    proba = cross_val_proba(plain, data.X, data.Y)
    precision, recall, cuts = precision_recall_curve(
        data.Y.toarray().ravel(), proba.ravel()
    )
    f2 = precision * recall / np.maximum(4 * precision + recall, 1e-12)
    plain.set_params(threshold=cuts[f2.argmax()]).fit(data.X, data.Y)
    return micro_scores(data.Y_test, plain.predict(data.X_test))[2]


def thresholds_for(model, goal):
    return model.set_params(threshold=goal).thresholds_


def measure(unfitted, data):
    """Return the cells of the table of scores, and of the table of costs."""
    fit_seconds, model = timed_fit(unfitted, data.X, data.Y)
    seconds, scores = [], []
    for position, goal in enumerate(GOALS):
        seconds.append(timed(thresholds_for, model, goal)[0])
        scores.append(micro_scores(data.Y_test, model.predict(data.X_test))[position])
    refitted = clone(model).fit(data.X, data.Y)
    same = np.array_equal(refitted.thresholds_, model.thresholds_)
    # Only a model that was tuned keeps counts.
    tuned = len(pickle.dumps(model))
    untuned = len(pickle.dumps(refitted.set_params(threshold=0.5).fit(data.X, data.Y)))
    scores.append(common_threshold_f2(unfitted, data))
    return [f"{100 * score:.2f}" for score in scores], [
        times(max(seconds) / fit_seconds),
        "yes" if same else "no",
        f"{(tuned - untuned) / 1024:,.0f} of {tuned / 1024:,.0f}",
    ]


def groupings(X):
    """Yield groups for data that has none: by chance, and by topic."""
    n_groups = X.shape[0] // 10
    sizes = 1 / np.arange(10, n_groups + 10)  # a few authors write much
    rng = np.random.default_rng(0)
    yield "random authors", rng.choice(n_groups, X.shape[0], p=sizes / sizes.sum())
    topics = KMeans(200, init="random", n_init=1, max_iter=5, random_state=0)
    yield "200 topics", topics.fit_predict(X)


def fold_cells(splitter, Y, groups):
    """Return the empty (label, fold) pairs and the range of the folds' sizes."""
    tests = [test for _, test in splitter.split(groups, Y, groups)]
    if sum(len(set(groups[test])) for test in tests) != len(set(groups)):
        raise AssertionError(f"{splitter} split a group.")
    empty = sum(int((Y[test].sum(axis=0) == 0).sum()) for test in tests)
    return f"{empty:,}", f"{min(map(len, tests)):,} to {max(map(len, tests)):,}"


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=DATA, default=DATA)
    scores, costs, folds = [], [], []
    for name in parser.parse_args(argv).data:
        data = load(name)
        for kind, model in MODELS.items():
            for rows, cells in zip((scores, costs), measure(model, data), strict=True):
                rows.append([name, kind, *cells])
        for kind, groups in groupings(data.X):
            ours, theirs = (
                fold_cells(splitter(N_FOLDS), data.Y, groups)
                for splitter in (MultilabelStratifiedGroupKFold, GroupKFold)
            )
            folds.append([name, kind, ours[0], theirs[0], ours[1]])

    header = ["Precision, for 80", "Recall, for 80", "F2, for FScore(2)"]
    header = ["Data", "Model", *header, "F2 of one threshold"]
    table("Goals on test rows", header, scores)
    header = ["Time, over a fit's", "Equals a new fit", "KiB of counts, of the model"]
    table("A new goal on a fitted model", ["Data", "Model", *header], costs)
    header = ["Empty pairs", "With GroupKFold", "Rows in a fold"]
    table("Five stratified folds of groups", ["Data", "Groups", *header], folds)


if __name__ == "__main__":
    main(argv=None)
