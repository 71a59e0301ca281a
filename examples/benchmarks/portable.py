"""Fit with the code that other machines run, beside the native build and scikit-learn.

The checkout is built three times, in temporary folders. doc/platforms.rst explains the
two macros.
"""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import figure, table, timed_fit, times
from peers import BASES, fit_peer, one_vs_rest
from protocol import load
from sklearn import multiclass

import sklmulti

ROOT = Path(__file__).parents[2]
# The flags of each build, the native one first.
BUILDS = ["", "-DSKLMULTI_NO_DISPATCH", "-DSKLMULTI_NO_GNU_VECTORS"]
LOGISTIC = BASES["logistic"][0]
# Each of our estimators, with the base of the one-vs-rest that it is compared with.
ON_LABELS = {
    "hinge": (sklmulti.RobustHingeClassifier(), "L1 SVC"),
    "hinge, cross-validated": (sklmulti.RobustHingeClassifierCV(), None),
    "tree": (sklmulti.LabelTreeClassifier(), "SVC"),
    "sigmoid": (sklmulti.SigmoidClassifier(), "logistic"),
    "softmax, untuned": (sklmulti.SoftmaxClassifier(threshold=None), "logistic"),
    "reranker": (sklmulti.RerankingClassifier(), None),
    **{
        f"one-vs-all, {base}": (sklmulti.OneVsAllClassifier(BASES[base][0]), base)
        for base in ("logistic", "SVC", "L1 SVC")
    },
}
# These get one class per row, and a peer of their own.
ON_CLASSES = {
    "one-vs-one, logistic": (
        sklmulti.OneVsOneClassifier(LOGISTIC),
        multiclass.OneVsOneClassifier(LOGISTIC),
    ),
    "powerset": (sklmulti.LabelPowersetClassifier(), None),
}


def build(flags, folder):
    """Install a copy of the checkout in `folder`."""
    source = folder / "source"
    built = shutil.ignore_patterns(
        ".*", "build", "doc", "*.c", "*.cpp", "*.so", "*.pyd"
    )
    shutil.copytree(ROOT, source, ignore=built)
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    environment = os.environ | {"CPPFLAGS": flags}
    subprocess.run([*command, "--target", folder, source], env=environment, check=True)


def start_worker(folder):
    """Return a process that has imported the package from `folder`."""
    sys.path.insert(0, str(folder))  # A spawned process copies this path.
    worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    assert worker.submit(package_folder).result() == folder
    del sys.path[0]
    return worker


def package_folder():
    return Path(sklmulti.__file__).parents[1]


def classes_of(name, n_classes=50):
    """Return the rows that have a frequent label, and the most frequent one of each."""
    X, Y = load(name)[:2]
    frequent = Y[:, np.argsort(-np.ravel(Y.sum(axis=0)))[:n_classes]].toarray()
    rows = frequent.any(axis=1)
    return X[rows], frequent[rows].argmax(axis=1)


def time_ours(model, name):
    if model in ON_LABELS:
        return timed_fit(ON_LABELS[model][0], *load(name)[:2])[0]
    return timed_fit(ON_CLASSES[model][0], *classes_of(name))[0]


def time_peer(model, name):
    if (peer := (ON_LABELS | ON_CLASSES)[model][1]) is None:
        return None
    if model in ON_LABELS:
        return one_vs_rest(peer, name)[0]
    return fit_peer(peer, *classes_of(name))[0]


def compare(workers, model, name):
    native, *others = (w.submit(time_ours, model, name).result() for w in workers)
    peer = time_peer(model, name)
    return [
        name,
        model,
        figure(native),
        *(times(seconds / native) for seconds in others),
        times(peer / max(others)) if peer else "−",
    ]


def main():
    with ExitStack() as stack:
        workers = []
        for flags in BUILDS:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            build(flags, folder)
            workers.append(stack.enter_context(start_worker(folder)))
        table(
            "Fitting with the code of other machines, on x86-64",
            ["Data", "Model", "Native, s", "128 bits", "MSVC's code", "Least speed-up"],
            [
                compare(workers, model, name)
                for name in ("bibtex", "cooking")
                for model in ON_LABELS | ON_CLASSES
            ],
        )


if __name__ == "__main__":
    main()
