"""What the reranker learns, from which rows, and with which parts."""

import pickle

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sklmulti import (
    RerankingClassifier,
    RobustHingeClassifier,
    RobustHingeClassifierCV,
    SigmoidClassifier,
)
from sklmulti._reranking import held_out, ranker


@pytest.fixture(scope="module")
def fitted(long_tail):
    return RerankingClassifier().fit(*long_tail[:2])


@pytest.fixture
def examples(monkeypatch):
    """A list that gains what the ranker is fitted on, and its out-of-fold log-odds."""
    seen = []

    def spy(examples, *args):
        result = ranker.fit_ranker(examples, *args)
        seen.append((examples, result[1]))
        return result

    monkeypatch.setattr("sklmulti._reranking.classifier.fit_ranker", spy)
    return seen


@pytest.mark.slow
def test_on_shuffled_labels_it_finds_nothing(examples, monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.random((600, 400)) * (rng.random((600, 400)) < 0.04))
    Y = rng.permuted(np.tile(np.arange(12) < 2, (600, 1)), axis=1)
    model = RerankingClassifier(label_descriptions=X[:12]).fit(X, Y)

    def strongest(examples):
        """Return each column's distance from an AUC of chance."""
        columns = examples.pairs.evidence.reshape(examples.right.size, -1).T
        aucs = [roc_auc_score(examples.right.ravel(), column) for column in columns]
        return dict(
            zip(examples.pairs.names, np.abs(np.array(aucs) - 0.5), strict=True)
        )

    honest, log_odds = examples[0]
    assert max(strongest(honest).values()) < 0.04
    assert roc_auc_score(honest.right.ravel(), log_odds.ravel()) < 0.54
    assert model.predict_proba(X).max() < 0.4

    # The same measure does expose a first stage that has seen the held-out rows.
    monkeypatch.setattr(held_out, "_fit_fold", lambda *_: model._stage)
    clone(model).fit(X, Y)
    leaks = {
        name.split()[0] for name, gap in strongest(examples[1][0]).items() if gap > 0.1
    }
    assert leaks >= {"model", "neighbours", "centroids", "keywords"}


def test_held_out_labels_change_no_evidence(small, examples):
    X, Y = small
    model = RerankingClassifier(
        cv=[(np.arange(80), np.arange(80, 120))], label_descriptions=X[:7]
    )
    model.fit(X, Y)
    model.fit(X, np.vstack([Y[:80], 1 - Y[80:]]))
    (first, _), (second, _) = examples
    assert_array_equal(first.right, ~second.right)
    assert_array_equal(first.pairs.evidence, second.pairs.evidence)


def test_groups_keep_copies_out_of_the_evidence(examples):
    rng = np.random.default_rng(0)
    groups = np.arange(100).repeat(4)
    X = rng.normal(size=(100, 30))[groups] + 0.01 * rng.normal(size=(400, 30))
    Y = (rng.random((100, 4)) < 0.3)[groups]
    model = RerankingClassifier([("hinge", RobustHingeClassifierCV(alphas=[3, 10]))])
    model.fit(X, Y)
    model.fit(X, Y, groups=groups)
    leaky, honest = (roc_auc_score(e.right.ravel(), z.ravel()) for e, z in examples)
    assert leaky > 0.95
    assert honest < 0.7


def test_it_learns_what_no_linear_model_can():
    X = np.random.default_rng(0).normal(size=(900, 2))
    Y = np.column_stack([X[:, 0] * X[:, 1] > 0, np.hypot(*X.T) < 1])
    model = RerankingClassifier().fit(X[:500], Y[:500])
    assert model.score(X[500:], Y[500:]) > 0.7
    assert RobustHingeClassifier().fit(X[:500], Y[:500]).score(X[500:], Y[500:]) < 0.4


def test_the_network_is_stored_as_arrays(fitted, long_tail):
    X_test = long_tail[2]
    assert len(fitted._ranker["network"][0]) == len(fitted.evidence_names_) + 1
    stored = skops.io.dumps(fitted)
    untrusted = skops.io.get_untrusted_types(data=stored)
    assert not [name for name in untrusted if name.startswith("sklmulti._")]
    assert b"sklmulti._" not in pickle.dumps(fitted)
    assert b"sklearn." not in pickle.dumps(fitted)
    loaded = skops.io.loads(stored, trusted=untrusted)
    assert_array_equal(
        loaded.predict_proba(X_test[:5]), fitted.predict_proba(X_test[:5])
    )


def test_n_jobs_changes_no_bit_of_the_network(fitted, long_tail):
    X, Y, X_test, _ = long_tail
    parallel = RerankingClassifier(n_jobs=2).fit(X, Y)
    assert_array_equal(parallel.predict_proba(X_test), fitted.predict_proba(X_test))
    assert_array_equal(parallel.thresholds_, fitted.thresholds_)


def test_other_labels_than_the_candidates_come_last(fitted, long_tail):
    proba = fitted.predict_proba(long_tail[2])
    assert 10 < fitted.n_candidates_ < 40
    assert ((proba > proba.min()).sum(axis=1) == fitted.n_candidates_).all()


@pytest.mark.slow
@pytest.mark.parametrize("max_pairs", [10**6, 5000])
def test_labels_are_calibrated(max_pairs, monkeypatch):
    """With few pairs allowed, the wrong ones are thinned out, which must not show."""
    monkeypatch.setattr(ranker, "MAX_PAIRS", max_pairs)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 6))
    truth = expit(X @ rng.normal(size=(6, 8)) - np.arange(8))
    Y = rng.random(truth.shape) < truth
    model = RerankingClassifier(calibrate=False).fit(X[:2000], Y[:2000])
    proba, truth = model.predict_proba(X[2000:]), truth[2000:]
    assert proba.sum() / truth.sum() == pytest.approx(1, abs=0.06)
    for low, high in (0.01, 0.1), (0.1, 0.5), (0.5, 0.9):
        band = (proba > low) & (proba <= high)
        assert truth[band].mean() == pytest.approx(proba[band].mean(), rel=0.2)


