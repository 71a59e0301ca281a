"""The reranker beside the best single model, and what each kind of evidence adds.

python reranking.py [accuracy | evidence | costs | growth | tibsid ...]

The last three are timed, and tibsid needs SKLMULTI_PECOS; see pecos_peer.py.
"""

import pickle
import sys
import time
import tracemalloc
from unittest import mock

import numpy as np
from extreme import run_pecos
from forms import held_out
from harness import f1_scores, figure, percents, table, timed, timed_fit, times
from protocol import data_home, load, load_raw, read_tibsid
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import LabelBinarizer

from sklmulti import (
    LabelTreeClassifier,
    RerankingClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
    SoftmaxClassifier,
    predict_top_k,
)
from sklmulti._reranking.evidence import SOURCES
from sklmulti.datasets import load_fasttext, make_long_tail_classification
from sklmulti.feature_extraction import TextVectorizer
from sklmulti.metrics import ndcg_at_k, precision_at_k

DATA = [
    *["bibtex", "cooking", "delicious", "citeulike-8k", "citeulike-53k", "yeast"],
    *["emotions", "enron", "medical", "clinc150"],
    *["cooking-embeddings", "clinc150-embeddings"],
]
SPARSE_MODELS = [
    RobustHingeClassifier(l2="auto", pos_weight="propensity"),
    LabelTreeClassifier(),
]
# These have a weight for every label and feature, which citeulike has too many of.
DENSE_MODELS = [SigmoidClassifier(), SoftmaxClassifier()]


def scores(model, data):
    """Fit a clone, and return its P@1, nDCG@5, micro-F1 and macro-F1."""
    model, Y = clone(model).fit(data.X, data.Y), data.Y_test
    f1 = f1_scores(Y, model.predict(data.X_test))
    if Y.ndim == 1:
        Y = LabelBinarizer(sparse_output=True).fit(data.Y).transform(Y)
    top, _ = predict_top_k(model, data.X_test)
    return [precision_at_k(Y, top, 1), ndcg_at_k(Y, top), *f1]


def accuracy():
    rows = []
    for name in DATA:
        models = SPARSE_MODELS + DENSE_MODELS * ("citeulike" not in name)
        best = np.max([scores(model, load(name)) for model in models], axis=0)
        ours = (scores(RerankingClassifier(n_neighbors=n), load(name)) for n in (0, 30))
        rows.append([name, *(percents(*cell) for cell in (*ours, best))])
    table(
        "The reranker's P@1 / nDCG@5 / micro-F1 / macro-F1 on the test rows",
        ["Data", "Default", "``n_neighbors=30``", "Best single model"],
        rows,
    )


def evidence():
    """Leave each source out in turn, and judge on a fifth of the training rows."""
    cases = {name: held_out(load(name)) for name in ("bibtex", "enron", "yeast")}
    models = dict.fromkeys(cases, RerankingClassifier())
    cooking = load_raw("cooking")
    cases["cooking"] = held_out(cooking._replace(X=np.array(cooking.X, object)))
    models["cooking"] = RerankingClassifier(
        transformer=TfidfVectorizer(min_df=2), label_descriptions=cooking_names()
    )

    def cell(name, **params):
        model, data = clone(models[name]).set_params(**params), cases[name]
        return percents(*scores(model, data)[1:3])

    rows = [["nothing", *map(cell, cases)]]
    for source in [name for name in SOURCES if name != "descriptions"]:
        with mock.patch.dict(SOURCES):
            del SOURCES[source]
            rows.append([source, *map(cell, cases)])
    rows.append(["descriptions", *"−−−", cell("cooking", label_descriptions=None)])
    with mock.patch.dict(SOURCES, clear=True):
        rows.append(["all sources", *map(cell, cases)])
    table("nDCG@5 / micro-F1 without some evidence", ["Left out", *cases], rows)


