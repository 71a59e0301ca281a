"""Time PECOS's XR-Linear, at its defaults and on one thread, on matrices in a folder.

It needs NumPy below 2, so `extreme.py` runs this with the Python in SKLMULTI_PECOS:

    python3 -m venv pecos && pecos/bin/pip install "numpy<2" "scipy<1.14" scikit-learn
    pecos/bin/pip install --no-deps libpecos==1.2.8
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from pecos.xmc import Indexer, LabelEmbeddingFactory
from pecos.xmc.xlinear.model import XLinearModel
from scipy import sparse


def main(folder):
    X, Y, X_test = (
        sparse.csr_matrix(sparse.load_npz(folder / f"{name}.npz"), dtype=np.float32)
        for name in ("X", "Y", "X_test")
    )
    for matrix in X, Y, X_test:
        matrix.sort_indices()

    start = time.perf_counter()
    labels = LabelEmbeddingFactory.create(Y, X, method="pifa", threads=1)
    model = XLinearModel.train(X, Y, C=Indexer.gen(labels, threads=1), threads=1)
    fit = time.perf_counter() - start

    model.save(str(folder / "model"))
    size = sum(p.stat().st_size for p in (folder / "model").rglob("*") if p.is_file())
    model = XLinearModel.load(str(folder / "model"), is_predict_only=True)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        scores = model.predict(X_test, beam_size=10, only_topk=5, threads=1)
        times.append(time.perf_counter() - start)
    order = np.argsort(-scores.data.reshape(-1, 5), axis=1, kind="stable")
    np.save(folder / "top", np.take_along_axis(scores.indices.reshape(-1, 5), order, 1))
    print(json.dumps({"fit": fit, "predict": min(times), "size": size}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
