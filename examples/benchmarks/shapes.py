"""Compare the defaults with scikit-learn's on data of many shapes.

Every shape is made from the training rows of a real data set, or is generated, and is
scored on rows held out from those. So the defaults can be developed on this benchmark
without touching a test split. Pass a number to draw other samples.
"""

import sys
import warnings
from functools import partial

import numpy as np
from forms import dense
from harness import table
from protocol import Split, load, load_raw
from scipy import sparse
from sklearn import datasets
from sklearn.base import clone
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfVectorizer,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sklmulti import (
    LabelTreeClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
    SoftmaxClassifier,
)
from sklmulti.datasets import make_long_tail_classification

PEERS = [LinearSVC(random_state=0), LogisticRegression(), LogisticRegression(C=10)]
# Each model, and the peers whose best score it is held against.
MODELS = {
    "Hinge": (RobustHingeClassifier(), slice(None)),
    "Tree": (LabelTreeClassifier(), slice(None)),
    "Sigmoid": (SigmoidClassifier(), slice(1, None)),
    "Softmax": (SoftmaxClassifier(), slice(1, None)),
}
FEATURES = {
    "words": TfidfVectorizer(),
    "word pairs": TfidfVectorizer(ngram_range=(1, 2)),
    "character n-grams": TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4)),
    "counts": CountVectorizer(dtype=float),
    "hashed words": HashingVectorizer(n_features=2**15),
    "LSA": make_pipeline(TfidfVectorizer(), TruncatedSVD(100, random_state=0)),
}
# Columns that say nothing of the labels, given a random generator and their shape.
COLUMNS = {
    "counts": lambda rng, shape: rng.poisson(rng.uniform(1, 30, shape[1]), shape),
    "small counts": lambda rng, shape: rng.poisson(0.25, shape),
    "z-scores": lambda rng, shape: rng.normal(size=shape),
    "sparse prices": lambda rng, shape: (
        rng.lognormal(4, 1, shape) * (rng.random(shape) < 0.1)
    ),
    "flags": lambda rng, shape: rng.random(shape) < 0.2,
    "timestamps": lambda rng, shape: 1.7e9 + 3e7 * rng.random(shape),
}


def hold_out(X, y, rng, share=0.3):
    """Split rows at random."""
    order = rng.permutation(y.shape[0])
    test, train = np.split(order, [int(share * len(order))])
    return Split(X[train], y[train], X[test], y[test])


def sample_classes(X, y, rng, n_classes=40):
    """Split the rows of some classes."""
    kept = np.isin(y, rng.permutation(np.unique(y))[:n_classes])
    return hold_out(X[kept], y[kept], rng)


def sample_tags(X, Y, rng, n_rows=5000, n_labels=60):
    """Split some of the rows that have one of some labels, drawn at random."""
    Y = dense(Y)
    Y = Y[:, rng.permutation(np.flatnonzero(Y.sum(axis=0) >= 10))[:n_labels]]
    rows = rng.permutation(np.flatnonzero(Y.any(axis=1)))[:n_rows]
    return hold_out(X[rows], Y[rows], rng)


def transformed(data, transformer):
    transformer = clone(transformer)
    X = transformer.fit_transform(data.X)
    return data._replace(X=X, X_test=transformer.transform(data.X_test))


def with_rows(data, rows):
    return data._replace(X=data.X[rows], Y=data.Y[rows])


def few_rows(data, n_rows):
    """Keep so many training rows of each class."""
    rows = [np.flatnonzero(name == data.Y)[:n_rows] for name in np.unique(data.Y)]
    return with_rows(data, np.concatenate(rows))


def beside(data, columns):
    """Add columns, whose first rows are those of the training part."""
    parts = np.split(columns.astype(float), [len(data.Y)])
    stack = partial(sparse.hstack, format="csr")
    stack = stack if sparse.issparse(data.X) else np.hstack
    X, X_test = map(stack, zip([data.X, data.X_test], parts, strict=True))
    return data._replace(X=X, X_test=X_test)


