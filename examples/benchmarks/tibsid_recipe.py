"""The most accurate model of tibsid that we know how to make with this package.

Its records are in German and English, and its subjects have German names. So the
reranker compares them in three views: by words, by the parts of compound words, and by
the character n-grams of the title. It learns from the `train` and `dev` records.
"""

import re
import time
from functools import cache

import numpy as np
from harness import percents, table
from protocol import read_tibsid
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer

from sklmulti import (
    LabelTreeClassifier,
    RerankingClassifier,
    RobustHingeClassifier,
    predict_top_k,
)
from sklmulti.metrics import ndcg_at_k, precision_at_k

N_WORDS = 220_000
TITLE_LENGTH = 100  # a text starts with its title
SHORTEST_PART = 5
# Letters in which many German and English terms differ, as in Ökologie and ecology.
ALIKE = str.maketrans("ckzyäöü", "kkkieeu")


def with_title_twice(text):
    return f"{text[:TITLE_LENGTH]} {text}".lower()


def title_spelling(text):
    return text[:TITLE_LENGTH].lower().replace("ph", "f").translate(ALIKE)


def stems(text):
    """List the words of a text, the longer ones without a German ending."""
    return re.findall(r"\b(\w{5,}?(?=(?:e[nrs]?|[ns])?\b)|\w{2,4}\b)", text.lower())


def parts_of_compounds(names):
    """Return an analyzer that finds the names' words, also inside longer words."""
    known = {stem for name in names for stem in stems(name)}

    @cache
    def parts(word):
        ends = range(len(word) + 1)
        inner = (word[a:b] for a in ends for b in ends[a + SHORTEST_PART :])
        return known.intersection([word, *inner])

    return lambda text: [part for word in stems(text) for part in parts(word)], known


def make_model(names):
    analyzer, vocabulary = parts_of_compounds(names.values())
    views = make_union(
        TfidfVectorizer(
            preprocessor=with_title_twice, max_features=N_WORDS, sublinear_tf=True
        ),
        TfidfVectorizer(analyzer=analyzer, vocabulary=vocabulary, sublinear_tf=True),
        TfidfVectorizer(
            preprocessor=title_spelling, analyzer="char_wb", ngram_range=(4, 4)
        ),
    )
    # The linear models get only the words, which keeps them quick.
    words = make_column_transformer(("passthrough", slice(N_WORDS)), sparse_threshold=1)
    hinge = RobustHingeClassifier(alpha=1, l2=1, pos_weight="propensity", tol=0.1)
    return RerankingClassifier(
        [
            ("hinge", make_pipeline(words, hinge)),
            ("tree", make_pipeline(words, LabelTreeClassifier())),
        ],
        transformer=views,
        label_descriptions=names,
        cv=4,
        n_jobs=2,
    )


def main():
    train, dev, test = map(read_tibsid, ("train", "dev", "test"))
    model = make_model(train["names"] | dev["names"])
    tags = list(map(set, train["subjects"] + dev["subjects"]))
    start = time.perf_counter()
    model.fit(train["texts"] + dev["texts"], tags)
    seconds = time.perf_counter() - start
    top, _ = predict_top_k(model, test["texts"])

    # Subjects that only the test records have come last, and count as missed.
    unseen = sorted(test["names"].keys() - set(model.labels_))
    columns = MultiLabelBinarizer(
        classes=np.append(model.labels_, unseen), sparse_output=True
    )
    Y = columns.fit_transform(test["subjects"])
    scores = precision_at_k(Y, top, 1), ndcg_at_k(Y, top)
    table(
        "The recipe for tibsid",
        ["Fit on two threads, s", "P@1", "nDCG@5"],
        [[f"{seconds:.0f}", *map(percents, scores)]],
    )


if __name__ == "__main__":
    main()
