"""The reranker beside the best single model, and what each kind of evidence adds.

python reranking.py [accuracy | evidence | growth | tibsid ...]

The last two are timed, and tibsid needs SKLMULTI_PECOS; see pecos_peer.py.
"""

import pickle
import sys
import time
import tracemalloc
from unittest import mock

import numpy as np
from extreme import run_pecos
from forms import held_out
from harness import f1_scores, figure, percents, table, times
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
from sklmulti.metrics import (
    inverse_propensity,
    ndcg_at_k,
    precision_at_k,
    psprecision_at_k,
)

DATA = [
    *["bibtex", "cooking", "delicious", "citeulike-8k", "citeulike-53k", "yeast"],
    *["emotions", "enron", "medical", "clinc150"],
    *["cooking-embeddings", "clinc150-embeddings"],
]
SPARSE_MODELS = [
    RobustHingeClassifier(),
    RobustHingeClassifier(l2="auto", pos_weight="propensity"),
    LabelTreeClassifier(threshold="auto"),
]
# These have a weight for every label and feature, which citeulike has too many of.
DENSE_MODELS = [SigmoidClassifier(), SoftmaxClassifier(threshold="auto")]


def indicators(data):
    """Return the training and the test target, also of classes, as matrices."""
    if data.Y.ndim == 2:
        return data.Y, data.Y_test
    binarizer = LabelBinarizer(sparse_output=True).fit(data.Y)
    return binarizer.transform(data.Y), binarizer.transform(data.Y_test)


def scores(model, data):
    """Fit a clone, and return its P@1, P@5, boosted PSP@1, micro-F1 and macro-F1."""
    model, (Y, Y_test) = clone(model).fit(data.X, data.Y), indicators(data)
    top, _ = predict_top_k(model, data.X_test)
    boosted, _ = predict_top_k(model, data.X_test, 1, tail_boost=0.5)
    return [
        precision_at_k(Y_test, top, 1),
        precision_at_k(Y_test, top, 5),
        psprecision_at_k(Y_test, boosted, 1, inverse_propensity=inverse_propensity(Y)),
        *f1_scores(data.Y_test, model.predict(data.X_test)),
    ]


def accuracy():
    rows = []
    for name in DATA:
        models = SPARSE_MODELS + DENSE_MODELS * ("citeulike" not in name)
        best = np.max([scores(model, load(name)) for model in models], axis=0)
        ours = scores(RerankingClassifier(), load(name))
        cells = ours[:2], ours[2:3], ours[3:], best[[0, 3, 4]]
        rows.append([name, *(percents(*cell) for cell in cells)])
    table(
        "The reranker with its defaults, on the test rows",
        ["Data", "P@1/5", "PSP@1", "micro/macro-F1", "Best single P@1/micro/macro"],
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
        model.fit(data.X, data.Y)
        micro, _ = f1_scores(data.Y_test, model.predict(data.X_test))
        top, _ = predict_top_k(model, data.X_test)
        return percents(ndcg_at_k(data.Y_test, top), micro)

    rows = [["nothing", *map(cell, cases)]]
    for source in [name for name in SOURCES if name != "descriptions"]:
        with mock.patch.dict(SOURCES):
            del SOURCES[source]
            rows.append([source, *map(cell, cases)])
    rows.append(["descriptions", *"−−−", cell("cooking", label_descriptions=None)])
    hinge = [("hinge", SPARSE_MODELS[1])]
    rows.append(["the tree", *(cell(name, estimators=hinge) for name in cases)])
    with mock.patch.dict(SOURCES, clear=True):
        rows.append(["all sources", *map(cell, cases)])
    table("nDCG@5 / micro-F1 without some evidence", ["Left out", *cases], rows)


def cooking_names():
    """Return the tags of cooking, in the order of its columns."""
    files = (data_home() / "cooking" / f"cooking.{s}" for s in ("train", "valid"))
    return sorted(
        {tag for file in files for row in load_fasttext(file).target for tag in row}
    )


def growth():
    X, Y = make_long_tail_classification(50_000, 10_000, 100, random_state=0)
    projection = np.random.default_rng(0).normal(size=(10_000, 64)).astype(np.float32)
    rows = []
    for form, features in ("sparse", X), ("dense", X.astype(np.float32) @ projection):
        costs = []
        for n in 5000, 50_000:
            tracemalloc.start()
            start = time.perf_counter()
            model = RerankingClassifier().fit(features[:n], Y[:n])
            middle = time.perf_counter()
            model.predict(features[:n])
            end, (_, peak) = time.perf_counter(), tracemalloc.get_traced_memory()
            tracemalloc.stop()
            costs.append([middle - start, end - middle, peak / 2**20])
        names = "fit, s", "predict, s", "peak MiB"
        rows += [
            [form, name, figure(few), figure(many), times(many / few, at_most=15)]
            for name, few, many in zip(names, *costs, strict=True)
        ]
    header = ["X", "Cost", "5,000 rows", "50,000 rows", "Growth"]
    table("The reranker on ten times the rows", header, rows)


def tibsid():
    train, test = read_tibsid("train"), read_tibsid("test")
    model = RerankingClassifier(
        transformer=TfidfVectorizer(min_df=2, sublinear_tf=True),
        label_descriptions=train["names"],
        n_jobs=2,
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
        "PECOS, one thread, from tf-idf": peer,
        "Reranker, two threads, from text": (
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
                *[name, figure(fit), times(fit / peer.fit, at_most=5), figure(predict)],
                percents(precision_at_k(data.Y_test, top, 1)),
                percents(ndcg_at_k(data.Y_test, top)),
                figure(size / 1e6),
            ]
            for name, (fit, predict, size, top) in results.items()
        ],
    )


if __name__ == "__main__":
    tables = {f.__name__: f for f in (accuracy, evidence, growth, tibsid)}
    if unknown := set(sys.argv[1:]) - set(tables):
        sys.exit(f"Choose among {', '.join(tables)}; got {', '.join(unknown)}.")
    for name in sys.argv[1:] or tables:
        tables[name]()
