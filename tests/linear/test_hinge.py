import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC

from sklmulti import RobustHingeClassifier, predict_top_k
from sklmulti.datasets import make_long_tail_classification
from sklmulti.metrics import inverse_propensity, precision_at_k, psprecision_at_k


def objective(model, X, y, cost):
    w, b = model.coef_.toarray()[0], model.intercept_[0]
    slack = np.maximum(0, 1 - (2 * y - 1) * (X @ w + b))
    loss = cost @ slack ** (1 if model.loss == "hinge" else 2)
    return loss + model.alpha * np.abs(w).sum() + (model.l2 or 0) * (w @ w) / 2


def optimum(model, X, y, cost):
    """Solve over (w+, w-, b): by linear programming, or by L-BFGS-B with bounds."""
    n, d = X.shape
    A = (2 * y - 1)[:, None] * np.column_stack([X, -X, np.ones(n)])
    bounds = [(0, None)] * (2 * d) + [(None, None) if model.fit_intercept else (0, 0)]
    linear = np.append(np.full(2 * d, float(model.alpha)), 0)
    if model.loss == "hinge":
        constraints = -np.hstack([A, np.eye(n)])
        bounds += [(0, None)] * n
        return optimize.linprog(
            np.append(linear, cost), constraints, -np.ones(n), bounds=bounds
        ).fun

    def value_and_gradient(v):
        w, slack = v[:d] - v[d:-1], np.maximum(0, 1 - A @ v)
        value = cost @ slack**2 + linear @ v + (model.l2 or 0) * (w @ w) / 2
        ridge = (model.l2 or 0) * np.concatenate([w, -w, [0]])
        return value, linear + ridge - 2 * A.T @ (cost * slack)

    options = {"ftol": 1e-15, "gtol": 1e-10, "maxiter": 10**4, "maxcor": 50}
    point = np.zeros(2 * d + 1)
    for _ in range(3):  # one run can stop early at a bound
        point = optimize.minimize(
            value_and_gradient, point, jac=True, bounds=bounds, options=options
        ).x
    return value_and_gradient(point)[0]


def problem(seed, density):
    rng = np.random.default_rng(seed)
    X = (0.5 + rng.normal(size=(90, 30))) * (rng.random((90, 30)) < density)
    scores = X[:, :8].sum(axis=1) + 0.5 * rng.normal(size=90)
    return X, scores > np.quantile(scores, 0.8), rng.uniform(0.2, 3, size=90)


@pytest.mark.parametrize("density", [0.05, 0.3, 1])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "params",
    [
        {"alpha": 1},
        {"alpha": 0.2, "l2": 0.5},
        {"alpha": 0, "l2": 2},
        {"alpha": 1, "loss": "hinge"},
    ],
    ids=str,
)
def test_reaches_the_optimum(params, weighted, fit_intercept, density):
    X, y, weight = problem(0, density)
    weight, pos_weight = (weight, 2.5) if weighted else (np.ones(90), 1)
    model = RobustHingeClassifier(
        **params, pos_weight=pos_weight, fit_intercept=fit_intercept, tol=1e-7
    ).fit(X, y, sample_weight=weight)
    cost = weight * np.where(y, pos_weight, 1)
    assert_allclose(objective(model, X, y, cost), optimum(model, X, y, cost), rtol=2e-7)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@settings(max_examples=80)
@given(
    seed=st.integers(0, 1000),
    density=st.sampled_from([0.05, 0.3, 1]),
    params=st.sampled_from([{}, {"l2": 0.3}, {"loss": "hinge"}]),
    alpha=st.sampled_from([0.1, 1, 5]),
    max_iter=st.sampled_from([1, 2, 100]),
    tol=st.sampled_from([0.5, 1e-2]),
)
def test_gap_bounds_the_error(seed, density, params, alpha, max_iter, tol):
    X, y, weight = problem(seed, density)
    model = RobustHingeClassifier(alpha, **params, tol=tol, max_iter=max_iter)
    reached = objective(model.fit(X, y, sample_weight=weight), X, y, weight)
    assert 1 - optimum(model, X, y, weight) / reached <= model.dual_gap_[0] + 1e-9
    assert max_iter < 100 or model.dual_gap_[0] <= tol


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("alpha", [1e-4, 1e-6])
def test_a_weak_penalty_gives_the_widest_margin(seed, alpha):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 200)) * (rng.random((60, 200)) < 0.1)
    y = rng.random(60) < 0.3
    A = (2 * y - 1)[:, None] * np.column_stack([X, -X, np.ones(60)])
    bounds = [(0, None)] * 400 + [(None, None)]
    widest = optimize.linprog([1] * 400 + [0], -A, -np.ones(60), bounds=bounds)
    model = RobustHingeClassifier(alpha).fit(X, y)
    reached, (gap,) = objective(model, X, y, np.ones(60)), model.dual_gap_
    assert gap <= model.tol
    assert (1 - gap) * reached <= alpha * widest.fun <= 1.001 * reached
    assert model.coef_.nnz <= 1.2 * np.count_nonzero(widest.x)