def with_noise(data, share, rng):
    """Give a share of the training rows the labels of other rows."""
    rows = np.arange(len(data.Y))
    wrong = rng.random(len(rows)) < share
    return data._replace(Y=data.Y[np.where(wrong, rng.permutation(rows), rows)])


def text_shapes(name, texts, rng):
    for features, vectorizer in FEATURES.items():
        yield f"{name}, {features}", transformed(texts, vectorizer)
    words = transformed(texts, FEATURES["words"])
    n_train, n_rows = len(words.Y), len(words.Y) + len(words.Y_test)
    for kind, draw in COLUMNS.items():
        for n_columns in [1] if kind == "timestamps" else [1, 20, 100]:
            columns = draw(rng, (n_rows, n_columns))
            yield f"{name}, words and {n_columns} {kind}", beside(words, columns)
    for n_columns in 4, 40:
        z = rng.normal(size=(n_rows, n_columns))
        scores = z @ rng.normal(size=(n_columns, 3)) + rng.gumbel(size=(n_rows, 3))
        y = scores.argmax(axis=1)
        useless = beside(words, z)._replace(Y=y[:n_train], Y_test=y[n_train:])
        yield f"{name}, useless words and {n_columns} useful z-scores", useless
    order = np.argsort(words.Y if words.Y.ndim == 1 else words.Y.argmax(axis=1))
    yield f"{name}, sorted by label", with_rows(words, order)
    again = np.append(np.arange(n_train), rng.choice(n_train, int(0.3 * n_train)))
    yield f"{name}, 30% repeated", with_rows(words, again)
    yield f"{name}, each row 5 times", with_rows(words, np.arange(n_train).repeat(5))
    yield f"{name}, 30% wrong", with_noise(words, 0.3, rng)


def few_row_shapes(name, data, transformer=None):
    for n_rows in 1, 2, 5, 20:
        few = few_rows(data, n_rows)
        few = few if transformer is None else transformed(few, transformer)
        yield f"{name}, {n_rows} a class", few


def real_shapes(rng):
    for name, sample in ("clinc150", sample_classes), ("cooking", sample_tags):
        raw = load_raw(name)
        texts = sample(np.array(raw.X, object), raw.Y, rng)
        yield from text_shapes(name, texts, rng)
        vectors = sample(*load(f"{name}-embeddings")[:2], rng)
        n_rows = len(vectors.Y) + len(vectors.Y_test)
        counts = COLUMNS["counts"](rng, (n_rows, 20))
        yield f"{name}, embeddings", vectors
        yield f"{name}, embeddings, 30% wrong", with_noise(vectors, 0.3, rng)
        yield f"{name}, embeddings and 20 counts", beside(vectors, counts)
        yield f"{name}, embeddings, z-scored", transformed(vectors, StandardScaler())
        if name == "clinc150":
            for features in "words", "character n-grams":
                title = f"{name}, {features}"
                yield from few_row_shapes(title, texts, FEATURES[features])
            yield from few_row_shapes(f"{name}, embeddings", vectors)
            few = transformed(few_rows(texts, 5), FEATURES["words"])
            for width in 1, 20:
                z = COLUMNS["z-scores"](rng, (len(few.Y) + len(few.Y_test), width))
                yield f"{name}, 5 a class, words and {width} z-scores", beside(few, z)
    for name in "bibtex", "delicious", "enron", "yeast":
        yield name, sample_tags(*load(name)[:2], rng)
        yield f"{name}, raw", sample_tags(*load_raw(name)[:2], rng)
    digits = hold_out(*datasets.load_digits(return_X_y=True), rng)
    yield "digits", digits
    yield "digits, principal components", transformed(digits, PCA(60))
    yield from few_row_shapes("digits", digits)
    cancer = hold_out(*datasets.load_breast_cancer(return_X_y=True), rng, 0.5)
    yield "breast cancer", cancer
    yield "breast cancer, z-scored", transformed(cancer, StandardScaler())


