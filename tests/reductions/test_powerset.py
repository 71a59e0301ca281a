import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_multilabel_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

from sklmulti import LabelPowersetClassifier

X, Y = make_multilabel_classification(150, 8, n_classes=3, random_state=0)
X /= 10
BITS = 2 ** np.arange(3)


def test_probabilities_are_sums_over_sets():
    direct = GaussianNB().fit(X, Y @ BITS)
    model = LabelPowersetClassifier(GaussianNB()).fit(X, Y)
    holds = (direct.classes_[:, None] & BITS) > 0
    assert_allclose(model.predict_proba(X), direct.predict_proba(X) @ holds, atol=1e-12)


@pytest.mark.parametrize(
    "base",
    [LogisticRegression(), LinearSVC(), SVC(decision_function_shape="ovo")],
    ids=repr,
)
def test_the_most_probable_set_is_predicted(base):
    model = LabelPowersetClassifier(base).fit(X, Y)
    assert_array_equal(
        model.predict(X), model.label_sets_.toarray()[model.estimator_.predict(X)]
    )


def test_a_threshold_cuts_the_labels_own_probabilities():
    Y = [[1, 0, 0]] * 4 + [[0, 1, 1]] * 3 + [[0, 1, 0]] * 3
    model = LabelPowersetClassifier(DummyClassifier()).fit(X[:10], Y)
    assert_allclose(model.predict_proba(X[:1]), [[0.4, 0.6, 0.3]])
    assert model.predict(X[:1]).tolist() == [[1, 0, 0]]
    model.set_params(threshold=0.5).fit(X[:10], Y)
    assert model.predict(X[:1]).tolist() == [[0, 1, 0]]


@given(arrays(bool, (12, 4)))
def test_a_model_of_set_frequencies_gives_label_frequencies(Y):
    model = LabelPowersetClassifier(DummyClassifier()).fit(X[:12], Y)
    assert model.label_sets_.shape[0] == len(np.unique(Y, axis=0))
    assert_allclose(model.predict_proba(X[:1])[0], Y.mean(axis=0), atol=1e-12)


def test_too_many_sets_are_refused_before_any_fit(monkeypatch):
    n_sets = len(np.unique(Y, axis=0))
    model = LabelPowersetClassifier(max_label_sets=n_sets).fit(X, Y)
    monkeypatch.setattr(LogisticRegression, "fit", None)
    model.set_params(max_label_sets=n_sets - 1, threshold="auto")
    with pytest.raises(ValueError, match=rf"{n_sets} distinct.*RobustHingeClassifier"):
        model.fit(X, Y)


def test_sets_without_weight_do_not_count():
    model = LabelPowersetClassifier(max_label_sets=2)
    model.fit(X, Y, sample_weight=Y @ BITS < 2)
    assert model.label_sets_.toarray().tolist() == [[0, 0, 0], [1, 0, 0]]


def test_the_default_limit_on_real_data(load):
    X, Y, X_test, Y_test = load("emotions")
    assert LabelPowersetClassifier().fit(X, Y).score(X_test, Y_test) > 0.2
    with pytest.raises(ValueError, match="max_label_sets=1000"):
        LabelPowersetClassifier().fit(*load("bibtex")[:2])