def test_matches_linear_svc():
    X, y, _ = problem(1, 0.3)
    ours = RobustHingeClassifier(2, fit_intercept=False, tol=1e-10).fit(X, y)
    peer = LinearSVC(penalty="l1", C=0.5, fit_intercept=False, tol=1e-9, random_state=0)
    assert_allclose(ours.coef_.toarray(), peer.fit(X, y).coef_, atol=1e-5)


def test_l1_is_the_price_of_the_worst_perturbation():
    X, y, _ = problem(2, 0.3)
    model = RobustHingeClassifier(2.0, loss="hinge").fit(X, y)
    w, sign = model.coef_.toarray()[0], 2 * y - 1

    def loss(shift):
        return np.maximum(0, 1 - sign * model.decision_function(X - shift)).sum()

    price = model.alpha * np.abs(w).sum()
    assert price > 1
    row = np.argmin(sign * model.decision_function(X))
    worst = np.zeros_like(X)
    worst[row] = model.alpha * sign[row] * np.sign(w)
    assert_allclose(loss(worst) - loss(0), price)

    rng = np.random.default_rng(0)
    for _ in range(300):
        budgets = model.alpha * rng.dirichlet(np.full(90, 0.05))
        aligned = sign[:, None] * np.sign(w) * rng.choice([1, 1, 1, -1], size=X.shape)
        assert loss(budgets[:, None] * aligned) - loss(0) <= price + 1e-9


@pytest.mark.parametrize("scheme", ["balanced", "propensity", "unbiased"])
def test_named_positive_weights(small, scheme):
    X, Y = small
    counts = Y.sum(axis=0)
    inverse = 1 + (np.log(120) - 1) * 2.5**0.55 * (counts + 1.5) ** -0.55
    factors = {
        "balanced": (120 - counts) / counts,
        "propensity": inverse,
        "unbiased": 2 * inverse - 1,
    }[scheme]
    model = RobustHingeClassifier(1, pos_weight=scheme, tol=1e-9).fit(X, Y)
    for j, factor in enumerate(factors):
        weight = np.where(Y[:, j], factor, 1)
        alone = RobustHingeClassifier(1, tol=1e-9).fit(X, Y[:, j], sample_weight=weight)
        assert_allclose(model.coef_[[j]].toarray(), alone.coef_.toarray(), atol=1e-6)


def test_scores_follow_the_attributes(small):
    X, Y = small
    model = RobustHingeClassifier(1, threshold=None).fit(X, Y)
    assert model.coef_.format == "csr"
    assert 0 < model.coef_.nnz < 7 * 20

    def check():
        scores = X.toarray() @ model.coef_.toarray().T + model.intercept_
        assert_allclose(model.decision_function(X), scores, atol=1e-12)
        assert_array_equal(model.predict(X), scores > 0)
        inside = (scores > -1) & (scores < 0.5)
        assert_allclose(
            model.predict_proba(X)[inside], scores[inside] / 2 + 0.5, atol=0.03
        )
        best = np.argsort(-scores, axis=1, kind="stable")
        assert_array_equal(predict_top_k(model, X, 7)[0], best)

    check()
    model.coef_ = 2 * model.coef_
    check()
    for array in model.coef_.data, model.coef_.indices, model.intercept_:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    coef, intercept = model.coef_.copy(), model.intercept_ + np.arange(Y.shape[1])
    coef.data[::2] = 0
    model.coef_, model.intercept_ = coef, intercept
    coef.data[:], intercept[:] = 5, 5  # the model has copies, and these stay writable
    assert model.coef_.max() != 5 != model.intercept_.max()
    check()
    assert_array_equal(
        model.decision_function(sparse.csr_array((1, 20)))[0], model.intercept_
    )


