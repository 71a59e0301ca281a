import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from sklmulti.datasets import make_long_tail_classification
from sklmulti.model_selection import FScore, tune_thresholds

GOALS = ("auto", "f1_micro", "f1_macro", "f1_samples")
goals = pytest.mark.parametrize("goal", GOALS)
seeds = st.integers(0, 2**16)


def draw(n_samples, n_labels, seed=0):
    """Return long-tailed labels, and the probabilities that they were drawn from."""
    rng = np.random.default_rng(seed)
    prior = logit(0.3 / np.arange(1, n_labels + 1))
    proba = expit(prior + 1.5 * rng.normal(size=(n_samples, n_labels)))
    return rng.random(proba.shape) < proba, proba


def f1(Y, predicted, average):
    return f1_score(Y, predicted, average=average, zero_division=0)


def best_cut(y, proba):
    precision, recall, cuts = precision_recall_curve(y, proba)
    scores = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return np.nextafter(cuts[scores.argmax()], 0)


def test_each_goal_wins_its_own_measure_on_new_rows():
    tuning, (Y, proba) = draw(4000, 40), draw(8000, 40, seed=1)
    predicted = {goal: proba > tune_thresholds(*tuning, goal) for goal in GOALS}
    micro, macro, samples = (
        {goal: f1(Y, predicted[goal], average) for goal in GOALS}
        for average in ("micro", "macro", "samples")
    )
    assert max(GOALS, key=micro.get) == "f1_micro"
    assert max(GOALS, key=macro.get) == "f1_macro"
    assert max(GOALS, key=samples.get) == "f1_samples"
    assert max(GOALS, key=lambda goal: micro[goal] + macro[goal]) == "auto"


def test_rare_labels_do_better_than_at_their_own_optimum():
    (Y, proba), (Y_new, new) = draw(400, 80), draw(5000, 80, seed=1)
    own = [
        best_cut(y, p) if y.any() else 1.0 for y, p in zip(Y.T, proba.T, strict=True)
    ]
    tuned = tune_thresholds(Y, proba, "f1_macro")
    for average in "micro", "macro":
        assert f1(Y_new, new > tuned, average) > f1(Y_new, new > own, average) + 0.01


@goals
def test_calibrated_binary_threshold_is_half_the_best_f1(goal):
    Y, proba = draw(50_000, 1)
    y, proba = np.where(Y[:, 0], "spam", "ham"), proba[:, 0]
    [cut] = tune_thresholds(y, proba, goal)
    assert cut == pytest.approx(f1(Y[:, 0], proba > cut, "binary") / 2, abs=0.03)
    assert tune_thresholds(y, np.column_stack([1 - proba, proba]), goal) == [cut]


def test_many_positives_leave_the_micro_threshold_unbiased():
    """Each probability is right on exactly its share of the weight."""
    log_odds = np.arange(-160, 60) / 20
    proba, rows = expit(log_odds), 1e4 * np.exp(-0.5 * ((log_odds + 4) / 1.5) ** 2)
    y, weight = np.repeat([1, 0], len(rows)), (rows * [proba, 1 - proba]).ravel()
    proba = np.tile(proba, 2)
    [cut] = tune_thresholds(y, proba, "f1_micro", sample_weight=weight)
    half = f1_score(y, proba > cut, sample_weight=weight) / 2
    assert logit(cut) == pytest.approx(logit(half), abs=0.025)  # half a bin


def test_no_threshold_is_below_the_rows_that_were_counted(monkeypatch):
    """A label keeps ten rows for each positive, however much recall matters."""
    monkeypatch.setattr("sklmulti.model_selection._counts.SHARED_DEPTH", 0)
    Y, proba = draw(4000, 30)
    predicted = proba > tune_thresholds(Y, proba, FScore(30, "macro"))
    assert (predicted.sum(axis=0) < 11 * Y.sum(axis=0)).all()


