"""Tens of thousands of labels: the tree and the flat hinge beside PECOS.

SKLMULTI_PECOS names a Python that has PECOS; see pecos_peer.py.
"""

import json
import os
import pickle
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from harness import figure, percents, table, timed, timed_fit, times
from protocol import load
from scipy import sparse

from sklmulti import LabelTreeClassifier, RobustHingeClassifier, predict_top_k
from sklmulti.metrics import (
    inverse_propensity,
    ndcg_at_k,
    precision_at_k,
    psprecision_at_k,
)

MODELS = {
    "default tree": LabelTreeClassifier(),
    "untuned tree": LabelTreeClassifier(threshold=None),
    "weighted hinge": RobustHingeClassifier(
        l2=1, pos_weight="propensity", threshold=None
    ),
}


class Result(NamedTuple):
    fit: float  # seconds
    predict: float  # seconds
    size: int  # bytes
    top: Any


def run_ours(model, data):
    fit, model = timed_fit(model, data.X, data.Y)
    predict, (top, _) = timed(predict_top_k, model, data.X_test, budget=4.0)
    return Result(fit, predict, len(pickle.dumps(model)), top)


def run_pecos(data):
    if "SKLMULTI_PECOS" not in os.environ:
        raise SystemExit("Set SKLMULTI_PECOS to a Python that has PECOS.")
    script = Path(__file__).with_name("pecos_peer.py")
    with TemporaryDirectory() as folder:
        for name in ("X", "Y", "X_test"):
            matrix = sparse.csr_matrix(getattr(data, name))
            sparse.save_npz(Path(folder, name), matrix, compressed=False)
        printed = subprocess.check_output(
            [os.environ["SKLMULTI_PECOS"], script, folder],
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
        return Result(**json.loads(printed), top=np.load(Path(folder, "top.npy")))


def accuracy(top, data):
    Y, rarity = data.Y_test, inverse_propensity(data.Y)
    return (
        percents(precision_at_k(Y, top, 1)),
        percents(psprecision_at_k(Y, top, inverse_propensity=rarity)),
        percents(ndcg_at_k(Y, top)),
    )


def compare(name):
    data = load(name)
    peer = run_pecos(data)
    yield [
        *[name, "PECOS", figure(peer.fit), figure(peer.predict)],
        *[*accuracy(peer.top, data), f"{peer.size / 1e6:.0f}"],
    ]
    for what, model in MODELS.items():
        ours = run_ours(model, data)
        yield [
            *[name, what],
            f"{figure(ours.fit)}, {times(peer.fit / ours.fit)}",
            f"{figure(ours.predict)}, {times(peer.predict / ours.predict)}",
            *[*accuracy(ours.top, data), f"{ours.size / 1e6:.0f}"],
        ]


def main():
    table(
        "Against PECOS: seconds, speed-up, accuracy and stored size",
        ["Data", "Model", "Fit", "Top 5", "P@1", "PSP@5", "nDCG@5", "MB"],
        [row for name in ("tibsid", "citeulike-53k") for row in compare(name)],
    )


if __name__ == "__main__":
    main()