def test_probability_rises_strictly_with_the_score():
    model = RobustHingeClassifier().fit(
        [[-2], [-1], [1], [2]], [[0, 1], [0, 1], [1, 0], [1, 0]]
    )
    proba = model.predict_proba(np.linspace(-1000, 1000, 20001)[:, None])[:, 0]
    assert (np.diff(proba) > 0).all()


def test_warm_start(small):
    X, Y = small
    X = sparse.csr_array(X.toarray() * (np.arange(20) != 2))  # with an empty column
    cold = RobustHingeClassifier(0.2, tol=1e-8).fit(X, Y)
    warm = RobustHingeClassifier(0.25, tol=1e-8, warm_start=True)
    warm.fit(X, Y * (np.arange(7) > 0))  # the first label starts out empty
    warm.set_params(alpha=0.2).fit(X, Y)
    assert_allclose(warm.decision_function(X), cold.decision_function(X), atol=1e-5)
    assert warm.n_iter_.sum() < cold.n_iter_.sum()
    assert (warm.fit(X, Y).n_iter_ == 1).all()
    with pytest.raises(ValueError, match=r"warm_start .* 20, .*; got 9 features"):
        warm.fit(X[:, :9], Y)


def test_warm_start_matches_labels_by_name(small):
    X, Y = small
    Y = sparse.csr_array(Y).toarray()
    old = [{"bcdefgh"[j] for j in np.flatnonzero(row)} for row in Y]
    new = [(tags - {"c"}) | ({"a"} if "c" in tags else set()) for tags in old]
    cold = RobustHingeClassifier(0.2, threshold=None, tol=1e-8).fit(X, new)
    warm = RobustHingeClassifier(0.2, threshold=None, tol=1e-8, warm_start=True)
    warm.fit(X, old).fit(X, new)
    assert_allclose(warm.decision_function(X), cold.decision_function(X), atol=1e-5)
    assert warm.n_iter_.tolist() == [cold.n_iter_[0], *[1] * 6]
    assert cold.n_iter_.min() > 1


def test_one_alpha_per_label(small):
    X, Y = small
    alphas = np.linspace(0.2, 3, 7)
    model = RobustHingeClassifier(alphas, threshold=None).fit(X, Y)
    assert_array_equal(model.alpha_, alphas)
    for j in 0, 6:
        alone = RobustHingeClassifier(alphas[j], threshold=None).fit(X, Y[:, j])
        assert_allclose(model.coef_[[j]].toarray(), alone.coef_.toarray())


def test_auto_is_the_number_that_it_reports(small):
    auto = RobustHingeClassifier(l2=0).fit(*small)
    assert (np.diff(auto.alpha_) < 0).all()  # the labels get rarer
    assert (RobustHingeClassifier(auto.alpha_).fit(*small).coef_ != auto.coef_).nnz == 0


def test_an_empty_model_warns_once(small):
    with pytest.warns(UserWarning, match="no non-zero weight.*alpha=1000") as caught:
        RobustHingeClassifier(1000).fit(*small)
    assert len(caught) == 1


def test_one_warning_counts_the_labels(small):
    model = RobustHingeClassifier(0.01, max_iter=1, tol=1e-9, threshold="auto")
    with pytest.warns(ConvergenceWarning, match="7 of 7 labels") as caught:
        model.fit(*small)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"alpha": 0}, "alpha must be > 0 when l2 is 0"),
        ({"alpha": np.nan}, "alpha must be .* a finite number >= 0.*; got nan"),
        ({"pos_weight": [1, 2]}, "pos_weight must hold one value per label, 7"),
        ({"pos_weight": -1}, "pos_weight must be .*; got -1"),
    ],
)
def test_bad_parameters(small, params, message):
    with pytest.raises(ValueError, match=message):
        RobustHingeClassifier(**params).fit(*small)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:.* has no non-zero weight")
