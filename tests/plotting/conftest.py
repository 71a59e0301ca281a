import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import sparse

from sklmulti.datasets import make_long_tail_classification


@pytest.fixture(autouse=True)
def _headless():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def data():
    """Training and test rows, with dense labels."""
    X, Y = make_long_tail_classification(600, 200, 12, random_state=0)
    Y = Y.toarray()
    return X[:400], Y[:400], X[400:], Y[400:]


@pytest.fixture(params=["sparse", "frame", "tags"])
def convert(request):
    """A function from a dense indicator to another kind of target."""
    names = [f"tag{j:02}" for j in range(12)]
    return {
        "sparse": sparse.csr_array,
        "frame": lambda Y: pd.DataFrame(Y, columns=names),
        "tags": lambda Y: [{names[j] for j in np.flatnonzero(row)} for row in Y],
    }[request.param]
