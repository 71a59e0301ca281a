"""Learn from a stream, against a fit on all rows and against stochastic gradient."""

import copy
import json
import pickle
import sys
import time

import numpy as np
from harness import f1_scores, figure, isolated, percents, table, timed, times
from protocol import data_home, load, load_raw
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

from sklmulti import (
    OneVsAllClassifier,
    RobustHingeClassifier,
    SoftmaxClassifier,
    predict_top_k,
)
from sklmulti.feature_extraction import TextVectorizer
from sklmulti.metrics import ndcg_at_k
from sklmulti.model_selection import PrecisionAtLeast

NAMES = [
    *["cooking", "bibtex", "delicious", "enron", "yeast", "medical", "emotions"],
    *["citeulike-8k", "citeulike-53k", "cooking-embeddings", "clinc150"],
]
CHUNK = 500


def shuffled(X, Y):
    order = np.random.default_rng(0).permutation(X.shape[0])
    return X[order], Y[order]


def stream(model, X, Y):
    for start in range(0, X.shape[0], CHUNK):
        model.partial_fit(X[start : start + CHUNK], Y[start : start + CHUNK])
    return model


def quality(model, X, Y):
    if Y.ndim == 1:
        return percents(model.score(X, Y))
    ranking = ndcg_at_k(Y, predict_top_k(model, X)[0])
    return percents(ranking, f1_scores(Y, model.predict(X))[0])


def accuracy():
    rows = []
    for name in NAMES:
        data = load(name)
        (X, Y), half = shuffled(data.X, data.Y), data.X.shape[0] // 2
        first = RobustHingeClassifier().fit(X[:half], Y[:half])
        models = (
            RobustHingeClassifier().fit(X, Y),
            stream(RobustHingeClassifier(), X, Y),
            first,
            stream(copy.deepcopy(first), X[half:], Y[half:]),
        )
        rows.append([name, *(quality(model, *data[2:]) for model in models)])
    header = ["Data", "fit", "One pass", "fit on half", "and the rest as a stream"]
    table("nDCG@5/micro-F1, or accuracy, in chunks of 500 rows", header, rows)


def speed():
    texts, Y, test_texts, Y_test = load_raw("cooking")
    hashed = HashingVectorizer(n_features=2**15, alternate_sign=False)
    (X, Y), X_test = shuffled(hashed.transform(texts), Y), hashed.transform(test_texts)
    sgd = OneVsAllClassifier(SGDClassifier(random_state=0))
    rows, seconds = [], []
    for name, template in ("over SGD", sgd), ("hinge", RobustHingeClassifier()):
        whole, model = timed(lambda m=template: stream(clone(m), X, Y))
        scores = percents(*f1_scores(Y_test, model.predict(X_test)))
        size = figure(len(pickle.dumps(model)) / 1e6)
        start = time.perf_counter()
        for row in range(50):
            model.partial_fit(X_test[[row]], Y_test[[row]])
        seconds.append([whole, (time.perf_counter() - start) / 50])
        rows.append([name, figure(whole), figure(1e3 * seconds[-1][1]), scores, size])
    rows.append(["speed-up", *map(times, np.divide(*seconds)), "−", "−"])
    header = ["Model", "One pass, s", "One row, ms", "micro/macro-F1", "MB"]
    table("Streaming hashed cooking, against one-vs-all over SGD", header, rows)


def long_stream(n_chunks, size=50_000, n_features=2**20, n_labels=10_000):
    """Return the processor seconds of each chunk, and the last number of weights.

    A row has two labels, four words of each, and 12 others, all by Zipf's law.
    """
    rng = np.random.default_rng(0)
    own_words = rng.integers(n_features, size=(n_labels, 30))

    def zipf(n, *shape):
        return (3 * np.expm1(rng.random(shape) * np.log1p(n / 3))).astype(np.intp)

    def as_rows(columns, width):
        indptr = np.arange(size + 1) * columns.shape[1]
        arrays = np.ones(columns.size), columns.ravel(), indptr
        return sparse.csr_array(arrays, (size, width))

    model, seconds = RobustHingeClassifier(), []
    for _ in range(n_chunks):
        labels = zipf(n_labels, size, 2)
        own = own_words[labels.repeat(4, axis=1), zipf(30, size, 8)]
        X = as_rows(np.hstack([own, zipf(n_features, size, 12)]), n_features)
        Y, start = as_rows(labels, n_labels) > 0, time.process_time()
        model.partial_fit(X, Y)
        seconds.append(time.process_time() - start)
        print(f"Chunk {len(seconds)}: {seconds[-1]:.1f} s", file=sys.stderr)
    return seconds, model.coef_.nnz


def scale():
    peak, (seconds, n_weights) = isolated(long_stream, 200)
    cells = map(figure, [sum(seconds), seconds[9], seconds[-1], max(seconds), peak])
    table(
        "Ten million generated rows in 200 chunks",
        [
            "All, s",
            "Tenth chunk, s",
            "Last, s",
            "Slowest, s",
            "Peak MiB",
            "Weights",
        ],
        [[*cells, f"{n_weights:,}"]],
    )


def declining():
    texts, y, test_texts, y_test = load_raw("clinc150")
    parts = json.loads((data_home() / "clinc150" / "data_full.json").read_bytes())
    outside = [text for text, _ in parts["oos_test"]]
    model = SoftmaxClassifier(threshold=PrecisionAtLeast(0.98), outlier_label="oos")
    router = make_pipeline(TextVectorizer(), model).fit(texts, y)

    def row(name):
        answers = router.predict(test_texts)
        given = answers != "oos"
        right, declined = answers == y_test, router.predict(outside) == "oos"
        found = model.expected_precision_, right[given].mean(), given.mean()
        return [name, *map(percents, [*found, declined.mean()])]

    rows = [row("folds")]
    held_texts, held_y = zip(*parts["val"], *parts["oos_val"], strict=True)
    model.tune(router[0].transform(held_texts), held_y)
    header = [
        "Thresholds from",
        "Expected",
        "Right",
        "Answered",
        "Out of scope declined",
    ]
    table("The softmax on clinc150, at a precision of 98", header, [*rows, row("tune")])


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "declining", "speed", "scale"]:
        globals()[part]()
