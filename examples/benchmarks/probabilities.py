"""Do calibrated probabilities mean what they say, on the test rows?"""

import numpy as np
from forms import fewer_labels
from harness import percents, table
from protocol import load
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

from sklmulti import (
    LabelTreeClassifier,
    OneVsAllClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
    SoftmaxClassifier,
)

DATA = [
    *["bibtex", "cooking", "delicious", "enron", "yeast"],
    *["citeulike-8k", "citeulike-53k"],
]
MODELS = {
    "Hinge": RobustHingeClassifier(),
    "Weighted hinge": RobustHingeClassifier(l2="auto", pos_weight="propensity"),
    "Sigmoid": SigmoidClassifier(),
    "Tree": LabelTreeClassifier(),
}
CLASSIFIERS = {
    "Hinge": RobustHingeClassifier(),
    "Sigmoid": SigmoidClassifier(),
    "Softmax": SoftmaxClassifier(),
    "Tree": LabelTreeClassifier(),
    "One-vs-all": OneVsAllClassifier(),
    "One-vs-all, LinearSVC": OneVsAllClassifier(LinearSVC()),
    "One-vs-one": OneVsOneClassifier(),
}
BANDS, MIN_ENTRIES = [0.1, 0.5, 0.9], 100
MOST_DENSE_LABELS = 1000  # the sigmoid's weights are dense


def reliability(model, data):
    """Format the probabilities' sum per true label, and the worst band's error."""
    if isinstance(model, SigmoidClassifier):
        data = fewer_labels(data, MOST_DENSE_LABELS)
    X, Y, X_test, Y_test = data
    model = clone(model).fit(X, Y)
    entries, stated, right = totals = np.zeros((3, len(BANDS) + 1))
    for start in range(0, X_test.shape[0], 200):
        proba = model.predict_proba(X_test[start : start + 200])
        true = Y_test[start : start + 200].nonzero()
        band = sum((proba > edge).view(np.int8) for edge in BANDS)
        for total, bands, weight in zip(
            totals, [band, band, band[true]], [None, proba.ravel(), None], strict=True
        ):
            total += np.bincount(bands.ravel(), weight, minlength=len(total))
    judged = 1 + np.flatnonzero(entries[1:] >= MIN_ENTRIES)
    worst = max(((right - stated) / entries.clip(1))[judged], key=abs, default=0.0)
    return f"{stated.sum() / right.sum():.2f}, {worst:+.3f}"


def confidence(model, calibrate):
    """Format the accuracy and the mean confidence on clinc150, and the log loss."""
    X, y, X_test, y_test = load("clinc150")
    model = clone(model).set_params(calibrate=calibrate).fit(X, y)
    proba = model.predict_proba(X_test)
    both = percents(model.score(X_test, y_test), proba.max(axis=1).mean())
    return f"{both}, {log_loss(y_test, proba):.2f}"


def labels():
    table(
        "Sum of probabilities over true labels, and the error of the worst band",
        ["Data", *MODELS],
        [
            [name, *(reliability(model, load(name)) for model in MODELS.values())]
            for name in DATA
        ],
    )


def classes():
    settings = ["auto", False, True]
    table(
        "Accuracy / mean confidence, and log loss, on clinc150",
        ["Model", "Default", "calibrate=False", "calibrate=True"],
        [
            [name, *(confidence(model, calibrate) for calibrate in settings)]
            for name, model in CLASSIFIERS.items()
        ],
    )


if __name__ == "__main__":
    labels()
    classes()
