"""The robust hinge beside OneVsRestClassifier(LinearSVC(penalty="l1"))."""

import time
import warnings
from itertools import product
from statistics import geometric_mean

import numpy as np
from harness import percents, quality, table, timed
from protocol import load
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from sklmulti import RobustHingeClassifier

TEXT = ["bibtex", "cooking", "delicious"]
SWEPT = ["bibtex", "cooking", "citeulike-8k"]


def dense_data():
    """Rows like sentence embeddings, correlated and of unit length, and 100 labels."""
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(10_000, 40)) @ rng.normal(size=(40, 384)) / 6
    X = topics + rng.normal(size=topics.shape)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    scores = X @ rng.normal(size=(384, 100))
    scores = scores / scores.std(axis=0) + 0.4 * rng.normal(size=scores.shape)
    ranks = (-scores).argsort(axis=0).argsort(axis=0)
    return X, sparse.csr_array(ranks < 2000 / np.arange(1, 101) ** 0.8, dtype=np.int8)


def objective(coefs, intercepts, X, Y):
    """Sum the objective over the labels that vary, with no penalty on intercepts."""
    total = 0.0
    for w, b, y in zip(coefs, intercepts, Y.T.tocsr(), strict=True):
        if 0 < y.nnz < X.shape[0]:
            slack = 1 - (2.0 * y.toarray().ravel() - 1) * (X @ w + b)
            total += (np.maximum(slack, 0) ** 2).sum() + np.abs(w).sum()
    return total


def race(name, X, Y, tols, every=1):
    """Time ours on all labels, and the peer at each `tol` on every `every`-th."""
    Y = sparse.csr_array(Y)
    seconds, model = timed(RobustHingeClassifier().fit, X, Y)
    Y = Y[:, ::every]
    ours = objective(model.coef_[::every].toarray(), model.intercept_[::every], X, Y)
    for tol in tols:
        peer = OneVsRestClassifier(LinearSVC(penalty="l1", tol=tol, random_state=0))
        peer_seconds = every * timed(peer.fit, X, Y)[0]
        coefs = [np.ravel(getattr(e, "coef_", 0)) for e in peer.estimators_]
        intercepts = [getattr(e, "intercept_", 0) for e in peer.estimators_]
        excess = ours / objective(coefs, intercepts, X, Y) - 1
        yield name, tol, seconds, peer_seconds, excess


def speed():
    runs = [run for name in TEXT for run in race(name, *load(name)[:2], [1e-4, 0.1])]
    means = [
        geometric_mean(peer / ours for _, tol, ours, peer, _ in runs if tol == wanted)
        for wanted in (1e-4, 0.1)
    ]
    runs += race("citeulike-8k", *load("citeulike-8k")[:2], [0.1], every=10)
    runs += race("dense 10,000 × 384", *dense_data(), [0.1])
    table(
        "Fit, one thread. On citeulike-8k the peer fits every tenth label, times ten.\n"
        "Floors: 3× at tol=0.1, 40× on citeulike-8k, 1.5× on dense; objective +0.05%.",
        ["Data", "Peer's tol", "Ours, s", "Peer, s", "Speed-up", "Our objective"],
        [
            [
                name,
                tol,
                f"{ours:.2f}",
                f"{peer:.1f}",
                f"{peer / ours:.1f}×",
                f"{excess:+.3%}",
            ]
            for name, tol, ours, peer, excess in runs
        ],
    )
    print(
        f"\nGeometric mean over {', '.join(TEXT)}: {means[0]:.0f}× at the default tol "
        f"(floor 20×), {means[1]:.1f}× at tol=0.1 (floor 8×)."
    )
    return {name: peer for name, tol, _, peer, _ in runs if tol == 1e-4}


def plain_hinge(peer_seconds):
    rows = []
    for name in TEXT[:2]:
        seconds, model = timed(RobustHingeClassifier(loss="hinge").fit, *load(name)[:2])
        short = np.count_nonzero(model.dual_gap_ > model.tol)
        rows.append(
            [name, f"{seconds:.2f}", f"{peer_seconds[name] / seconds:.0f}×", short]
        )
    header = [
        "Data",
        "Fit, s",
        "Speed-up on the peer's default fit",
        "Unconverged labels",
    ]
    table('loss="hinge". Floor: 1×, and none unconverged.', header, rows)


def threads():
    rows = []
    for name in [*TEXT, "citeulike-8k"]:
        one, two = (
            timed(RobustHingeClassifier(n_jobs=n).fit, *load(name)[:2])[0]
            for n in (1, 2)
        )
        rows.append([name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}×"])
    table(
        "Threads. Floor: 1.6×.",
        ["Data", "n_jobs=1, s", "n_jobs=2, s", "Speed-up"],
        rows,
    )


def sweep():
    alphas, rows = [0.3, 0.5, 0.7, 1, 3], []
    for name in SWEPT:
        seconds, short = {}, {}
        for l2, alpha in product([0, 0.5, 1], alphas):
            start = time.perf_counter()
            model = RobustHingeClassifier(alpha, l2=l2, n_jobs=2).fit(*load(name)[:2])
            seconds[l2, alpha] = time.perf_counter() - start
            short[l2] = short.get(l2, 0) + np.count_nonzero(model.dual_gap_ > model.tol)
        for l2, count in short.items():
            ratios = (f"{seconds[l2, alpha] / seconds[0, 1]:.1f}" for alpha in alphas)
            rows.append([name, l2, *ratios, count])
    table(
        "Fit time over the default's, two threads. Ceiling on citeulike-8k: 5 at\n"
        "alpha=0.7, l2=0 and at alpha=0.5, l2=0.5.",
        ["Data", "l2", *(f"alpha={alpha}" for alpha in alphas), "Unconverged labels"],
        rows,
    )


def accuracy():
    rare = {"l2": 1, "pos_weight": "propensity", "threshold": "auto"}
    rows, calibration = [], []
    for name in SWEPT:
        X, Y, X_test, Y_test = data = load(name)
        model = RobustHingeClassifier(n_jobs=2).fit(X, Y)
        rows.append([name, "defaults", *quality(model, data)])
        tuned = RobustHingeClassifier(**rare, n_jobs=2).fit(X, Y)
        rows.append([name, "for rare labels", *quality(tuned, data)])

        probas = [model.predict_proba(X_test)]
        if name in TEXT:
            peer = OneVsRestClassifier(LogisticRegression(C=10), n_jobs=2).fit(X, Y)
            probas.append(peer.predict_proba(X_test))
        true = Y_test.toarray()
        briers = [f"{((p - true) ** 2).sum(axis=1).mean():.3f}" for p in probas]
        share = percents(probas[0].sum() / Y_test.sum())
        calibration.append([name, f"{share}%", *[*briers, "not run"][:2]])
    header = ["Data", "Setting", "P@1/3/5", "PSP@1/3/5", "micro/macro-F1"]
    table(f"Test quality. For rare labels: {rare}.", header, rows)
    header = ["Data", "Sum of probabilities / true labels", "Brier", "Logistic's Brier"]
    table("Probabilities, with the defaults. Floor: 80% to 125%.", header, calibration)


def main():
    warnings.filterwarnings("ignore", module="sklearn")  # the peer's, label by label
    plain_hinge(speed())
    threads()
    sweep()
    accuracy()


if __name__ == "__main__":
    main()
