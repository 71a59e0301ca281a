"""The default tree on generated data of Amazon-670K's shape, on two threads."""

import pickle
from tempfile import TemporaryFile

from harness import figure, isolated, percents, table, timed_fit

from sklmulti import LabelTreeClassifier, predict_top_k
from sklmulti.datasets import make_long_tail_classification
from sklmulti.metrics import precision_at_k

SHAPE, N_TEST = (490_449, 135_909, 670_091), 2000


def fit_tree(n_samples, n_features, n_labels):
    """Return the seconds to fit, the P@1 on further rows, and the model's bytes."""
    X, Y = make_long_tail_classification(
        n_samples + N_TEST,
        n_features,
        n_labels,
        features_per_row=75,
        labels_per_row=5,
        random_state=0,
    )
    X, Y, X_test, Y_test = X[:-N_TEST], Y[:-N_TEST], X[-N_TEST:], Y[-N_TEST:]
    seconds, model = timed_fit(LabelTreeClassifier(n_jobs=2), X, Y)
    top, _ = predict_top_k(model, X_test, 1)
    with TemporaryFile() as file:  # pickle.dumps would hold two more copies in memory
        pickle.dump(model, file, protocol=5)
        return seconds, precision_at_k(Y_test, top), file.tell()


def main():
    mib, (seconds, precision, size) = isolated(fit_tree, *SHAPE)
    shape = " × ".join(f"{n:,}" for n in SHAPE)
    table(
        "The default tree on generated data, on two threads",
        ["Rows × features × labels", "Fit, s", "Peak MiB", "P@1", "MB"],
        [
            [
                shape,
                figure(seconds),
                figure(mib),
                percents(precision),
                figure(size / 1e6),
            ]
        ],
    )


if __name__ == "__main__":
    main()