def generated_shapes(rng):
    y = rng.integers(2, size=2000)
    X = np.column_stack([y, rng.lognormal(10, 1, (2000, 3))])
    yield "the label and three prices", hold_out(X, y, rng)

    hot = np.hstack([np.eye(k)[rng.integers(k, size=4000)] for k in (2, 5, 12, 50)])
    numbers = rng.normal(size=(4000, 6))
    scores = np.hstack([hot, numbers / 2]) @ rng.normal(size=(75, 6))
    for noise, what in (0, "clean"), (1, "noisy"):
        y = (scores + noise * rng.gumbel(size=scores.shape)).argmax(axis=1)
        for units, how in (1, "z-scores"), (np.logspace(-2, 4, 6), "numbers"):
            X = np.hstack([hot, numbers * units])
            yield f"one-hot and {how}, {what}", hold_out(X, y, rng)
    yield "one-hot alone", hold_out(hot[:, 19:], hot[:, 19:].argmax(axis=1) % 5, rng)

    y = np.arange(1200) % 4
    for what, n_useful, shift in ("all", 20_000, 0.06), ("ten", 10, 1.0):
        X = rng.normal(size=(1200, 20_000))
        X[:, :n_useful] += shift * rng.normal(size=(4, n_useful))[y]
        name = f"200 × 20,000, {what} useful"
        yield name, Split(X[:200], y[:200], X[200:], y[200:])
        yield f"{name}, uneven classes", hold_out(X, y, rng, 5 / 6)

    seed = int(rng.integers(2**31))
    for n_rows, n_features in (600, 1000), (5000, 50):
        X, y = datasets.make_classification(
            n_rows, n_features, n_informative=20, n_classes=5, random_state=seed
        )
        yield f"make_classification, {n_features} columns", hold_out(X, y, rng, 0.5)
    X, y = datasets.make_blobs(
        12_000, 20, centers=400, cluster_std=5, random_state=seed
    )
    yield "make_blobs, 400 classes", hold_out(X, y, rng, 0.5)
    X, Y = datasets.make_multilabel_classification(
        2000, 200, n_classes=20, allow_unlabeled=False, random_state=seed
    )
    yield "make_multilabel_classification", hold_out(X, Y, rng)
    X, Y = make_long_tail_classification(4000, 2000, 100, random_state=seed)
    yield "make_long_tail_classification", hold_out(X, dense(Y), rng)


def score(model, data):
    """Return the accuracy, or for tags the label ranking average precision."""
    if data.Y.ndim == 1:
        return 100 * np.mean(model.predict(data.X_test) == data.Y_test)
    rank = getattr(model, "decision_function", None) or model.predict_proba
    seen = data.Y.any(axis=0)  # one-vs-rest would rank the other labels first
    scores = rank(data.X_test)[:, seen]
    return 100 * label_ranking_average_precision_score(data.Y_test[:, seen], scores)


def peer_scores(data):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peers = [OneVsRestClassifier(base).fit(data.X, data.Y) for base in PEERS]
    return [score(peer, data) for peer in peers]


def main(seed):
    rows, leads = [], []
    for shapes in real_shapes, generated_shapes:
        for name, data in shapes(np.random.default_rng(seed)):
            peers = peer_scores(data)
            leads.append(
                [
                    score(clone(model).fit(data.X, data.Y), data) - max(peers[rivals])
                    for model, rivals in MODELS.values()
                ]
            )
            rows.append([name, f"{max(peers):.1f}", *map("{:+.1f}".format, leads[-1])])
    for name, summary in ("median", np.median), ("worst", np.min):
        rows.append([name, "−", *map("{:+.1f}".format, summary(leads, axis=0))])
    table("The defaults' lead on their best peer", ["Shape", "Best", *MODELS], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
