"""Every estimator in other processes: joblib's own, and a Dask cluster on loopback."""

import functools
import inspect
import itertools
import os
import pickle
import runpy
import sys
import time
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.utils import get_tags

import sklmulti
from sklmulti._parallel import blocks, shared_data
from sklmulti._parallel import dask as on_dask
from sklmulti._parallel.blocks import map_blocks
from sklmulti.datasets import make_long_tail_classification

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.slow

# Worker processes cannot import this module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

X, Y = make_long_tail_classification(600, 300, 40, random_state=0)
CLASSES = np.asarray(Y.argmax(axis=1)).ravel() % 6
NAMES = [name for name in sklmulti.__all__ if hasattr(getattr(sklmulti, name), "fit")]


def make_case(name, **params):
    """Return a seeded estimator, and a target that it fits quickly."""
    model = getattr(sklmulti, name)()
    params |= {
        "random_state": 0,
        "leaf_size": 10,
        "estimator": RidgeClassifier(solver="lsqr"),
    }
    model.set_params(**{k: v for k, v in params.items() if k in model.get_params()})
    if not get_tags(model).classifier_tags.multi_label:
        return model, CLASSES
    return model, Y[:, :3] if "Powerset" in name else Y


def assert_same_as_local(model, y, rows=X):
    with parallel_config(backend="sequential"):
        local = clone(model).fit(rows, y)
        assert_array_equal(model.predict_proba(X), local.predict_proba(X))
        assert_array_equal(
            getattr(model, "thresholds_", None), getattr(local, "thresholds_", None)
        )


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def cluster():
    # Dask then prunes copies of data far more often than it does by default.
    pruning = {"distributed.scheduler.active-memory-manager.interval": "20ms"}
    # A local cluster drops a worker for good if it is down this long after a death.
    patience = {"distributed.deploy.lost-worker-timeout": "1h"}
    with (
        dask.config.set(pruning | patience),
        distributed.Client(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=120)
    with parallel_config(backend="dask"):
        yield cluster


@pytest.fixture
def received(client):
    """A function giving the bytes that each worker has read from its sockets."""

    def start(dask_worker):
        tcp, dask_worker.received = distributed.comm.tcp, 0
        decode = tcp.from_frames

        @functools.wraps(decode)
        def counting(frames, *args, **kwargs):
            dask_worker.received += sum(memoryview(frame).nbytes for frame in frames)
            return decode(frames, *args, **kwargs)

        tcp.from_frames = counting

    def stop():
        tcp = distributed.comm.tcp
        tcp.from_frames = tcp.from_frames.__wrapped__

    client.run(start)
    yield lambda: np.array(
        [*client.run(lambda dask_worker: dask_worker.received).values()]
    )
    client.run(stop)


@pytest.mark.parametrize("name", NAMES)
def test_loky_gives_the_local_model(name, monkeypatch, parallel_jobs):
    # As with large data, workers get read-only arrays.
    monkeypatch.setattr(shared_data, "LARGE", 4000)
    model, y = make_case(name, threshold="auto", cv=2)
    monkeypatch.setattr(type(model), "_batch_rows", lambda self: 200)
    with parallel_config(backend="loky", n_jobs=2, max_nbytes=4000):
        model.fit(X, y)
    assert "joblib" in parallel_jobs
    assert_same_as_local(model, y)


@pytest.mark.parametrize("name", NAMES)
def test_dask_gives_the_local_model(name, client, monkeypatch):
    model, y = make_case(name, threshold="auto", cv=2)
    monkeypatch.setattr(type(model), "_batch_rows", lambda self: 300)
    with distributed.get_task_stream(client) as tasks:
        proba = model.fit(X, y).predict_proba(X)
    assert tasks.data
    assert_same_as_local(model, y)
    with parallel_config(backend="sequential"):
        assert_array_equal(proba, model.predict_proba(X))


def test_shared_data_crosses_to_each_worker_once(received):
    def look(shared, row):
        time.sleep(0.2 if row % 9 == 0 else 0.02)  # so that workers fall idle
        return os.getpid(), shared[row, 0]

    large = np.random.default_rng(0).random((40, 40_000))
    pids, values = zip(*map_blocks(look, large, range(40), n_jobs=None), strict=True)
    assert_array_equal(values, large[:, 0])
    assert len(set(pids) - {os.getpid()}) == 2
    assert received() / large.nbytes == pytest.approx([1, 1], abs=0.05)


# The softmax is fitted locally, and the reranker is made of several fits.
@pytest.mark.parametrize(
    "name", [n for n in NAMES if not n.startswith(("Softmax", "Rerank"))]
)
def test_x_crosses_to_each_worker_once(name, received):
    split = [np.arange(600)] * 2
    model, y = make_case(name, cv=[split], alphas=[30.0])
    if "Powerset" in name:  # only its folds are fitted side by side
        model.set_params(threshold="auto", cv=[split, split])
    rows = sparse.vstack([X * (1 + i / 100) for i in range(10)])  # equal rows merge
    y = y[np.tile(np.arange(600), 10)]
    model.fit(rows, y)
    # A solver may keep X by rows and by columns, and Y goes with it.
    assert 1 <= received().max() / len(pickle.dumps(rows)) < 3


def test_the_cluster_lets_go_of_shared_data(client):
    list(map_blocks(pow, 2, range(4), n_jobs=None))
    wait_until(lambda: not any(client.has_what().values()))


def test_a_search_on_the_cluster(client):
    model, y = make_case("RobustHingeClassifier")
    search = GridSearchCV(model, {"alpha": [1, 2]}, cv=2, error_score="raise").fit(X, y)
    assert_same_as_local(search.best_estimator_, y)


@pytest.mark.parametrize(
    ("name", "victims", "at_block"),
    [
        ("RobustHingeClassifier", {"first"}, 0),
        ("OneVsOneClassifier", {"first", "other"}, 1),  # no copy of X is left
    ],
)
def test_workers_die_in_mid_fit(name, victims, at_block, client, tmp_path):
    """The first worker is the one that the scheduler gave X to."""

    def arm():
        first = tmp_path / "pid"
        hold, run, started = on_dask._identity, blocks._run, itertools.count()

        def holding(shared):
            if not first.exists():
                first.write_text(str(os.getpid()))
            return hold(shared)

        def running(*args):
            role = "first" if first.read_text() == str(os.getpid()) else "other"
            if next(started) == at_block:
                if role in victims:
                    (tmp_path / role).touch()
                    os._exit(1)
                wait_until(lambda: all((tmp_path / v).exists() for v in victims))
            return run(*args)

        on_dask._identity = functools.wraps(hold)(holding)
        blocks._run = functools.wraps(run)(running)

    def disarm():
        blocks._run = inspect.unwrap(blocks._run)
        on_dask._identity = inspect.unwrap(on_dask._identity)

    model, y = make_case(name)
    client.run(arm)
    model.fit(X, y)
    client.run(disarm)
    assert {path.name for path in tmp_path.iterdir()} == {"pid", *victims}
    assert_same_as_local(model, y)


def test_an_error_in_a_block_comes_back(client):
    with pytest.raises(ZeroDivisionError):
        list(map_blocks(divmod, 1, [2, 1, 0, 3, 4, 5, 6], n_jobs=None))
    wait_until(lambda: not any(client.has_what().values()))


def test_a_block_that_kills_every_worker_is_an_error(client):
    def deadly(_, block):
        return os._exit(1) if block == 1 else block

    with pytest.raises(distributed.KilledWorker):
        list(map_blocks(deadly, None, range(3), n_jobs=None))


def test_the_example_joins_a_scheduler(cluster, monkeypatch, capsys):
    example = Path(__file__).parents[2] / "examples" / "dask_cluster.py"
    monkeypatch.setattr(sys, "argv", [str(example), cluster.scheduler.address])
    runpy.run_path(str(example))["main"]()
    assert capsys.readouterr().out.endswith("Largest difference in a weight: 0.0\n")
