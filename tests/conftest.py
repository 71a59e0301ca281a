import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from joblib import Parallel
from scipy import sparse

from sklmulti._parallel import blocks, team

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    if "data_home" in getattr(item, "fixturenames", ()):
        item.add_marker(pytest.mark.slow)


@pytest.fixture
def small_batches(monkeypatch):
    """Make even a hundred rows of a few labels into several batches."""
    monkeypatch.setattr("sklmulti._utils.rows.BATCH_VALUES", 256)


@pytest.fixture
def parallel_jobs(monkeypatch):
    """A list that gains "joblib" or "team" whenever work is handed to either."""
    jobs = []

    def spy_on(function, name):
        def spy(*args, **kwargs):
            jobs.append(name)
            return function(*args, **kwargs)

        return spy

    monkeypatch.setattr(blocks, "Parallel", spy_on(Parallel, "joblib"))
    monkeypatch.setattr(team.Team, "map", spy_on(team.Team.map, "team"))
    return jobs


@pytest.fixture(scope="session")
def data_home():
    """The folder of real data sets; tests that ask for it skip without it."""
    folder = os.environ.get("SKLMULTI_DATA")
    if not folder or not (Path(folder) / "cooking").is_dir():
        pytest.skip("SKLMULTI_DATA does not name a folder with the real data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def load(data_home):
    """A function from a data set's name to (X, Y, X_test, Y_test)."""
    protocol = Path(__file__).parents[1] / "examples" / "benchmarks" / "protocol.py"
    return runpy.run_path(str(protocol))["load"]


@pytest.fixture
def small():
    """Sparse X of 120 rows, and a dense Y of 7 labels, from frequent to rare."""
    rng = np.random.default_rng(0)
    X = rng.random((120, 20)) * (rng.random((120, 20)) < 0.3)
    scores = X @ rng.normal(size=(20, 7)) + 0.3 * rng.normal(size=(120, 7))
    ranks = (-scores).argsort(axis=0).argsort(axis=0)
    return sparse.csr_array(X), (ranks < [50, 35, 25, 18, 12, 8, 5]).astype(np.int64)
