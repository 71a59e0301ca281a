"""From raw text to tags: TextVectorizer beside TfidfVectorizer and fastText."""

import re
from collections import deque
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import fasttext
import numpy as np
from harness import figure, percents, table, timed, timed_fit, times, untuned
from protocol import load, load_raw
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from sklmulti import (
    LabelTreeClassifier,
    RobustHingeClassifier,
    SoftmaxClassifier,
    predict_top_k,
)
from sklmulti.feature_extraction import TextVectorizer
from sklmulti.metrics import ndcg_at_k, precision_at_k

# The hierarchical softmax is fastText's quickest loss.
FASTTEXT = {"dim": 50, "wordNgrams": 2, "bucket": 200_000, "epoch": 25, "lr": 0.5}
FASTTEXT |= {"loss": "hs", "thread": 1, "verbose": 0}
LABEL = "__label__"
N_ROUNDS = 9

raw = cache(load_raw)


def for_fasttext(texts):
    """Lower the case and set punctuation apart. This is not counted in its times."""
    return [" ".join(re.findall(r"\w+|\S", text.lower())) for text in texts]


@cache
def fit_fasttext(name):
    """Return the seconds of a fit from a file, and the model."""
    X, Y = raw(name)[:2]
    with TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        with path.open("w", encoding="utf-8") as file:
            for text, labels in zip(for_fasttext(X), Y.tolil().rows, strict=True):
                print(*(f"{LABEL}{label}" for label in labels), text, file=file)
        return timed(fasttext.train_supervised, str(path), **FASTTEXT)


def best_in_turns(*calls, n_rounds=N_ROUNDS):
    """Return the best seconds of each call, so that a busy moment hits them alike."""
    rounds = [[timed(call, budget=1e-9)[0] for call in calls] for _ in range(n_rounds)]
    return np.min(rounds, axis=0)


def vectorizing():
    X, _, X_test, _ = raw("tibsid")
    rows, peer = [], None
    for model in TfidfVectorizer(min_df=2), TextVectorizer(), TextVectorizer(n_jobs=2):
        fit, features = timed(model.fit_transform, X, budget=6.0)
        seconds = np.array([fit, timed(model.transform, X_test, budget=4.0)[0]])
        cells = list(map(figure, seconds))
        if peer is None:
            peer = seconds
        else:
            cells = [
                f"{cell}, {times(ratio)}"
                for cell, ratio in zip(cells, peer / seconds, strict=True)
            ]
        size = f"{features.shape[1]:,}", f"{features.nnz / len(X):.0f}"
        rows.append([f"``{model}``", *cells, *size])
    table(
        "Vectorizing tibsid: seconds and speed-up",
        ["Vectorizer", "``fit_transform``", "``transform``", "Columns", "Values a row"],
        rows,
    )


def one_request():
    X, Y, X_test, _ = raw("cooking")
    tagger = make_pipeline(TextVectorizer(), RobustHingeClassifier()).fit(X, Y)
    lists = [[text] for text in X_test[:1000]]
    contestants = {
        "``predict`` of the Pipeline": (tagger.predict, lists),
        "its ``TextVectorizer`` alone": (tagger[0].transform, lists),
        "``TfidfVectorizer().transform``": (TfidfVectorizer().fit(X).transform, lists),
        "fastText": (fit_fasttext("cooking")[1].predict, for_fasttext(X_test[:1000])),
    }

    def serve(function, requests):
        return lambda: deque(map(function, requests), maxlen=0)

    seconds = best_in_turns(*(serve(*pair) for pair in contestants.values()))
    ours, _, tfidf, peer = micros = 1e6 * seconds / len(lists)
    notes = "−", "−", times(tfidf / ours), times(peer / ours)
    table(
        "One request on cooking, with TextVectorizer and RobustHingeClassifier",
        ["Call", "µs", "The Pipeline's speed-up"],
        zip(contestants, map(figure, micros), notes, strict=True),
    )


