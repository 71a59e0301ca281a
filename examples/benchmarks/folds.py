"""Five stratified folds: their time, and the (label, fold) pairs with no positive."""

import argparse

import numpy as np
from harness import table, timed
from protocol import load
from sklearn.model_selection import KFold

from sklmulti import RobustHingeClassifier
from sklmulti.model_selection import MultilabelStratifiedKFold

N_FOLDS = 5
# Seconds and empty pairs of iterative-stratification, from an earlier run.
RECORDED = {"citeulike-8k": (453, 2737), "cooking": (3.6, 348)}


def measure(splitter, Y):
    """Return the seconds that a splitter takes, and the empty pairs that it leaves."""
    seconds, folds = timed(lambda: list(splitter.split(np.zeros(Y.shape[0]), Y)))
    return seconds, sum(int((Y[test].sum(axis=0) == 0).sum()) for _, test in folds)


def compare(name, slow):
    X, Y, _, _ = load(name)
    seeded = {"n_splits": N_FOLDS, "shuffle": True, "random_state": 0}
    ours = measure(MultilabelStratifiedKFold(**seeded), Y)
    if slow:
        from iterstrat import ml_stratifiers

        splitter = ml_stratifiers.MultilabelStratifiedKFold(**seeded)
        peer = measure(splitter, Y.astype(bool).toarray())
    else:
        peer = RECORDED[name]
    results = {
        "MultilabelStratifiedKFold": ours,
        "iterative-stratification" + ("" if slow else " (recorded)"): peer,
        "shuffled KFold": measure(KFold(**seeded), Y),
    }
    rows = [[key, f"{s:.3g}", f"{pairs:,}"] for key, (s, pairs) in results.items()]
    counts = np.bincount(Y.indices, minlength=Y.shape[1])
    rows.append(["lower bound", "-", f"{np.maximum(N_FOLDS - counts, 0).sum():,}"])
    table(f"{N_FOLDS} folds of {name}", ["Splitter", "Seconds", "Empty pairs"], rows)

    fit_seconds, _ = timed(RobustHingeClassifier(threshold=None).fit, X, Y)
    ratios = [
        [
            f"time, over one untuned hinge fit ({fit_seconds:.3g} s)",
            ours[0] / fit_seconds,
        ],
        ["empty pairs, over iterative-stratification's", ours[1] / peer[1]],
    ]
    rows = [[what, f"{ratio:.3g}"] for what, ratio in ratios]
    table(f"MultilabelStratifiedKFold on {name}", ["Ratio", "Measured"], rows)


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", choices=RECORDED, default="citeulike-8k")
    parser.add_argument(
        "--slow",
        action="store_true",
        help="run iterative-stratification, which must be installed and takes minutes",
    )
    args = parser.parse_args(argv)
    compare(args.data, args.slow)


if __name__ == "__main__":
    main(argv=None)
