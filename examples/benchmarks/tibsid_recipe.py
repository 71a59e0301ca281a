"""The most accurate model of tibsid that we know how to make with this package.

Its records are in German and English, and its subjects have German names. So the
reranker compares them not only by words, but by the parts of compound words and by the
spelling of the title. It learns from the `train` records alone.
"""

import re
import time
from functools import cache

import numpy as np
from harness import percents, table
from protocol import read_tibsid
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import MultiLabelBinarizer

from sklmulti import RerankingClassifier, predict_top_k
from sklmulti.feature_extraction import TextVectorizer
from sklmulti.metrics import ndcg_at_k, precision_at_k

TITLE_LENGTH = 100  # a text starts with its title
SHORTEST_PART = 5
# Letters in which many German and English terms differ, as in Ökologie and ecology.
ALIKE = str.maketrans("ckzyäöü", "kkkieeu")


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
    parts = TfidfVectorizer(analyzer=analyzer, vocabulary=vocabulary, sublinear_tf=True)
    title = TfidfVectorizer(
        preprocessor=title_spelling, analyzer="char_wb", ngram_range=(4, 4)
    )
    views = FeatureUnion(
        [
            ("words", TextVectorizer(char_ngrams=None)),
            ("parts", parts),
            ("title", title),
        ],
        transformer_weights={"parts": 0.5, "title": 0.5},
    )
    return RerankingClassifier(
        transformer=views, label_descriptions=names, n_neighbors=30, cv=4
    )


def judge(model, records):
    """Return the P@1 and the nDCG@5. Subjects that the model lacks count as missed."""
    top, _ = predict_top_k(model, records["texts"])
    unseen = sorted(records["names"].keys() - set(model.labels_))
    columns = MultiLabelBinarizer(
        classes=np.append(model.labels_, unseen), sparse_output=True
    )
    Y = columns.fit_transform(records["subjects"])
    return percents(precision_at_k(Y, top, 1), ndcg_at_k(Y, top))


def main():
    train, dev, test = map(read_tibsid, ("train", "dev", "test"))
    model = make_model(train["names"])
    start = time.process_time()
    model.fit(train["texts"], list(map(set, train["subjects"])))
    seconds = time.process_time() - start
    table(
        "The recipe for tibsid",
        ["Fit, s", "P@1/nDCG@5 on dev", "On test"],
        [[f"{seconds:.0f}", judge(model, dev), judge(model, test)]],
    )


if __name__ == "__main__":
    main()