def against_fasttext(name):
    X, Y, X_test, Y_test = raw(name)
    peer_fit, peer = fit_fasttext(name)
    tree = make_pipeline(TextVectorizer(), untuned(LabelTreeClassifier()))
    fit, tree = timed_fit(tree, X, Y)
    prepared = for_fasttext(X_test)
    rank, peer_rank = best_in_turns(
        lambda: predict_top_k(tree, X_test),
        lambda: peer.predict(prepared, k=5),
        n_rounds=3 if name == "tibsid" else N_ROUNDS,
    )
    peer_top = np.full((len(X_test), 5), -1)
    for row, labels in zip(peer_top, peer.predict(prepared, k=5)[0], strict=True):
        row[: len(labels)] = [int(label.removeprefix(LABEL)) for label in labels]

    def accuracy(top):
        return map(percents, (precision_at_k(Y_test, top, 1), ndcg_at_k(Y_test, top)))

    yield [name, "fastText", figure(peer_fit), figure(peer_rank), *accuracy(peer_top)]
    yield [
        *[name, "untuned tree"],
        f"{figure(fit)}, {times(peer_fit / fit)}",
        f"{figure(rank)}, {times(peer_rank / rank)}",
        *accuracy(predict_top_k(tree, X_test)[0]),
    ]


def score(name, X, X_test):
    _, Y, _, Y_test = raw(name)
    if Y.ndim == 1:
        return percents(untuned(SoftmaxClassifier()).fit(X, Y).score(X_test, Y_test))
    tree = untuned(LabelTreeClassifier(pos_weight="propensity")).fit(X, Y)
    return percents(ndcg_at_k(Y_test, predict_top_k(tree, X_test)[0]))


def scores_by_view(name):
    yield score(name, *load(name)[::2])
    texts = raw(name)[::2]
    for options in {"word_ngrams": 1, "char_ngrams": None}, {"word_ngrams": 1}, {}:
        views = list(map(TextVectorizer(**options).fit(texts[0]).transform, texts))
        yield score(name, *views)
    if name == "tibsid":
        yield from "−−"
        return
    embeddings = load(f"{name}-embeddings")[::2]
    yield score(name, *embeddings)
    pairs = zip(views, embeddings, strict=True)
    yield score(name, *(sparse.hstack(pair, format="csr") for pair in pairs))


def views():
    features = [
        *["``TfidfVectorizer(min_df=2)``", "words", "words and characters"],
        *["all three views", "embeddings", "all three views and embeddings"],
    ]
    names = "cooking", "tibsid", "clinc150"
    table(
        "What each view adds: nDCG@5 of the weighted tree, or the softmax's accuracy",
        ["Features", *names],
        zip(features, *map(scores_by_view, names), strict=True),
    )


def hostile_shapes():
    shapes = {
        "one text of distinct words": lambda n: [" ".join(map(hex, range(n // 8)))],
        "one word": lambda n: ["ab" * (n // 2)],
        "words that differ only at the end": lambda n: [
            f"{'a' * 94}{i:06}" for i in range(n // 100)
        ],
        "Chinese, with no space": lambda n: [
            "".join(chr(0x4E00 + i**2 % 20_011) for i in range(n))
        ],
        "one letter with unsorted marks": lambda n: ["a" + "\u0301\u0316" * (n // 2)],
    }
    fit = TextVectorizer(lead=None).fit_transform

    def nanoseconds(texts):
        return figure(1e9 * timed(fit, texts)[0] / sum(map(len, texts)))

    table(
        "Nanoseconds a character to fit unusual texts, with lead=None",
        ["Texts", "100,000 characters", "1 million", "10 million"],
        [
            [name, *(nanoseconds(make(10**power)) for power in (5, 6, 7))]
            for name, make in shapes.items()
        ],
    )


def main():
    vectorizing()
    one_request()
    table(
        "From raw text, against fastText: seconds, speed-up and accuracy",
        ["Data", "Model", "Fit", "Top 5", "P@1", "nDCG@5"],
        [row for name in ("cooking", "tibsid") for row in against_fasttext(name)],
    )
    views()
    hostile_shapes()


if __name__ == "__main__":
    main()
