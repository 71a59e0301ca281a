import os
import runpy
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
settings.load_profile("seeded")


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