def test_weights_that_sum_to_one_equal_none():
    Y, proba = draw(512, 8)
    weighted = tune_thresholds(Y, proba, sample_weight=np.full(512, 1 / 512))
    assert_array_equal(weighted, tune_thresholds(Y, proba))


@pytest.mark.parametrize(("scale", "shift"), [(0.1, 0), (2, 0), (1, 3), (1, -2)])
def test_probabilities_need_no_calibration(scale, shift):
    Y, proba = draw(20_000, 2)
    proba[:, 0] = expit(scale * logit(proba[:, 0]) + shift)
    y, proba = Y[:, 0], proba[:, 0]
    tuned, best = tune_thresholds(y, proba), best_cut(y, proba)
    assert f1(y, proba > tuned, "binary") > f1(y, proba > best, "binary") - 0.01


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (0.001, -1), (1e4, 0), (0.1, 50)])
def test_margins_on_any_scale_match_an_exhaustive_search(scale, shift):
    Y, proba = draw(10_000, 3)
    margins = scale * logit(proba) + shift
    margins[:3000, 2] = -1e30  # as from a fold whose model lacks the label
    best = [best_cut(y, column) for y, column in zip(Y.T, margins.T, strict=True)]
    tuned = tune_thresholds(Y, margins, "f1_macro")
    assert f1(Y, margins > tuned, "macro") > f1(Y, margins > best, "macro") - 0.01


def test_crowded_margins_of_an_svm_do_better_than_their_sigmoid():
    X, Y = make_long_tail_classification(1200, 300, 12, random_state=0)
    model, Y = OneVsRestClassifier(LinearSVC(C=0.003)), Y.toarray()
    margins = model.fit(X[:400], Y[:400]).decision_function(X)
    tuning, new = slice(400, 800), slice(800, None)
    direct, squashed = (
        f1(Y[new], scores[new] > tune_thresholds(Y[tuning], scores[tuning]), "macro")
        for scores in (margins, expit(margins))
    )
    assert direct > squashed


@given(seed=seeds)
def test_only_the_margins_that_count_set_the_scale(seed):
    Y, proba = draw(60, 4, seed)
    rng, margins = np.random.default_rng(seed), logit(proba)
    weight, known = rng.integers(1, 4, size=60), rng.random(Y.shape) < 0.8
    Y[0], known[0] = True, True
    partial = np.where(known, Y, np.nan)
    expected = tune_thresholds(*(A.repeat(weight, axis=0) for A in (partial, margins)))
    # Unknown entries and a label with no positive get margins far from the others.
    margins = np.column_stack([np.where(known, margins, 1e6), np.full(60, 1e6)])
    partial, given = np.column_stack([partial, np.zeros(60)]), margins.copy()
    cuts = tune_thresholds(partial, given, sample_weight=weight)
    assert_allclose(cuts[:4], expected)
    assert cuts[4] >= 1e6
    assert_array_equal(given, margins)


@goals
@pytest.mark.parametrize(
    ("low", "high"), [(0, 1), (0.02, 0.05), (0.9, 0.99), (-1.01, -1), (-800, 900)]
)
def test_separable_labels_are_separated(goal, low, high):
    Y, _ = draw(300, 5)
    proba = np.where(Y, high, low)
    assert_array_equal(proba > tune_thresholds(Y, proba, goal), Y)


@goals
@given(seed=seeds)
def test_weights_equal_repeated_rows(goal, seed):
    Y, proba = draw(40, 8, seed)
    weight = np.random.default_rng(seed).integers(4, size=40)
    assert_array_equal(
        tune_thresholds(Y, proba, goal, sample_weight=weight),
        tune_thresholds(Y.repeat(weight, axis=0), proba.repeat(weight, axis=0), goal),
    )


