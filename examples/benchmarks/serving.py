"""The start-up, memory and latency of a worker that serves a tagger, on Linux."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import skops.io
from harness import figure, table
from protocol import load_raw
from sklearn.pipeline import make_pipeline

from sklmulti import LabelTreeClassifier, RobustHingeClassifier, SoftmaxClassifier
from sklmulti.export import to_onnx
from sklmulti.feature_extraction import TextVectorizer

MODELS = {
    "cooking": ("hinge", RobustHingeClassifier()),
    "clinc150": ("softmax", SoftmaxClassifier()),
    "tibsid": ("tree", LabelTreeClassifier()),
}
# The file that each way reads, what it imports, and how it makes `predict`.
WAYS = {
    "joblib": ("joblib", "joblib, sklmulti", "joblib.load(path).predict"),
    "joblib, mapped": ("joblib", "joblib, sklmulti", "joblib.load(path, 'r').predict"),
    "skops": (
        "skops",
        "skops.io as io, sklmulti",
        "io.load(path, io.get_untrusted_types(file=path)).predict",
    ),
    "ONNX": (
        "onnx",
        "onnxruntime as ort",
        "partial(lambda s, X: s.run(['label'], {'X': X}), ort.InferenceSession(path))",
    ),
}
# A new process, so that nothing is imported or in memory yet.
WORKER = """
import json, re, sys
from functools import partial
from time import perf_counter
path, texts = json.load(sys.stdin)
start = perf_counter()
import {imports}
imported = perf_counter()
predict = {load}
predict(texts[:1])
ready, seconds = perf_counter(), []
for text in texts:
    before = perf_counter()
    predict([text])
    seconds.append(perf_counter() - before)
own = int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print([imported - start, ready - imported, own, 1e6 * sorted(seconds)[len(texts) // 2]])
"""


def serve(way, stem, texts):
    """Return the size of the file, and the best figures of three workers."""
    suffix, imports, load = WAYS[way]
    path = stem.with_suffix(f".{suffix}")
    runs = [
        subprocess.check_output(
            [sys.executable, "-c", WORKER.format(imports=imports, load=load)],
            input=json.dumps([str(path), texts]).encode(),
            env={**os.environ, "OMP_NUM_THREADS": "1"},
        )
        for _ in range(3)
    ]
    return path.stat().st_size / 2**20, *map(min, *map(json.loads, runs))


def rows_of(name, stem):
    X, Y, X_test, _ = load_raw(name)
    title, classifier = MODELS[name]
    tagger = make_pipeline(TextVectorizer(), classifier).fit(X, Y)
    joblib.dump(tagger, stem.with_suffix(".joblib"))
    skops.io.dump(tagger, stem.with_suffix(".skops"))
    ways = [way for way in WAYS if way != "ONNX" or title != "tree"]
    if "ONNX" in ways:
        content = to_onnx(tagger, X[:100]).SerializeToString()
        stem.with_suffix(".onnx").write_bytes(content)
    for way in ways:
        yield [f"{title}, {name}", way, *map(figure, serve(way, stem, X_test[:1000]))]


def main():
    with TemporaryDirectory() as folder:
        rows = [row for name in MODELS for row in rows_of(name, Path(folder, name))]
    table(
        "One worker that serves TextVectorizer and a default classifier",
        ["Model", "Way", "File, MiB", "Import, s", "Load, s", "Own MiB", "Request, µs"],
        rows,
    )


if __name__ == "__main__":
    main()
