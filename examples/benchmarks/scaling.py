"""How the time of a fit changes with the rows, the threads, the columns and weights."""

import pickle

import numpy as np
from forms import fewer_labels
from harness import figure, table, timed_fit, times
from protocol import load, load_raw
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer

from sklmulti import (
    LabelPowersetClassifier,
    LabelTreeClassifier,
    OneVsAllClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    RobustHingeClassifierCV,
    SigmoidClassifier,
    SoftmaxClassifier,
)
from sklmulti.datasets import make_long_tail_classification

# Each default estimator, and the data that it gets on two threads.
DEFAULTS = [
    (RobustHingeClassifier(), "cooking"),
    (RobustHingeClassifierCV(), "cooking"),
    (SigmoidClassifier(), "cooking"),
    (SoftmaxClassifier(), "clinc150"),
    (LabelTreeClassifier(), "citeulike-8k"),
    (OneVsAllClassifier(), "cooking"),
    (OneVsOneClassifier(), "clinc150"),
    (LabelPowersetClassifier(), "clinc150"),
]
MANY_ROWS = 50_000


def more_rows():
    X, Y = make_long_tail_classification(MANY_ROWS, 10_000, 100, random_state=0)
    X_classes, one_hot = make_long_tail_classification(
        MANY_ROWS, 10_000, 20, labels_per_row=1, random_state=0
    )
    rows = []
    for model, name in DEFAULTS:
        data = (X_classes, one_hot.indices) if name == "clinc150" else (X, Y)
        few, many = (
            timed_fit(model, *(part[:n] for part in data))[0]
            for n in (MANY_ROWS // 10, MANY_ROWS)
        )
        growth = times(many / few)
        rows.append([type(model).__name__, figure(few), figure(many), growth])
    table(
        "Seconds for a default fit on ten times the rows",
        ["Estimator", f"{MANY_ROWS // 10:,} rows", f"{MANY_ROWS:,} rows", "Growth"],
        rows,
    )


def two_threads():
    rows = []
    for model, name in DEFAULTS:
        one, two = (
            timed_fit(clone(model).set_params(n_jobs=n_jobs), *load(name)[:2])[0]
            for n_jobs in (1, 2)
        )
        cells = figure(one), figure(two), times(one / two)
        rows.append([type(model).__name__, name, *cells])
    table(
        "Seconds for a default fit on two threads",
        ["Estimator", "Data", "n_jobs=1", "n_jobs=2", "Speed-up"],
        rows,
    )


def hashed_columns():
    texts, y = map(np.array, load_raw("clinc150")[:2])
    rows = np.isin(y, np.unique(y)[:20])
    wide = HashingVectorizer(n_features=2**20).transform(texts[rows])
    narrow = wide[:, np.unique(wide.indices)]

    def cell(model, X):
        seconds, model = timed_fit(model, X, y[rows])
        return f"{figure(seconds)} s, {figure(len(pickle.dumps(model)) / 1e6)} MB"

    table(
        "Fit and stored size for 20 classes, with hashed columns",
        ["Estimator", "Only the columns in use", f"{wide.shape[1]:,} columns"],
        [[type(m).__name__, cell(m, narrow), cell(m, wide)] for m, _ in DEFAULTS],
    )


def heavy_weights():
    X, Y = make_long_tail_classification(4000, 2000, 100, random_state=0)
    cases = [(X, Y[:, 10::20]), fewer_labels(load("bibtex"), 5)[:2]]
    rows = []
    for model in [
        RobustHingeClassifier(threshold=None),
        RobustHingeClassifier(1.0, threshold=None),
        SigmoidClassifier(threshold=None),
        LabelTreeClassifier(threshold=None),
    ]:
        cells = [
            "/".join(
                figure(timed_fit(model, X, Y, sample_weight=np.full(Y.shape[0], w))[0])
                for w in (1.0, 1e4)
            )
            for X, Y in cases
        ]
        rows.append([type(model).__name__, model.alpha, *cells])
    table(
        "Seconds to fit five labels, with every sample_weight at 1 / at 10,000",
        ["Estimator", "alpha", "4,000 generated rows", "bibtex"],
        rows,
    )


if __name__ == "__main__":
    more_rows()
    two_threads()
    hashed_columns()
    heavy_weights()