@settings(max_examples=150)
@given(
    X=arrays(float, (6, 3), elements=st.just(0) | st.floats(-1e50, 1e50)),
    Y=arrays(bool, (6, 2)),
    weight=arrays(float, 6, elements=st.floats(1e-30, 1e30)),
    loss=st.sampled_from(["hinge", "squared_hinge"]),
    alpha=st.floats(1e-30, 1e30),
)
def test_wild_numbers_give_finite_models(X, Y, weight, loss, alpha):
    model = RobustHingeClassifier(alpha, loss=loss, max_iter=5)
    model.fit(X, Y, sample_weight=weight)
    assert np.isfinite(model.decision_function(X)).all()
    assert ((model.dual_gap_ >= 0) & (model.dual_gap_ <= 1)).all()


def test_no_step_holds_all_scores():
    X, Y = make_long_tail_classification(6000, 3000, 8000, random_state=0)
    tracemalloc.start()
    model = RobustHingeClassifier(3, threshold="auto", cv=2, min_labels=1).fit(X, Y)
    model.predict(X)
    predict_top_k(model, X, tail_boost=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6000 * 8000 * 8 / 3


LONG_FIT = """
import threading, time, numpy as np, sklmulti
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(1500, 1200)), rng.random((1500, 400)) < 0.5
model = sklmulti.RobustHingeClassifier(1e-4, loss="hinge", tol=1e-14, n_jobs={})
threading.Timer(1, print, ["fitting"], dict(flush=True)).start()
try:
    model.fit(X, Y)
except KeyboardInterrupt:
    busy = 1
    while busy > 0.02:  # until the workers, too, have stopped
        before = time.process_time()
        time.sleep(0.2)
        busy = time.process_time() - before
    print("stopped", hasattr(model, "classes_"))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_of_hours(n_jobs):
    def default_sigint():  # a shell's background jobs start with it ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-c", LONG_FIT.format(n_jobs)]
    child = subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=default_sigint
    )
    try:
        assert child.stdout.readline() == "fitting\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30)[0] == "stopped False\n"
    finally:
        child.kill()


@pytest.mark.parametrize(
    ("name", "peer_objective", "brier"),
    [("bibtex", 28131.7, 1.673), ("cooking", 61770.8, 1.590)],
)
def test_the_papers_objective_on_real_data(load, name, peer_objective, brier):
    X, Y, X_test, Y_test = load(name)
    model = RobustHingeClassifier(1, threshold=None, n_jobs=2).fit(X, Y)
    slack = np.maximum(0, 1 - (2.0 * Y.toarray() - 1) * model.decision_function(X))
    assert (slack**2).sum() + abs(model.coef_).sum() < 1.0005 * peer_objective
    proba = model.predict_proba(X_test)
    assert 0.8 < proba.sum() / Y_test.sum() < 1.25
    assert ((proba - Y_test.toarray()) ** 2).sum(axis=1).mean() <= brier
    assert (RobustHingeClassifier(1).fit(X, Y).coef_ != model.coef_).nnz == 0
    assert (RobustHingeClassifier(loss="hinge").fit(X, Y).dual_gap_ <= 0.01).all()


RARE = {"alpha": 1, "l2": 1, "pos_weight": "propensity"}


@pytest.mark.parametrize(
    ("name", "params", "floors"),
    [
        ("bibtex", {}, [65, 0, 49, 40]),
        ("cooking", {}, [72.5, 0, 56, 38]),
        ("bibtex", RARE, [65.5, 52, 47.1, 40.1]),
        ("cooking", RARE, [72, 55.5, 54.1, 38.5]),
    ],
)
def test_accuracy_on_real_data(load, name, params, floors):
    """Dropping 1% of the training rows moves these figures by up to half a point."""
    X, Y, X_test, Y_test = load(name)
    model = RobustHingeClassifier(**params)
    top, _ = predict_top_k(model.fit(X, Y), X_test, 1)
    predicted = model.predict(X_test)
    assert sparse.issparse(predicted)
    reached = [
        precision_at_k(Y_test, top),
        psprecision_at_k(Y_test, top, inverse_propensity=inverse_propensity(Y)),
        f1_score(Y_test, predicted, average="micro"),
        f1_score(Y_test, predicted, average="macro", zero_division=0),
    ]
    assert (100 * np.array(reached) >= floors).all(), reached
