"""Is alpha="auto" as good as a search, whatever the form and the scale of X?"""

import warnings

import numpy as np
from forms import FORMS, dense, load_form
from harness import percents, table
from scipy import sparse
from sklearn.base import clone

from sklmulti import (
    LabelPowersetClassifier,
    LabelTreeClassifier,
    OneVsAllClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    RobustHingeClassifierCV,
    SigmoidClassifier,
    SoftmaxClassifier,
)

MODELS = {
    "Hinge": RobustHingeClassifier(),
    "Sigmoid": SigmoidClassifier(),
    "Softmax": SoftmaxClassifier(),
    "Tree": LabelTreeClassifier(),
}
DEFAULTS = [
    RobustHingeClassifier(),
    RobustHingeClassifierCV(),
    SigmoidClassifier(),
    SoftmaxClassifier(),
    LabelTreeClassifier(),
    OneVsAllClassifier(),
    OneVsOneClassifier(),
    LabelPowersetClassifier(),
]
GRID = [1 / 64, 1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16, 64]


def ranking_precision(model, data):
    """Fit; return label ranking average precision on the test rows that have labels."""
    X, Y, X_test, Y_test = data
    proba = model.fit(X, Y).predict_proba(X_test)
    true = dense(Y_test) > 0 if Y.ndim == 2 else Y_test[:, None] == model.classes_
    order = np.argsort(-proba, axis=1, kind="stable")
    hits = np.take_along_axis(true, order, axis=1)[true.any(axis=1)]
    precisions = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return np.mean((hits * precisions).sum(axis=1) / hits.sum(axis=1))


def against_grid(model, data):
    """Format the default's score, and its lead on the best single `alpha`."""
    default = ranking_precision(model := clone(model), data)
    middle = float(np.median(model.alpha_))
    model.set_params(threshold=None)  # which changes no ranking at a numeric alpha
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the ends of the grid are empty or stop short
        best = max(
            ranking_precision(model.set_params(alpha=factor * middle), data)
            for factor in GRID
        )
    return f"{percents(default)} ({100 * (default - best):+.1f})"


def changed_rows(model, data):
    """Count the test rows whose prediction changes with the units of X or weights."""
    X, Y, X_test, _ = data

    def predict(scale, weight=None):
        fitted = clone(model).fit(X * scale, Y, sample_weight=weight)
        return dense(fitted.predict(X_test * scale)).reshape(X_test.shape[0], -1)

    usual, shares = predict(1.0), np.full(X.shape[0], 1 / X.shape[0])
    others = predict(1000.0), predict(0.001), predict(1.0, shares)
    return "/".join(str((other != usual).any(axis=1).sum()) for other in others)


def grid():
    table(
        "Ranking precision of the default, and its lead on the best alpha",
        ["Features", "Data", *MODELS],
        [
            [form, name]
            + [against_grid(model, load_form(form, name)) for model in MODELS.values()]
            for form, names in FORMS.items()
            for name in names
        ],
    )


def units():
    cases = {
        "medical": load_form("tf-idf", "medical"),
        "emotions": load_form("unscaled", "emotions"),
        "digits": load_form("unscaled", "digits"),
    }
    table(
        "Test rows that change with X × 1,000 / X × 0.001 / weights that sum to 1",
        ["Estimator", *(f"{k}, of {v.X_test.shape[0]}" for k, v in cases.items())],
        [
            [type(model).__name__]
            + [
                "−"
                if isinstance(model, OneVsOneClassifier) and sparse.issparse(data.Y)
                else changed_rows(model, data)
                for data in cases.values()
            ]
            for model in DEFAULTS
        ],
    )


if __name__ == "__main__":
    grid()
    units()
