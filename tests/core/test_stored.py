"""Models that earlier releases stored must open whole, and predict what they did.

Running this file stores the present format in `tests/stored`. Do that once per format,
with the oldest dependencies allowed, so that every supported version can read them.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

import sklmulti
from sklmulti._core.storage import FORMAT_VERSION
from sklmulti.feature_extraction import TextVectorizer
from sklmulti.metrics import f1_scorer, top_k_scorer
from sklmulti.model_selection import (
    FScore,
    MultilabelStratifiedKFold,
    PrecisionAtLeast,
    RecallAtLeast,
)

FOLDER = Path(__file__).parents[1] / "stored"


def make_rows():
    rng = np.random.default_rng(0)
    return rng.random((40, 6)) * (rng.random((40, 6)) < 0.6)


def tags_and_classes():
    X = make_rows()
    tags = [{"abcde"[j] for j in np.flatnonzero(row[:5] > 0.5)} for row in X]
    classes = X[:, :3].argmax(axis=1)
    cv = MultilabelStratifiedKFold(2)
    return X, [
        (sklmulti.RobustHingeClassifier(threshold="auto", cv=cv), tags),
        (sklmulti.RobustHingeClassifierCV(3, scoring=f1_scorer("micro")), tags),
        (sklmulti.RobustHingeClassifierCV(3, scoring=top_k_scorer(k=1)), classes),
        (sklmulti.LabelTreeClassifier(0.1, leaf_size=2, min_labels=1), tags),
        (sklmulti.SigmoidClassifier(), tags),
        (sklmulti.SoftmaxClassifier(), classes),
        (sklmulti.OneVsAllClassifier(), tags),
        (sklmulti.OneVsOneClassifier(), classes),
        (sklmulti.LabelPowersetClassifier(), tags),
    ]


def binary_and_sparse():
    """Sparse rows. The sparse target has a label on no row, and one on every row."""
    X = make_rows()
    binary = np.where(X[:, 0] + X[:, 1] > 0.8, "spam", "ham")
    Y = np.column_stack([np.zeros(40), X[:, :3] > 0.5, np.ones(40)]).astype(np.int8)
    tasks = [
        (model, y)
        for y in (binary, sparse.csr_matrix(Y), X[:, :3].argmax(axis=1))
        for model in (
            sklmulti.RobustHingeClassifier(),
            sklmulti.RobustHingeClassifier(loss="hinge", pos_weight=2),
            sklmulti.RobustHingeClassifierCV(3),
            sklmulti.LabelTreeClassifier(0.1, leaf_size=2),
            sklmulti.SigmoidClassifier(),
            sklmulti.SoftmaxClassifier(),
            sklmulti.OneVsAllClassifier(),
            sklmulti.OneVsAllClassifier(LinearSVC(random_state=0)),
            sklmulti.OneVsAllClassifier(MultinomialNB()),
            sklmulti.LabelPowersetClassifier(),
            sklmulti.LabelPowersetClassifier(LinearSVC(random_state=0)),
            sklmulti.OneVsOneClassifier(),
            sklmulti.OneVsOneClassifier(LinearSVC(random_state=0)),
        )
        if y.ndim == 1 or not isinstance(model, sklmulti.OneVsOneClassifier)
    ]
    return sparse.csr_array(X), [
        *tasks,
        (sklmulti.RobustHingeClassifier(threshold="f1_macro"), binary),
        (sklmulti.SigmoidClassifier(threshold=0.2), binary),
        (sklmulti.OneVsAllClassifier(threshold="auto"), sparse.csr_array(Y)),
    ]


def goals_and_reranking():
    X = make_rows()
    tags = [{"abcde"[j] for j in np.flatnonzero(row[:5] > 0.5)} for row in X]
    classes = X[:, :3].argmax(axis=1)
    partly = np.where(X[:, 3:] > 0.8, np.nan, X[:, :3] > 0.5)
    described = dict(zip("abcdef", np.eye(6), strict=True))
    untuned = sklmulti.RobustHingeClassifier(threshold=None)
    return X, [
        (sklmulti.RobustHingeClassifier(threshold=PrecisionAtLeast(0.8)), tags),
        (sklmulti.SigmoidClassifier(threshold=FScore(2), max_labels=2), tags),
        (sklmulti.SoftmaxClassifier(threshold={"a": 0.3}, calibrate=True), tags),
        (sklmulti.LabelTreeClassifier(threshold=RecallAtLeast(0.8)), tags),
        (sklmulti.SigmoidClassifier(unknown="ignore"), partly),
        (sklmulti.OneVsAllClassifier(LinearSVC(penalty="l1", C=0.2)), tags),
        (sklmulti.OneVsAllClassifier(untuned), tags),
        (sklmulti.RerankingClassifier(), classes),
        (sklmulti.RerankingClassifier(parents={"a": "b"}), tags),
        (sklmulti.RerankingClassifier(label_descriptions=described), tags),
    ]


def texts_and_tags():
    texts = ["Rye loaf?", "wild crème starter", "हिन्दी 寿司", "rye " * 200] * 3
    tags = [{"bread"}, {"yeast"}, set(), {"bread", "yeast"}] * 3
    vectorizers = (
        TextVectorizer(),
        TextVectorizer(word_ngrams=1, char_ngrams=3, lead=None),
    )
    model = sklmulti.RobustHingeClassifier
    return texts, [(make_pipeline(v, model()), tags) for v in vectorizers]


def mixed_units():
    X = make_rows() * [1, 1, 1e4, 1, 1, 1e-4]
    models = (
        sklmulti.RobustHingeClassifier(),
        sklmulti.LabelTreeClassifier(leaf_size=2),
        sklmulti.SoftmaxClassifier(),
        sklmulti.OneVsAllClassifier(),
        sklmulti.OneVsOneClassifier(),
    )
    return X, [(model, make_rows()[:, :3].argmax(axis=1)) for model in models]


def enough_for_a_network():
    """The reranker has a network and a kernel model, on means or on stored rows."""
    X = np.random.default_rng(0).normal(size=(180, 3))
    Y = np.column_stack([X[:, 0] * X[:, 1] > 0, X > 0.2]).astype(np.int8)
    models = (sklmulti.RerankingClassifier(n_neighbors=n) for n in (0, 30))
    return X, [(model, Y) for model in models]


def declining():
    X = make_rows()
    goal = {"threshold": RecallAtLeast(0.5), "outlier_label": -1}
    models = sklmulti.SoftmaxClassifier(**goal), sklmulti.OneVsOneClassifier(**goal)
    return X, [(model, X[:, :3].argmax(axis=1)) for model in models]


def streams():
    """Each is fitted, and then learns some rows as a stream."""
    X, tasks = tags_and_classes()
    return X, [(sklmulti.RobustHingeClassifier(), y) for _, y in tasks[1:3]]


# By the end of the file's name, with the first format that has each.
SUITES = {
    "": (tags_and_classes, 1),
    "_binary_and_sparse": (binary_and_sparse, 1),
    "_goals_and_reranking": (goals_and_reranking, 2),
    "_texts": (texts_and_tags, 3),
    "_mixed_units": (mixed_units, 3),
    "_network": (enough_for_a_network, 3),
    "_declining": (declining, 3),
    "_streams": (streams, 3),
}


def as_list(predicted):
    predicted = predicted.toarray() if sparse.issparse(predicted) else predicted
    return predicted.tolist() if isinstance(predicted, np.ndarray) else [*predicted]


def attributes(model):
    steps = model.named_steps.values() if isinstance(model, Pipeline) else [model]
    pickle.dumps(model)  # which makes a stream derive all that it stores
    return [set(vars(step)) for step in steps]


def fit_all(suffix):
    """Return rows, and fitted models with their targets and outputs."""
    X, tasks = SUITES[suffix][0]()
    for model, y in tasks:
        model.fit(X, y)
        if suffix == "_streams":
            model.partial_fit(X[:20], y[:20])
    return X, [(m, y, as_list(m.predict(X)), m.predict_proba(X)) for m, y in tasks]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    ("version", "suffix"),
    [
        (version, suffix)
        for suffix, (_, first) in SUITES.items()
        for version in range(first, FORMAT_VERSION + 1)
    ],
)
def test_stored_models_open_whole(version, suffix):
    X, records = pickle.loads((FOLDER / f"format_{version}{suffix}.pkl").read_bytes())
    for stored, fresh in zip(records, fit_all(suffix)[1], strict=True):
        model, _, labels, proba = stored
        assert as_list(model.predict(X)) == labels
        assert_allclose(model.predict_proba(X), proba, rtol=1e-9)
        assert attributes(model) == attributes(fresh[0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_format_1_goes_on_learning():
    X, records = pickle.loads((FOLDER / "format_1_binary_and_sparse.pkl").read_bytes())
    model, y, *_ = records[8]
    twice = sklmulti.OneVsAllClassifier(MultinomialNB()).fit(X, y, np.full(40, 2))
    model.partial_fit(X, y)
    assert_allclose(model.predict_proba(X), twice.predict_proba(X))
    assert_allclose(model.inverse_propensity_, twice.inverse_propensity_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_stored_reranker_has_a_network():
    _, records = pickle.loads((FOLDER / "format_3_network.pkl").read_bytes())
    assert all(model._ranker["network"] for model, *_ in records)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_stored_stream_goes_on():
    X, records = pickle.loads((FOLDER / "format_3_streams.pkl").read_bytes())
    for (model, y, *_), (fresh, *_) in zip(
        records, fit_all("_streams")[1], strict=True
    ):
        found = [
            m.partial_fit(X[20:], y[20:]).decision_function(X) for m in (model, fresh)
        ]
        assert_allclose(*found, atol=0.02)


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklmulti._core.storage, "FORMAT_VERSION", FORMAT_VERSION + 1)
        stored = pickle.dumps(sklmulti.SigmoidClassifier())
    with pytest.raises(ValueError, match="Upgrade sklmulti"):
        pickle.loads(stored)


if __name__ == "__main__":
    for suffix in SUITES:
        if not (path := FOLDER / f"format_{FORMAT_VERSION}{suffix}.pkl").exists():
            path.write_bytes(pickle.dumps(fit_all(suffix), protocol=4))
