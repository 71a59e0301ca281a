import json
import pickle
import sys
from copy import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.svm import SVC, LinearSVC

from sklmulti import (
    LabelTreeClassifier,
    OneVsAllClassifier,
    RobustHingeClassifier,
    RobustHingeClassifierCV,
    SigmoidClassifier,
    SoftmaxClassifier,
)
from sklmulti.datasets import make_long_tail_classification
from sklmulti.export import to_onnx
from sklmulti.model_selection import FScore, PrecisionAtLeast

MODELS = [
    RobustHingeClassifier(),
    RobustHingeClassifierCV(alphas=2),
    SigmoidClassifier(),
    SoftmaxClassifier(),
    OneVsAllClassifier(),
    OneVsAllClassifier(LinearSVC()),
    OneVsAllClassifier(SVC(kernel="linear")),
]


def with_constant_labels(Y):
    return np.column_stack([np.zeros(len(Y), int), Y, np.ones(len(Y), int)])


def new_rows(n_features):
    """Rows from empty to far outside the training data."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(60, n_features)) * (rng.random((60, n_features)) < 0.3)
    return X * np.append(0, np.geomspace(0.1, 1000, 59))[:, None]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("target", ["labels", "classes", "binary"])
@pytest.mark.parametrize("tuned", [False, True])
def test_every_model_and_target(exported, small, model, target, tuned):
    X, Y = small
    X = sparse.hstack([sparse.csr_array((120, 2)), X], format="csr")  # never seen
    names, weight = np.array(["a", "é", "c", "no weight"]), np.ones(120)
    classes = names[Y[:, 0] + Y[:, 1]]
    classes[:2], weight[:2] = names[3], 0
    y = {"labels": with_constant_labels(Y), "classes": classes, "binary": Y[:, 2]}[
        target
    ]
    goal = "auto" if target == "classes" else FScore(2)
    model = clone(model).set_params(threshold=goal if tuned else None, calibrate=tuned)
    stored = pickle.dumps(model.fit(X, y, sample_weight=weight))
    for sample in X, X.toarray():
        export = exported(model, sample)
        export.check(X)
        export.check(new_rows(22))
    assert pickle.dumps(model) == stored


@pytest.fixture(scope="module")
def tagger():
    X, Y = make_long_tail_classification(300, 200, 8, random_state=0)
    model = RobustHingeClassifier().fit(X, with_constant_labels(Y.toarray()))
    return model, sparse.vstack([X[:50], new_rows(200)], format="csr")


@given(
    threshold=st.sampled_from(
        [None, 0, 1, 0.2, {3: 0.01, 0: 0.0}, PrecisionAtLeast(0.9)]
    )
    | st.lists(st.floats(0, 1), min_size=10, max_size=10),
    least=st.integers(0, 10),
    more=st.none() | st.integers(0, 3),
)
def test_decision_rules(exported, tagger, threshold, least, more):
    model, X = tagger
    most = None if more is None else max(least + more, 1)
    model = copy(model).set_params(
        threshold=threshold, min_labels=least, max_labels=most
    )
    exported(model, X).check(X)


def test_ties_and_assigned_thresholds(exported, tagger):
    model, X = copy(tagger[0]), tagger[1]
    model.coef_ = sparse.csr_array(model.coef_.shape)
    model.intercept_ = np.r_[model.intercept_[0], np.zeros(8), model.intercept_[-1]]
    model.set_params(min_labels=2, max_labels=3)
    for cut, chosen in (0.0, [1, 2, 9]), (0.999, [1, 9]):
        model.thresholds_ = np.r_[0.5, np.full(9, cut)]
        export = exported(model, X)
        export.check(X)
        assert np.flatnonzero(export.run(X)[0][0]).tolist() == chosen


@pytest.mark.parametrize("classes", [[False, True], [-3, 7], [1.0, 2.0], ["x", "ÿ"]])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_types_of_inputs_and_classes(exported, small, classes, dtype):
    X, y = (10 * small[0].toarray()).astype(dtype), np.array(classes)[small[1][:, 0]]
    export = exported(SoftmaxClassifier().fit(X, y), X[:1])
    export.check(X)
    assert [out.name for out in export.session.get_outputs()] == [
        "label",
        "probabilities",
    ]
    assert type(export.run(X)[0].tolist()[0]) is type(classes[0])
    metadata = export.session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["labels"]) == classes


def test_a_column_of_timestamps_keeps_its_digits(exported, small):
    X, Y = small
    X = np.column_stack([X.toarray(), 1.7e9 + 20 * Y[:, 0] + np.arange(120) % 30])
    exported(RobustHingeClassifier().fit(X, Y), X).check(X, 1e-6)


def test_sparse_weights_stay_sparse(exported):
    X, Y = sparse.eye(1000, format="csr"), np.eye(1000, dtype=int)
    export = exported(RobustHingeClassifier(0.01, threshold=None).fit(X, Y), X)
    export.check(X[:20])
    assert export.model.ByteSize() < 8 * 1000**2 / 100


def test_a_large_model_is_refused_with_its_size():
    model = SoftmaxClassifier().fit(np.eye(3), [0, 1, 2])
    model.coef_ = np.broadcast_to(1.0, (3, 2**27))
    with pytest.raises(ValueError, match=r"takes 3\.00 GiB .* less than 2 GiB"):
        to_onnx(model, np.eye(3))


def test_all_of_the_graph_counts_towards_the_limit(monkeypatch, tagger):
    size = to_onnx(*tagger).ByteSize()
    monkeypatch.setattr("sklmulti.export._margins.MAX_BYTES", size - 1)
    with pytest.raises(ValueError, match="This model takes"):
        to_onnx(*tagger)


def test_bad_arguments(small):
    X, Y = small
    for other in LabelTreeClassifier(), LogisticRegression():
        with pytest.raises(ValueError, match=r"to_onnx needs .* SigmoidClassifier"):
            to_onnx(other.fit(X, Y[:, 0]), X)
    huber = OneVsAllClassifier(SGDClassifier("modified_huber", random_state=0))
    with pytest.raises(ValueError, match=r"modified_huber.* neither the sigmoid"):
        to_onnx(huber.fit(X, Y), X)
    with pytest.raises(NotFittedError):
        to_onnx(SoftmaxClassifier(), X)
    model = SoftmaxClassifier().fit(X, Y)
    for sample, message in [
        (None, "got NoneType"),
        ("a text", "got str"),
        (X[:0], "at least one row"),
        (X[:, :3], "has 3 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_onnx(model, sample)


@pytest.mark.parametrize("module", ["skl2onnx", "onnxruntime"])
def test_the_extra_is_named(monkeypatch, tagger, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"{module}: pip install 'sklmulti\[onnx\]'"):
        to_onnx(*tagger)


def test_a_label_that_is_off_never_fills_up_a_row(small, exported):
    model = SigmoidClassifier(threshold={0: 1.0, 3: 1.0}, min_labels=6).fit(*small)
    label, _ = exported(model, small[0]).run(new_rows(20))
    assert label.tolist() == [[0, 1, 1, 0, 1, 1, 1]] * 60


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("names", "outlier"),
    [([*"abcd"], "ask a person"), ([3, 5, 7, 9], -1), ([*"abcd"], "b")],
)
def test_a_streamed_model_declines_alike(exported, small, n_classes, names, outlier):
    X, Y = small
    y = np.array(names)[(2 * Y[:, 1] + Y[:, 0]) % n_classes]
    model = RobustHingeClassifier(threshold=0.7, outlier_label=outlier)
    model.partial_fit(X[:60], y[:60]).partial_fit(X[60:], y[60:])
    assert 0 < np.mean(model.predict(X) == outlier) < 1
    exported(model, X).check(X)
    with pytest.raises(ValueError, match="An ONNX output has one type"):
        exported(model.set_params(outlier_label="?" if outlier == -1 else -1), X)