@goals
@given(seed=seeds)
def test_permuting_labels_permutes_thresholds(goal, seed):
    Y, proba = draw(40, 8, seed)
    proba, order = proba.round(1), np.random.default_rng(seed).permutation(8)
    assert_array_equal(
        tune_thresholds(Y[:, order], proba[:, order], goal),
        tune_thresholds(Y, proba, goal)[order],
    )


@goals
def test_label_with_no_positive_is_not_predicted_and_moves_no_other(goal):
    Y, proba = draw(200, 6)
    Y[:, 0] = False
    cuts = tune_thresholds(Y, proba, goal)
    assert not (proba[:, 0] > cuts[0]).any()
    assert_array_equal(cuts[1:], tune_thresholds(Y[:, 1:], proba[:, 1:], goal))


@goals
def test_no_evidence(goal):
    zeros = np.zeros((3, 3))
    assert_allclose(tune_thresholds(zeros, zeros, goal), 0.5)
    assert_allclose(tune_thresholds(np.eye(3), zeros, goal), 0.5, atol=0.01)
    for Y in zeros, np.eye(3):
        assert np.isfinite(tune_thresholds(Y, zeros - 1, goal)).all()


@goals
@pytest.mark.parametrize("shared_depth", [0, 2**17])
def test_batches_add_up(goal, shared_depth, monkeypatch):
    monkeypatch.setattr("sklmulti.model_selection._counts.SHARED_DEPTH", shared_depth)
    Y, proba = draw(1000, 30)
    whole = tune_thresholds(Y, proba, goal)
    monkeypatch.setattr("sklmulti._utils.rows.BATCH_VALUES", 2000)
    assert_array_equal(tune_thresholds(Y, proba, goal), whole)


def test_forms_of_input_agree_and_stay_unchanged():
    Y, proba = draw(200, 4)
    expected, names = tune_thresholds(Y, proba), np.array(list("dcba"))
    for container in sparse.csr_matrix, sparse.csr_array, sparse.coo_array:
        given = container(proba)
        assert_array_equal(tune_thresholds(container(Y), given), expected)
        assert_array_equal(given.toarray(), proba)
    tags = [{*names[row]} for row in Y]
    assert_array_equal(tune_thresholds(tags, proba[:, ::-1]), expected[::-1])
    tags[0].add("unknown to the model")
    assert_array_equal(tune_thresholds(tags, proba, labels=names), expected)


def test_takes_the_probabilities_of_a_forest():
    Y, X = draw(100, 3)
    proba = RandomForestClassifier(5, random_state=0).fit(X, Y).predict_proba(X)
    stacked = np.column_stack([p[:, 1] for p in proba])
    assert_array_equal(tune_thresholds(Y, proba), tune_thresholds(Y, stacked))


def test_memory_follows_the_stored_entries():
    Y = sparse.identity(50_000, format="csr")
    tracemalloc.start()
    cuts = tune_thresholds(Y, 0.3 * Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (cuts < 0.3).all()
    assert peak < 30 * 2**20  # one dense table of labels by bins takes 96 MiB


@pytest.mark.parametrize(
    ("Y", "proba", "options", "message"),
    [
        (np.eye(2), np.eye(2), {"goal": "f1"}, "goal must be one of .* got 'f1'"),
        (np.eye(2), -sparse.identity(2), {}, "from 0 to 1; got -1"),
        (np.eye(2), 2 * sparse.identity(2), {}, "from 0 to 1; got 2"),
        (np.eye(2), np.full((2, 2), np.nan), {}, "proba contains NaN"),
        (np.eye(2), np.eye(3), {}, r"shape \(2, 2\).* got \(3, 3\)"),
        ([{"a"}, {"b"}], np.eye(2, 3), {}, "labels="),
        ([0, 1, 2], np.eye(3), {}, "two classes; got 3"),
        (np.eye(2), np.eye(2), {"sample_weight": [1, -1]}, "must not be negative"),
    ],
)
def test_bad_input(Y, proba, options, message):
    with pytest.raises(ValueError, match=message):
        tune_thresholds(Y, proba, **options)
