"""Time and peak memory of the readers, on real files and on ten times their rows."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import isolated, table, timed
from protocol import data_home
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from sklmulti.datasets import (
    load_arff,
    load_fasttext,
    load_xmc,
    make_long_tail_classification,
)

MIB = 2**20


def repeat_xmc(times):
    text = (data_home() / "citeulike-53k" / "train.txt").read_bytes()
    header, rows = text.split(b"\n", 1)
    n_rows, widths = header.split(b" ", 1)
    return b"%d %b\n" % (int(n_rows) * times, widths) + rows * times


def repeat_libsvm(times):
    return repeat_xmc(times).split(b"\n", 1)[1]


def repeat_arff(times):
    text = (data_home() / "bibtex" / "bibtex-train.arff").read_bytes()
    header, keyword, rows = text.partition(b"@data")
    return header + keyword + rows * times


def repeat_fasttext(times):
    return (data_home() / "cooking" / "cooking.train").read_bytes() * times


def load_libsvm(path):
    X, labels = load_svmlight_file(path, multilabel=True, zero_based=True)
    return {"data": X, "target": labels}


def load_bibtex(path):
    return load_arff(path, data_home() / "bibtex" / "bibtex.xml")


READERS = [
    ("load_xmc", "citeulike-53k", load_xmc, repeat_xmc),
    ("scikit-learn's load_svmlight_file", "citeulike-53k", load_libsvm, repeat_libsvm),
    ("load_arff", "bibtex", load_bibtex, repeat_arff),
    ("load_fasttext", "cooking", load_fasttext, repeat_fasttext),
]


def size_of(value):
    """Bytes of a CSR matrix, or of a list of texts or of label collections."""
    if sparse.issparse(value):
        return value.data.nbytes + value.indices.nbytes + value.indptr.nbytes
    return sys.getsizeof(value) + sum(map(sys.getsizeof, value))


def returned_mib(read, path):
    dataset = read(path)
    return (size_of(dataset["data"]) + size_of(dataset["target"])) / MIB


def idle():
    """Do nothing, to measure a process that has only imported this module."""


def measure(read, repeat, path, idle_mib):
    path.write_bytes(repeat(1))
    once, _ = timed(read, path)
    path.write_bytes(repeat(10))
    tenfold, _ = timed(read, path)
    peak, returned = isolated(returned_mib, read, path)
    return [
        f"{path.stat().st_size / MIB:.0f}",
        f"{once:.3f}",
        f"{tenfold:.2f}",
        f"{tenfold / once:.1f}×",
        f"{returned:.0f}",
        f"{(peak - idle_mib) / returned:.1f}×",
    ]


def generate_amazon_670k():
    start = time.perf_counter()
    X, Y = make_long_tail_classification(
        490_449, 135_909, 670_091, features_per_row=75, labels_per_row=5, random_state=0
    )
    return time.perf_counter() - start, (size_of(X) + size_of(Y)) / MIB


def main():
    idle_mib, _ = isolated(idle)
    with TemporaryDirectory() as folder:
        rows = [
            [reader, name, *measure(read, repeat, Path(folder, "rows"), idle_mib)]
            for reader, name, read, repeat in READERS
        ]
    table(
        "Reading a training file, then its rows ten times over (sizes are tenfold)",
        [
            *["Reader", "Data", "File, MiB", "Once, s", "Tenfold, s", "Growth"],
            *["Returned, MiB", "Peak / returned"],
        ],
        rows,
    )
    peak, (seconds, returned) = isolated(generate_amazon_670k)
    table(
        "Generating data of Amazon-670K's shape",
        ["Time, s", "Returned, MiB", "Peak of the process, MiB"],
        [[f"{seconds:.1f}", f"{returned:.0f}", f"{peak:.0f}"]],
    )


if __name__ == "__main__":
    main()