def test_confidence_matches_accuracy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 6))
    truth = softmax(X @ rng.normal(size=(6, 4)), axis=1)
    y = (truth.cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)
    model = RerankingClassifier().fit(X[:1000], y[:1000])
    confidence = model.predict_proba(X[1000:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[1000:], y[1000:]), abs=0.04)


@pytest.mark.parametrize("exclusive", [False, True])
def test_any_classifiers_can_be_its_parts(small, exclusive):
    X, Y = small
    y = np.array(list("abcd"))[2 * Y[:, 0] + Y[:, 1]] if exclusive else Y[:, :4]
    estimators = [
        ("svc", OneVsRestClassifier(LinearSVC())),
        ("forest", RandomForestClassifier(5, random_state=0)),
        ("ours", make_pipeline(VarianceThreshold(), SigmoidClassifier())),
    ]
    model = RerankingClassifier(estimators, ranker=KNeighborsClassifier(20)).fit(X, y)
    assert f1_score(y, model.predict(X), average="micro") > 0.8
    assert list(model.named_estimators_) == ["svc", "forest", "ours"]
    assert not hasattr(estimators[1][1], "estimators_")
    other = clone(model).set_params(ranker=LogisticRegression()).fit(X, y)
    assert not np.allclose(other.predict_proba(X), model.predict_proba(X))
    with pytest.raises(
        ValueError, match=r"OneVsRestClassifier \('svc'\) does not take"
    ):
        model.fit(X, y, sample_weight=np.ones(120))


def test_a_class_that_a_fold_lacks_keeps_its_column():
    y = np.array([0] + [1] * 15 + [2] * 15)
    model = RerankingClassifier([("logistic", LogisticRegression(C=100))])
    assert_array_equal(model.fit(np.eye(3)[y], y).predict(np.eye(3)[1:]), [1, 2])


def test_estimators_are_reached_by_name(small):
    model = RerankingClassifier(
        [("a", RobustHingeClassifier()), ("b", SigmoidClassifier())]
    )
    model.set_params(a=SigmoidClassifier(), a__alpha=2.0, b__alpha=3.0, cv=2)
    assert model.get_params()["a__alpha"] == 2
    parts = clone(model).fit(*small).named_estimators_
    assert_allclose([parts[name].alpha_[0] for name in "ab"], [2, 3])
    with pytest.raises(ValueError, match="the name 'cv', which is also a parameter"):
        RerankingClassifier([("cv", SigmoidClassifier())]).fit(*small)


@pytest.mark.parametrize("as_tags", [False, True])
def test_one_row_a_class_leaves_the_first_stage_as_it_is(as_tags):
    rng = np.random.default_rng(0)
    centres, y = rng.normal(size=(40, 30)), np.arange(40)
    X, X_test = centres + 0.5 * rng.normal(size=(2, 40, 30))
    model = RerankingClassifier().fit(X, np.eye(40, dtype=int) if as_tags else y)
    proba = model.predict_proba(X_test)
    assert np.mean(proba.argmax(axis=1) == y) > 0.9
    assert proba.min() > 1e-4


@pytest.mark.parametrize("as_tags", [False, True])
def test_other_labels_get_their_share_of_held_out_rows(as_tags):
    rng = np.random.default_rng(0)
    y = rng.integers(20, size=3000)
    shown = np.where(rng.random(3000) < 0.2, rng.integers(20, size=3000), y)
    X, Y = sparse.csr_array(np.eye(20)[shown] * rng.random((3000, 1))), np.eye(20)[y]
    model = RerankingClassifier(n_candidates=3).fit(
        X[:800], (Y if as_tags else y)[:800]
    )
    proba = model.predict_proba(X[800:])
    others = proba == proba.min()
    assert (others.sum(axis=1) == 17).all()
    assert proba.min() == pytest.approx(Y[800:][others].mean(), rel=0.25)
    assert as_tags or np.allclose(proba.sum(axis=1), 1)


def test_a_few_rows_get_no_second_stage(small):
    X, Y = small
    assert not RerankingClassifier().fit(X[:12], Y[:12]).evidence_names_
    assert RerankingClassifier().fit(X[:30], Y[:30]).evidence_names_


def test_it_learns_from_a_few_rows_that_recur():
    X = np.random.default_rng(0).integers(2, size=(400, 4)) + 1.0
    y = X[:, 0] != X[:, 1]
    assert RerankingClassifier().fit(X, y).score(X, y) == 1


def test_folds_agree_on_whether_x_is_dense():
    """The fold's training rows are full, and most others nearly empty."""
    X = np.random.default_rng(0).random((90, 8))
    X[30:, 1:] = 0
    model = RerankingClassifier(cv=[(np.arange(30), np.arange(30, 90))])
    assert model.fit(X, X[:, 0] > 0.5).score(X, X[:, 0] > 0.5) > 0.9


def test_large_data_needs_only_some_folds(small, examples, monkeypatch):
    monkeypatch.setattr(held_out, "ENOUGH_ROWS", 40)
    RerankingClassifier(cv=5).fit(*small)
    assert len(examples[0][0].weight) == 48
    monkeypatch.setattr(held_out, "ENOUGH_ROWS", 15)
    RerankingClassifier().fit(*small)
    assert len(examples[1][0].weight) == 20
