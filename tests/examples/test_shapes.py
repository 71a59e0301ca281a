"""A quick part of the benchmark of shapes, on generated text and tables."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits

# How far each default may be behind its best peer, in points.
ALLOWED = {"Hinge": 1.5, "Tree": 2.5, "Sigmoid": 2.0, "Softmax": 2.0}


@pytest.fixture
def shapes(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "benchmarks")
    return importlib.import_module("shapes")


def intents(shapes, rng):
    """Short texts of ten classes, a third of whose words are typical of the class."""
    y = np.arange(3000) % 10
    ranks = np.minimum(rng.zipf(1.3, (3000, 9)), 400)
    words = np.where(rng.random(ranks.shape) < 0.35, 1000 * (y[:, None] + 1), 0) + ranks
    texts = np.array([" ".join(map("w{}".format, row)) for row in words], object)
    return shapes.transformed(
        shapes.hold_out(texts, y, rng, 0.7), shapes.FEATURES["words"]
    )


def make(shapes, name, rng):
    if name == "digits":
        return shapes.hold_out(*load_digits(return_X_y=True), rng, 0.7)
    if name == "wide":
        y = np.arange(1060) % 4
        X = rng.normal(size=(1060, 1000)) + 0.15 * rng.normal(size=(4, 1000))[y]
        return shapes.Split(X[:60], y[:60], X[60:], y[60:])
    words = intents(shapes, rng)
    if name in shapes.COLUMNS:
        return shapes.beside(words, shapes.COLUMNS[name](rng, (3000, 20)))
    if name == "wrong labels":
        return shapes.with_noise(words, 0.3, rng)
    return shapes.few_rows(words, int(name))


@pytest.mark.parametrize(
    "name",
    [
        "2",
        "20",
        "counts",
        "z-scores",
        "sparse prices",
        "wrong labels",
        "wide",
        "digits",
    ],
)
def test_the_defaults_keep_up_with_scikit_learn(shapes, name):
    data = make(shapes, name, np.random.default_rng(0))
    peers = shapes.peer_scores(data)
    leads = {
        what: shapes.score(clone(model).fit(data.X, data.Y), data) - max(peers[rivals])
        for what, (model, rivals) in shapes.MODELS.items()
    }
    assert {what: lead for what, lead in leads.items() if lead < -ALLOWED[what]} == {}
