"""Every estimator's fit and four ways to predict, beside its nearest counterpart.

The inputs are generated, and no default or solver was tuned on them.
"""

from functools import partial

import numpy as np
from harness import figure, table, timed, timed_fit, untuned
from peers import fit_peer
from sklearn import multiclass
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB
from sklearn.svm import LinearSVC

from sklmulti import (
    LabelPowersetClassifier,
    LabelTreeClassifier,
    OneVsAllClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    RobustHingeClassifierCV,
    SigmoidClassifier,
    SoftmaxClassifier,
    predict_top_k,
)
from sklmulti.datasets import make_long_tail_classification

LOGISTIC = LogisticRegression(C=10)
ONE_VS_REST = multiclass.OneVsRestClassifier(LOGISTIC)
L1_SVC = LinearSVC(penalty="l1", tol=0.1, random_state=0)
PAIRS = {
    "hinge": (RobustHingeClassifier(), L1_SVC),
    "hinge CV": (
        RobustHingeClassifierCV([10, 1]),
        GridSearchCV(L1_SVC, {"C": [0.1, 1]}, cv=3),
    ),
    "tree": (LabelTreeClassifier(), LinearSVC(random_state=0)),
    "sigmoid": (SigmoidClassifier(), ONE_VS_REST),
    "softmax": (SoftmaxClassifier(), LOGISTIC),
    "one-vs-all": (OneVsAllClassifier(), ONE_VS_REST),
    "one-vs-all, naive Bayes": (
        OneVsAllClassifier(BernoulliNB()),
        multiclass.OneVsRestClassifier(BernoulliNB()),
    ),
    "one-vs-one": (OneVsOneClassifier(), multiclass.OneVsOneClassifier(LOGISTIC)),
    "powerset": (LabelPowersetClassifier(), LOGISTIC),
}
# The peer's methods that stand for each way to predict; it uses the first that it has.
WAYS = {
    "predict": ["predict"],
    "predict_proba": ["predict_proba", "decision_function"],
    "decision_function": ["decision_function"],
    "predict_top_k": ["decision_function", "predict_proba"],
}
K, MANY_ROWS = 3, 10_000


def text_like(n_samples, n_features, n_classes):
    X, Y = make_long_tail_classification(
        n_samples, n_features, n_classes, labels_per_row=1, random_state=1
    )
    return X, Y.indices


def numeric(n_samples, n_features, n_classes):
    return make_classification(
        n_samples,
        n_features,
        n_informative=n_features // 2,
        n_classes=n_classes,
        random_state=1,
    )


def make_inputs():
    return {
        "small sparse": text_like(200, 500, 5),
        "large sparse": text_like(2 * MANY_ROWS, 10_000, 20),
        "small dense": numeric(200, 20, 5),
        "large dense": numeric(MANY_ROWS, 60, 10),
    }


def top_k(scores_of, X):
    return np.argsort(-scores_of(X), axis=1)[:, :K]


def prediction_speed_ups(model, peer, X):
    """Yield the name and the speed-up of each way to predict that our model has."""
    for way, counterparts in WAYS.items():
        if way == "predict_top_k" or hasattr(model, way):
            theirs = next(getattr(peer, m) for m in counterparts if hasattr(peer, m))
            if way == "predict_top_k":
                calls = partial(predict_top_k, model, k=K), partial(top_k, theirs)
            else:
                calls = getattr(model, way), theirs
            seconds, peer_seconds = (timed(call, X, budget=0.1)[0] for call in calls)
            yield way, peer_seconds / seconds


def speed_ups(model, peer, X, y):
    """Return the speed-ups of the calls, by the kind of work."""
    peer_seconds, peer = fit_peer(peer, X, y)
    without_folds = untuned(model)
    if type(model) is RobustHingeClassifier:  # whose default searches on folds
        without_folds.set_params(l2=0)
    seconds, model = timed_fit(model, X, y)
    return {
        "fit": {
            "untuned": peer_seconds / timed_fit(without_folds, X, y)[0],
            "default": peer_seconds / seconds,
        },
        "all rows": dict(prediction_speed_ups(model, peer, X)),
        "one row": dict(prediction_speed_ups(model, peer, X[:1])),
    }


def main():
    inputs = make_inputs()
    results = {
        name: [speed_ups(*pair, *data) for data in inputs.values()]
        for name, pair in PAIRS.items()
    }
    ways = "predict / predict_proba / decision_function / predict_top_k"
    for work, title, calls in [
        ("fit", "Speed-up of fit, untuned / with the defaults", ["untuned", "default"]),
        ("all rows", f"Speed-up on all rows of {ways}", WAYS),
        ("one row", f"Speed-up on one row of {ways}", WAYS),
    ]:
        rows = [
            [name, *(cell(found[work], calls) for found in by_input)]
            for name, by_input in results.items()
        ]
        table(title, ["Estimator", *inputs], rows)


def cell(ratios, calls):
    """Join the speed-ups, with those below 1 in bold."""
    texts = [figure(ratios[call]) if call in ratios else "−" for call in calls]
    return " / ".join(f"**{text}**" if text.startswith("0") else text for text in texts)


if __name__ == "__main__":
    main()