def cooking_names():
    """Return the tags of cooking, in the order of its columns."""
    files = (data_home() / "cooking" / f"cooking.{s}" for s in ("train", "valid"))
    return sorted(
        {tag for file in files for row in load_fasttext(file).target for tag in row}
    )


def costs():
    rows = []
    for name in "bibtex", "cooking", "delicious":
        data = load(name)
        for n_neighbors in 0, 30:
            model = RerankingClassifier(n_neighbors=n_neighbors)
            fit, model = timed_fit(model, data.X, data.Y)
            batch, _ = timed(predict_top_k, model, data.X_test)
            singles = [data.X_test[i : i + 1] for i in range(100)]
            one = np.median([timed(predict_top_k, model, x)[0] for x in singles])
            size = len(pickle.dumps(model))
            cells = fit, 1e3 * batch / data.X_test.shape[0], 1e3 * one, size / 1e6
            rows.append([name, n_neighbors, *map(figure, cells)])
    header = ["Data", "``n_neighbors``", "Fit, s", "In a batch, ms", "Alone, ms", "MB"]
    table("The reranker's fit, its top 5 of one row, and its size", header, rows)


def growth():
    X, Y = make_long_tail_classification(50_000, 10_000, 100, random_state=0)
    projection = np.random.default_rng(0).normal(size=(10_000, 64)).astype(np.float32)
    rows = []
    for form, features in ("sparse", X), ("dense", X.astype(np.float32) @ projection):
        measured = []
        for n in 5000, 50_000:
            tracemalloc.start()
            start = time.perf_counter()
            model = RerankingClassifier().fit(features[:n], Y[:n])
            middle = time.perf_counter()
            model.predict(features[:n])
            end, (_, peak) = time.perf_counter(), tracemalloc.get_traced_memory()
            tracemalloc.stop()
            measured.append([middle - start, end - middle, peak / 2**20])
        names = "fit, s", "predict, s", "peak MiB"
        rows += [
            [form, name, figure(few), figure(many), times(many / few)]
            for name, few, many in zip(names, *measured, strict=True)
        ]
    header = ["X", "Cost", "5,000 rows", "50,000 rows", "Growth"]
    table("The reranker on ten times the rows", header, rows)


def tibsid():
    train, test = read_tibsid("train"), read_tibsid("test")
    model = RerankingClassifier(
        transformer=TextVectorizer(), label_descriptions=train["names"], n_neighbors=30
    )
    start = time.perf_counter()
    model.fit(train["texts"], list(map(set, train["subjects"])))
    middle = time.perf_counter()
    names, _ = predict_top_k(model, test["texts"], names=True)
    seconds = middle - start, time.perf_counter() - middle

    data = load("tibsid")
    peer = run_pecos(data)
    parts = (read_tibsid(part)["subjects"] for part in ("train", "dev", "test"))
    columns = np.array(sorted({tag for part in parts for row in part for tag in row}))
    results = {
        "PECOS, from tf-idf": peer,
        "Reranker, from text": (
            *seconds,
            len(pickle.dumps(model)),
            np.searchsorted(columns, names.astype(str)),
        ),
    }
    table(
        "The reranker on tibsid",
        ["Model", "Fit, s", "Ratio", "Top 5, s", "P@1", "nDCG@5", "MB"],
        [
            [
                *[name, figure(fit), times(fit / peer.fit), figure(predict)],
                percents(precision_at_k(data.Y_test, top, 1)),
                percents(ndcg_at_k(data.Y_test, top)),
                figure(size / 1e6),
            ]
            for name, (fit, predict, size, top) in results.items()
        ],
    )


if __name__ == "__main__":
    tables = {f.__name__: f for f in (accuracy, evidence, costs, growth, tibsid)}
    if unknown := set(sys.argv[1:]) - set(tables):
        sys.exit(f"Choose among {', '.join(tables)}; got {', '.join(unknown)}.")
    for name in sys.argv[1:] or tables:
        tables[name]()
