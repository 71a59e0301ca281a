import _thread
import os
import signal
import sys
import threading
import time
import uuid
import weakref

import cloudpickle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn import config_context, get_config
from sklearn.datasets import make_multilabel_classification
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

from sklmulti import OneVsAllClassifier, RobustHingeClassifier
from sklmulti._core import folds
from sklmulti._parallel import shared_data
from sklmulti._parallel.blocks import map_blocks, meanwhile, split_by_cost, thread_map
from sklmulti._parallel.threads import single_threaded_blas
from sklmulti._solvers import interrupt

# Worker processes cannot import this module.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

each_backend = pytest.mark.parametrize("backend", ["sequential", "threading", "loky"])


def blas_threads():
    return {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"}


@given(st.lists(st.integers(1, 1000), min_size=1), st.integers(1, 10))
def test_blocks_partition_the_items_dearest_first(cost, n_blocks):
    cost = np.array(cost)
    blocks = split_by_cost(cost, n_blocks)
    order = np.concatenate(blocks)
    assert len(blocks) <= n_blocks
    assert sorted(order) == list(range(len(cost)))
    assert (np.diff(cost[order]) <= 0).all()
    assert all(cost[block[:-1]].sum() <= cost.sum() / n_blocks for block in blocks)


def test_no_work():
    assert list(map_blocks(divmod, 1, split_by_cost(np.zeros(0)), n_jobs=2)) == []


@pytest.mark.parametrize("backend", ["sequential", "threading"])
def test_results_come_in_order_and_errors_come_back(backend):
    with parallel_config(backend):
        assert list(map_blocks(pow, 2, range(9), n_jobs=2)) == [2**i for i in range(9)]
        with pytest.raises(ZeroDivisionError):
            list(map_blocks(divmod, 1, [2, 0, 1], n_jobs=2))


@pytest.mark.slow
def test_where_blocks_run():
    def places(n_blocks=4, **kwargs):
        def place(*_):
            return os.getpid(), threading.get_ident()

        return set(map_blocks(place, None, range(n_blocks), **kwargs))

    here = os.getpid(), threading.get_ident()
    assert places(n_jobs=None) == places(1, n_jobs=2, prefer="processes") == {here}
    assert here[0] not in dict(places(n_jobs=2, prefer="processes"))
    with parallel_config(n_jobs=2):
        threads = places(n_jobs=None)
    assert here not in threads
    assert set(dict(threads)) == {here[0]}


@pytest.mark.parametrize("inner_n_jobs", [None, 3])
def test_nested_blocks_share_the_threads_of_the_outer_ones(inner_n_jobs):
    both = threading.Barrier(2)

    def inner(*_):
        both.wait(30)  # so the thread that has no outer block must help
        return threading.get_ident()

    def outer(_, n_blocks):
        return list(map_blocks(inner, None, range(n_blocks), n_jobs=inner_n_jobs))

    with parallel_config(n_jobs=2):
        threads, none = map_blocks(outer, None, [6, 0], n_jobs=None)
    assert (len(threads), len(set(threads)), none) == (6, 2, [])


def test_threads_that_all_wait_for_nested_work_finish_it(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    with thread_map(2) as threads:

        def count_leaves(depth):
            return sum(threads(count_leaves, [depth - 1] * 3)) if depth else 1

        assert count_leaves(4) == 3**4


def test_threads_end_with_their_work():
    threads = set(
        map_blocks(lambda *_: threading.current_thread(), None, range(9), n_jobs=2)
    )
    for thread in threads:
        thread.join(30)
    assert not any(thread.is_alive() for thread in threads)


def test_a_call_runs_beside_the_body_or_else_before_it(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    in_body = threading.Event()
    with meanwhile(in_body.is_set, n_jobs=1) as wait:
        in_body.set()
        assert not wait()
    in_body.clear()
    with meanwhile(lambda: in_body.wait(30), n_jobs=2) as wait:
        in_body.set()
        assert wait()
    with pytest.raises(ZeroDivisionError), meanwhile(lambda: 1 / 0, 2) as wait:
        wait()


@pytest.mark.parametrize(("limit", "beside"), [(10**6, True), (10, False)])
def test_only_small_folds_are_fitted_beside_the_final_model(limit, beside, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(folds, "SMALL_MODEL", limit)
    threads = []

    class Recording(RobustHingeClassifier):
        def _fit_model(self, data, context):
            threads.append(threading.get_ident())
            return super()._fit_model(data, context)

    X, Y = make_multilabel_classification(random_state=0)
    proba = Recording(l2=0, n_jobs=2).fit(X, Y).predict_proba(X)
    assert threads.count(threading.get_ident()) == (1 if beside else 4)
    assert_array_equal(proba, RobustHingeClassifier(l2=0).fit(X, Y).predict_proba(X))


@pytest.mark.parametrize("config", [{"prefer": "threads"}, {"require": "sharedmem"}])
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_request_for_threads_is_obeyed(config, n_jobs):
    threads = []  # another process would fill a copy

    class Recording(DummyClassifier):
        def fit(self, X, y):
            threads.append(threading.get_ident())
            return super().fit(X, y)

    X, Y = make_multilabel_classification(n_classes=4, random_state=0)
    with parallel_config(n_jobs=2, **config):
        OneVsAllClassifier(Recording(), n_jobs=n_jobs).fit(X, Y)
    assert len(threads) == 4
    assert threading.get_ident() not in threads


def test_a_request_for_processes_is_obeyed():
    with parallel_config(prefer="processes"):
        pids = set(map_blocks(lambda *_: os.getpid(), None, range(4), n_jobs=2))
    assert os.getpid() not in pids


@each_backend
def test_blocks_see_the_config_and_one_blas_thread(backend):
    def settings(*_):
        # Worker processes cannot import this module's helpers.
        blas = [lib for lib in threadpool_info() if lib["user_api"] == "blas"]
        threads = max((lib["num_threads"] for lib in blas), default=1)
        return get_config()["working_memory"], threads

    with (
        threadpool_limits(2),
        parallel_config(backend),
        config_context(working_memory=7),
    ):
        before = blas_threads()
        assert set(map_blocks(settings, None, range(4), n_jobs=2)) == {(7, 1)}
        assert blas_threads() == before


def test_processes_get_shared_data_once():
    pickled = []

    class Stamp:
        def __reduce__(self):
            pickled.append(self)
            return uuid.uuid4, ()  # a new value each time it is unpickled

    def look(shared, row):
        stamp, large = shared
        time.sleep(0.02)  # long enough for joblib to send many batches
        return os.getpid(), stamp, large[row, 0], large.flags.writeable

    large = np.arange(2.0**18).reshape(32, -1)
    seen = map_blocks(look, (Stamp(), large), range(32), n_jobs=2, prefer="processes")
    pids, stamps, values, copies = zip(*seen, strict=True)
    assert len(pickled) == 1
    assert len(set(stamps)) == len(set(pids))
    assert_array_equal(values, large[:, 0])
    assert not any(copies)  # it is mapped from shared memory


def test_a_worker_lets_go_of_shared_data(monkeypatch):
    monkeypatch.setattr(shared_data, "KEEP_SECONDS", 0.01)
    receive, arguments = shared_data.SharedData("job", np.ones(3)).__reduce__()
    shared = receive(*arguments)
    freed = threading.Event()
    weakref.finalize(shared.get(), freed.set)
    shared.keep_briefly()
    del shared
    # A free-threaded Python frees an object only once its first thread runs again.
    assert any(freed.wait(0.1) for _ in range(300))


@pytest.mark.parametrize("nested", [False, True])
def test_ctrl_c_stops_worker_threads(nested):
    """`interrupt_main` acts as Ctrl-C does on Windows, where it ends no wait."""

    def press_control_c():
        time.sleep(0.2)  # so that the main thread is waiting by then
        _thread.interrupt_main()

    started = threading.Barrier(2, action=press_control_c)
    stopped = threading.Semaphore(0)

    def solve(*_):
        started.wait(30)
        try:
            for _ in range(1000):
                interrupt.checkpoint()
                time.sleep(0.01)
        except InterruptedError:
            stopped.release()
            raise

    def solve_in_blocks(*_):
        return list(map_blocks(solve, None, [0], n_jobs=1))

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(
                map_blocks(
                    solve_in_blocks if nested else solve, None, range(9), n_jobs=2
                )
            )
    finally:
        signal.signal(signal.SIGINT, handler)
    assert stopped.acquire(timeout=30)
    assert stopped.acquire(timeout=30)
    assert list(map_blocks(pow, 2, [1, 2], n_jobs=2)) == [2, 4]


@pytest.mark.parametrize("Estimator", [RobustHingeClassifier, OneVsAllClassifier])
def test_a_parallel_search_around_a_parallel_estimator(Estimator):
    X, Y = make_multilabel_classification(random_state=0)

    def search(n_jobs):
        model, grid = Estimator(n_jobs=n_jobs), {"threshold": [0.3, "auto"]}
        return GridSearchCV(model, grid, cv=2, n_jobs=n_jobs, error_score="raise").fit(
            X, Y
        )

    serial, nested = search(1), search(2)
    assert_array_equal(*(s.cv_results_["mean_test_score"] for s in (serial, nested)))
    assert_array_equal(serial.predict_proba(X), nested.predict_proba(X))


def test_the_bar_counts_items(capsys):
    list(map_blocks(max, [], [[1, 2], [3]], n_jobs=None, verbose=1))
    assert "3/3" in capsys.readouterr().err
    list(map_blocks(max, 0, [1, 2], n_jobs=None, verbose=1, sizes=[4, 5]))
    assert "9/9" in capsys.readouterr().err


def test_the_last_thread_out_lifts_the_blas_limit():
    inside, may_leave = threading.Event(), threading.Event()

    def hold():
        with single_threaded_blas():
            inside.set()
            may_leave.wait(30)

    before, other = blas_threads(), threading.Thread(target=hold)
    with single_threaded_blas():
        other.start()
        inside.wait(30)
    assert blas_threads() <= {1}
    may_leave.set()
    other.join()
    assert blas_threads() == before
