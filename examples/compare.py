"""Fit sklmulti's estimators beside OneVsRestClassifier, and print one table.

    python examples/compare.py                 generated data
    python examples/compare.py bibtex          a Mulan data set, downloaded once
    python examples/compare.py TRAIN TEST      ARFF, XMC (LIBSVM) or fastText files

Texts go through TextVectorizer, counts become tf-idf, and dense features are
standardised. If every row has exactly one label, the task is multiclass.
"""

import argparse
import gzip
import pickle
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import (
    FunctionTransformer,
    MultiLabelBinarizer,
    StandardScaler,
)
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import sklmulti
from sklmulti import datasets, metrics
from sklmulti.feature_extraction import TextVectorizer

# Past these numbers of classes, the reductions to many classifiers take minutes.
MOST_LABEL_SETS = 300
MOST_PAIRED_CLASSES = 200


def file_format(path):
    if ".arff" in path.name.lower():
        return "arff"
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        return "fasttext" if b"__label__" in file.read(2**20) else "xmc"


def read_files(paths, form, labels):
    """Return X and Y of the training file, then of the test file, in like columns."""
    if form == "fasttext":
        train, test = map(datasets.load_fasttext, paths)
        tags = MultiLabelBinarizer(sparse_output=True).fit(train.target + test.target)
        return (
            train.data,
            tags.transform(train.target),
            test.data,
            tags.transform(test.target),
        )
    if form == "arff":
        if labels is None:  # Mulan keeps name.xml beside name-train.arff
            stem = paths[0].name.split(".")[0].removesuffix("-train")
            xml = paths[0].with_name(f"{stem}.xml")
            labels = xml if xml.exists() else None
        train, test = (datasets.load_arff(path, labels) for path in paths)
    else:
        train, test = map(datasets.load_xmc, paths)
        for pair in ((train.data, test.data), (train.target, test.target)):
            width = max(A.shape[1] for A in pair)  # files with no header may differ
            for A in pair:
                A.resize(A.shape[0], width)
    return train.data, train.target, test.data, test.target


def load(arguments):
    if len(arguments.data) == 2:
        paths = [Path(name) for name in arguments.data]
        return read_files(
            paths, arguments.format or file_format(paths[0]), arguments.labels
        )
    if arguments.data:
        train, test = (
            datasets.fetch_mulan(*arguments.data, subset=s) for s in ("train", "test")
        )
        return train.data, train.target, test.data, test.target
    print(
        "No data given, so this uses generated data: it shows speed, not real accuracy."
    )
    X, Y = datasets.make_long_tail_classification(5000, 4000, 300, random_state=0)
    return X[:4000], Y[:4000], X[4000:], Y[4000:]


def prepare(X, X_test):
    """Transform the features, as fitted on the training rows."""
    if not isinstance(X, list) and np.isnan(X.data).any() | np.isnan(X_test.data).any():
        imputer = SimpleImputer(keep_empty_features=True)
        X, X_test = imputer.fit_transform(X), imputer.transform(X_test)
    if isinstance(X, list):
        transformer = TextVectorizer()
    elif X.nnz > X.shape[0] * X.shape[1] / 2:
        X, X_test, transformer = X.toarray(), X_test.toarray(), StandardScaler()
    elif (X.data == np.abs(np.round(X.data))).all():
        transformer = TfidfTransformer()
    else:
        transformer = FunctionTransformer()
    return transformer.fit_transform(X), transformer.transform(X_test)


def candidates(Y, multiclass):
    models = {
        "OneVsRest(LinearSVC L1)": OneVsRestClassifier(
            LinearSVC(penalty="l1", random_state=0)
        ),
        "OneVsRest(LogisticRegression)": OneVsRestClassifier(LogisticRegression(C=10)),
        "RobustHinge": sklmulti.RobustHingeClassifier(),
        "RobustHinge, for rare labels": sklmulti.RobustHingeClassifier(
            l2="auto", pos_weight="propensity"
        ),
        "LabelTree": sklmulti.LabelTreeClassifier(),
        "Sigmoid": sklmulti.SigmoidClassifier(),
        "Softmax": sklmulti.SoftmaxClassifier(),
        "OneVsAll": sklmulti.OneVsAllClassifier(),
    }
    if multiclass and Y.shape[1] <= MOST_PAIRED_CLASSES:
        models["OneVsOne"] = sklmulti.OneVsOneClassifier()
    if not multiclass and len(set(map(tuple, Y.tolil().rows))) <= MOST_LABEL_SETS:
        models["LabelPowerset"] = sklmulti.LabelPowersetClassifier()
    models["Reranking"] = sklmulti.RerankingClassifier()
    return models


