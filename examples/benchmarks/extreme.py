"""Tens of thousands of labels: the tree beside omikuji, and memory. Three minutes.

With --slow, only generated data of Amazon-670K's shape.
"""

import os
import pickle
import statistics
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from harness import isolated, percents, table, timed
from protocol import load
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from sklmulti import LabelTreeClassifier, RobustHingeClassifier, predict_top_k
from sklmulti.datasets import dump_xmc, make_long_tail_classification
from sklmulti.metrics import inverse_propensity, precision_at_k, psprecision_at_k


def median_ms(function, rows):
    times = []
    for row in rows:
        start = time.perf_counter()
        function(row)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure_ours(model, data):
    """Return the seconds to fit and to rank, the ranking, bytes and latency."""
    fit, _ = timed(model.fit, data.X, data.Y)
    predict, (top, _) = timed(predict_top_k, model, data.X_test)
    rows = [data.X_test[[i]] for i in range(1000)]
    latency = median_ms(lambda row: predict_top_k(model, row), rows)
    return fit, predict, top, len(pickle.dumps(model)), latency


@contextmanager
def silenced():
    """Drop what compiled code prints: omikuji draws a bar for every row."""
    sys.stdout.flush()
    kept = {stream: os.dup(stream) for stream in (1, 2)}
    with open(os.devnull, "wb") as nowhere:
        for stream in kept:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        for stream, original in kept.items():
            os.dup2(original, stream)
            os.close(original)


def measure_omikuji(data):
    """Its fit includes reading its input file, as it takes no arrays."""
    import omikuji

    X = data.X_test.tolil()
    rows = [list(zip(*row, strict=True)) for row in zip(X.rows, X.data, strict=True)]
    with tempfile.TemporaryDirectory() as folder, silenced():
        train, stored = Path(folder, "train.txt"), Path(folder, "model")
        dump_xmc(data.X, data.Y, train)
        fit, model = timed(omikuji.Model.train_on_data, str(train), n_threads=1)
        model.save(str(stored))
        size = sum(file.stat().st_size for file in stored.iterdir())
    model.init_prediction_thread_pool(1)
    predict, ranked = timed(lambda: [model.predict(row, top_k=5) for row in rows])
    top = np.array([[label for label, _ in row] for row in ranked])
    return (
        fit,
        predict,
        top,
        size,
        median_ms(lambda r: model.predict(r, top_k=5), rows[:1000]),
    )


def beside_omikuji():
    rows = []
    for name in ("citeulike-8k", "citeulike-53k"):
        data = load(name)
        rarity = inverse_propensity(data.Y)
        results = {
            "omikuji": measure_omikuji(data),
            "tree": measure_ours(LabelTreeClassifier(), data),
            "flat": measure_ours(RobustHingeClassifier(), data),
        }
        peer_fit, peer_predict, *_ = results["omikuji"]
        for model, (fit, predict, top, size, latency) in results.items():
            scores = percents(
                precision_at_k(data.Y_test, top, 1),
                precision_at_k(data.Y_test, top, 5),
                psprecision_at_k(data.Y_test, top, 5, inverse_propensity=rarity),
            )
            rows.append(
                [
                    name,
                    model,
                    scores,
                    f"{fit:.1f} ({peer_fit / fit:.1f}×)",
                    f"{predict:.2f} ({peer_predict / predict:.1f}×)",
                    f"{latency:.2f}",
                    f"{size / 1e6:.0f}",
                ]
            )
    table(
        "One thread. Floors for the tree: omikuji's scores, fit 2×, top 5 3×, smaller.",
        ["Data", "Model", "P@1/P@5/PSP@5", "Fit, s", "Top 5, s", "One row, ms", "MB"],
        rows,
    )


def flat_top_k():
    """The peer gets one epoch: its weights do not change its time to predict."""
    X, Y, X_test, _ = load("citeulike-8k")
    seconds, _ = timed(
        predict_top_k,
        RobustHingeClassifier(n_jobs=2).fit(X, Y).set_params(n_jobs=1),
        X_test,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer = OneVsRestClassifier(LinearSVC(dual=True, max_iter=1), n_jobs=2).fit(X, Y)
    peer_seconds, _ = timed(
        lambda: np.argpartition(peer.decision_function(X_test), -5, axis=1)[:, -5:]
    )
    print(
        f"\nFlat top 5 on citeulike-8k: {seconds:.2f} s, against {peer_seconds:.1f} s "
        f"for OneVsRestClassifier: {peer_seconds / seconds:.0f}× (floor 10×)."
    )


def flat_on_53k():
    X, Y, X_test, _ = load("citeulike-53k")
    model = RobustHingeClassifier(threshold="auto", n_jobs=2).fit(X, Y)
    model.predict(X_test)
    predict_top_k(model, X_test)


def tree_on_generated(n_samples, n_features, n_labels, n_jobs, options):
    """Return the seconds to fit, the P@1 on further rows, and the model's bytes."""
    X, Y = make_long_tail_classification(
        n_samples + 2000, n_features, n_labels, random_state=0, **options
    )
    X, Y, X_test, Y_test = X[:-2000], Y[:-2000], X[-2000:], Y[-2000:]
    seconds, model = timed(LabelTreeClassifier(n_jobs=n_jobs).fit, X, Y)
    top, _ = predict_top_k(model, X_test, 1)
    return seconds, precision_at_k(Y_test, top), len(pickle.dumps(model))


def scaling(title, shapes, n_jobs, **options):
    rows, first = [], None
    for shape in shapes:
        mib, (seconds, precision, size) = isolated(
            tree_on_generated, *shape, n_jobs, options
        )
        first = first or (seconds, mib)
        rows.append(
            [
                " × ".join(f"{n:,}" for n in shape),
                f"{seconds:.1f} ({seconds / first[0]:.1f}×)",
                f"{mib:,.0f} ({mib / first[1]:.1f}×)",
                percents(precision),
                f"{size / 1e6:.0f}",
            ]
        )
    table(title, ["Rows × features × labels", "Fit, s", "Peak MiB", "P@1", "MB"], rows)


def main():
    if "--slow" in sys.argv:
        title = "The tree on two threads. Ceilings: 1,800 s and 8,192 MiB."
        scaling(
            title,
            [(490_449, 135_909, 670_091)],
            2,
            features_per_row=75,
            labels_per_row=5,
        )
        return
    beside_omikuji()
    flat_top_k()
    print(
        f"\nFlat fit with tuned thresholds, predict and top 5 on citeulike-53k: "
        f"{isolated(flat_on_53k)[0]:.0f} MiB at peak, whole process (ceiling 1,024)."
    )
    shapes = [(10_000, 50_000, 10_000), (100_000, 50_000, 100_000)]
    scaling("The tree on generated data, one thread. Ceiling: 15×.", shapes, 1)


if __name__ == "__main__":
    main()
