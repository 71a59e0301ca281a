"""Models that earlier releases stored must open whole, and predict what they did.

Running this file stores the present format in `stored/`. Do that once per format, with
the oldest dependencies allowed, so that every supported version can read the file.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sklmulti
from sklmulti._base import FORMAT_VERSION
from sklmulti.metrics import f1_scorer, top_k_scorer
from sklmulti.model_selection import MultilabelStratifiedKFold

FOLDER = Path(__file__).with_name("stored")


def fit_all():
    """Return rows, and fitted models with their targets and outputs."""
    rng = np.random.default_rng(0)
    X = rng.random((40, 6)) * (rng.random((40, 6)) < 0.6)
    tags = [{"abcde"[j] for j in np.flatnonzero(row[:5] > 0.5)} for row in X]
    classes = X[:, :3].argmax(axis=1)
    cv = MultilabelStratifiedKFold(2)
    tasks = [
        (sklmulti.RobustHingeClassifier(threshold="auto", cv=cv), tags),
        (sklmulti.RobustHingeClassifierCV(3, scoring=f1_scorer("micro")), tags),
        (sklmulti.RobustHingeClassifierCV(3, scoring=top_k_scorer(k=1)), classes),
        (sklmulti.LabelTreeClassifier(0.1, leaf_size=2, min_labels=1), tags),
        (sklmulti.SigmoidClassifier(), tags),
        (sklmulti.SoftmaxClassifier(), classes),
        (sklmulti.OneVsAllClassifier(), tags),
        (sklmulti.OneVsOneClassifier(), classes),
        (sklmulti.LabelPowersetClassifier(), tags),
    ]
    return X, [
        (model.fit(X, y), y, list(model.predict(X)), model.predict_proba(X))
        for model, y in tasks
    ]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_models_open_whole(version):
    X, records = pickle.loads((FOLDER / f"format_{version}.pkl").read_bytes())
    today = {type(model): set(vars(model)) for model, *_ in fit_all()[1]}
    for model, _, labels, proba in records:
        assert list(model.predict(X)) == labels
        assert_allclose(model.predict_proba(X), proba, rtol=1e-9)
        assert set(vars(model)) == today[type(model)]


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklmulti._base, "FORMAT_VERSION", FORMAT_VERSION + 1)
        stored = pickle.dumps(sklmulti.SigmoidClassifier())
    with pytest.raises(ValueError, match="Upgrade sklmulti"):
        pickle.loads(stored)


if __name__ == "__main__":
    with (FOLDER / f"format_{FORMAT_VERSION}.pkl").open("xb") as file:
        pickle.dump(fit_all(), file, protocol=4)