def top_labels(model, X, Y_train, k):
    """Return the columns of Y that the model ranks first."""
    seen = Y_train.sum(axis=0) > 0
    if isinstance(model, OneVsRestClassifier) and model.multilabel_:
        # It scores a label with no training row 0, above most others. Be fair to it.
        top, _ = sklmulti.predict_top_k(model, X, k + np.count_nonzero(~seen))
        return np.array([row[seen[row]][:k] for row in top])
    return sklmulti.predict_top_k(model, X, k, names=True)[0]


def evaluate(model, X, Y, X_test, Y_test, multiclass, ks):
    y, y_test = (Y.indices, Y_test.indices) if multiclass else (Y, Y_test)
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    top, predicted = top_labels(model, X_test, Y, ks[-1]), model.predict(X_test)
    rarity = metrics.inverse_propensity(Y)
    groups = (
        [metrics.precision_at_k(Y_test, top, k) for k in ks],
        [
            metrics.psprecision_at_k(Y_test, top, k, inverse_propensity=rarity)
            for k in ks
        ],
        [
            f1_score(y_test, predicted, average=a, zero_division=0)
            for a in ("micro", "macro")
        ],
    )
    scores = ("/".join(f"{100 * score:.1f}" for score in group) for group in groups)
    return f"{seconds:.2f}", *scores, f"{len(pickle.dumps(model)) / 1e6:.2f}"


def compare(X, Y, X_test, Y_test):
    X, X_test = prepare(X, X_test)
    Y, Y_test = sparse.csr_array(Y), sparse.csr_array(Y_test)
    multiclass = all((np.diff(A.indptr) == 1).all() for A in (Y, Y_test))
    print(
        f"{X.shape[0]:,} training and {X_test.shape[0]:,} test rows, {X.shape[1]:,} "
        f"features, {Y.shape[1]:,} {'classes' if multiclass else 'labels'}; "
        "one thread.\n"
    )
    ks = [k for k in (1, 3, 5) if k <= max(len(np.unique(Y.indices)), 1)]
    at = "/".join(map(str, ks))
    line = "{:<30}{:>8}{:>16}{:>16}{:>16}{:>10}".format
    print(line("Model", "Fit, s", f"P@{at}", f"PSP@{at}", "micro/macro-F1", "Size, MB"))
    for name, model in candidates(Y, multiclass).items():
        row = evaluate(model, X, Y, X_test, Y_test, multiclass, ks)
        print(line(name, *row), flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="*", help="a name, or a training and a test file")
    parser.add_argument(
        "--format",
        choices=["arff", "xmc", "fasttext"],
        help="default: told from the file",
    )
    parser.add_argument(
        "--labels",
        type=lambda text: int(text) if text.lstrip("-").isdigit() else text,
        help="of an ARFF file: its Mulan XML file, or a count as load_arff takes it",
    )
    arguments = parser.parse_args()
    if len(arguments.data) > 2:
        parser.error("give one name, or a training and a test file")
    if len(arguments.data) < 2 and (arguments.format or arguments.labels):
        parser.error("--format and --labels describe files: give two")
    # scikit-learn's models repeat these label by label, which would break up the table.
    for message in ("Label .* is present", "Liblinear failed", "'C' was deprecated"):
        warnings.filterwarnings("ignore", message)
    try:
        with threadpool_limits(1):
            compare(*load(arguments))
    except (OSError, ValueError, ImportError, MemoryError) as error:
        parser.exit(1, f"compare.py: {error}\n")


if __name__ == "__main__":
    main()
