"""The same data in the forms that features come in, small enough to fit many times."""

from functools import cache

import numpy as np
from protocol import Split, load, load_raw
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

FORMS = {
    "tf-idf": ["bibtex", "cooking", "enron", "medical"],
    "counts": ["bibtex", "enron", "medical"],
    "standardised": ["emotions", "yeast", "digits"],
    "unscaled": ["emotions", "yeast", "digits"],
    "embeddings": ["cooking", "clinc150"],
    "tf-idf, timestamp": ["enron", "medical"],
}
MOST_LABELS, MOST_ROWS = 60, 5000


def dense(A):
    return A.toarray() if sparse.issparse(A) else A


def fewer_labels(data, n_labels=MOST_LABELS):
    """Keep labels drawn evenly by frequency, or the rows of the first classes."""
    X, Y, X_test, Y_test = data
    if Y.ndim == 1:
        train, test = (np.isin(y, np.unique(Y)[:n_labels]) for y in (Y, Y_test))
        return Split(X[train], Y[train], X_test[test], Y_test[test])
    order = np.argsort(np.asarray(Y.sum(axis=0)).ravel(), kind="stable")
    edges = np.linspace(0, len(order), min(len(order), n_labels) + 1)
    labels = order[((edges[:-1] + edges[1:]) / 2).astype(int)]
    return Split(X, Y[:, labels], X_test, Y_test[:, labels])


def held_out(data):
    """Put every fifth training row in the place of the test rows."""
    held = np.arange(data.X.shape[0]) % 5 == 0
    return Split(data.X[~held], data.Y[~held], data.X[held], data.Y[held])


def with_timestamp(X, rng):
    """Add a column of seconds since 1970, spread over a year."""
    seconds = 1.7e9 + rng.uniform(0, 3e7, (X.shape[0], 1))
    return sparse.hstack([X, seconds], format="csr")


@cache
def load_form(form, name):
    """Return a data set in one of its `FORMS`."""
    if name == "digits":
        parts = train_test_split(*load_digits(return_X_y=True), random_state=0)
        data = Split(*parts[::2], *parts[1::2])
    elif form == "embeddings":
        data = load(f"{name}-embeddings")
    else:
        data = load(name) if form.startswith("tf-idf") else load_raw(name)
    X, Y, X_test, Y_test = fewer_labels(data)

    rng = np.random.default_rng(0)
    if form in ("standardised", "unscaled"):
        X, X_test = dense(X), dense(X_test)
    if form == "standardised":
        scaler = StandardScaler().fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    elif form == "tf-idf, timestamp":
        X, X_test = with_timestamp(X, rng), with_timestamp(X_test, rng)
    elif form == "embeddings":
        rows = rng.permutation(len(X))[:MOST_ROWS]
        X, Y = X[rows], Y[rows]
    return Split(X, Y, X_test, Y_test)


def five_per_class(data):
    """Keep the first five training rows of each class."""
    X, y = data[:2]
    rows = np.concatenate([np.flatnonzero(y == c)[:5] for c in np.unique(y)])
    return data._replace(X=X[rows], Y=y[rows])
