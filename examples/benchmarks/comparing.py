"""The hinge beside OneVsRestClassifier, with the same splits, search and tuning."""

import numpy as np
from harness import f1_scores, percents, table
from protocol import load_raw
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from sklmulti import RobustHingeClassifier
from sklmulti.metrics import inverse_propensity, top_k_scorer
from sklmulti.model_selection import (
    MultilabelStratifiedKFold,
    MultilabelStratifiedShuffleSplit,
    tune_thresholds,
)

OUTER = MultilabelStratifiedShuffleSplit(5, test_size=1 / 3, random_state=0)
INNER = MultilabelStratifiedKFold(3)
# Each model, the name of its penalty, and the values to try.
MODELS = {
    "one-vs-rest, SVC": (
        OneVsRestClassifier(LinearSVC(random_state=0)),
        "estimator__C",
        [0.0625, 0.125, 0.25, 0.5, 1],
    ),
    "one-vs-rest, logistic": (
        OneVsRestClassifier(LogisticRegression()),
        "estimator__C",
        [2, 4, 8, 16, 32],
    ),
    "hinge, L1": (RobustHingeClassifier(threshold=None), "alpha", [0.25, 0.5, 1, 2, 4]),
    "hinge, automatic": (RobustHingeClassifier(threshold=None), "alpha", ["auto"]),
}
METRICS = ["P@1", "P@5", "PSP@1", "PSP@5", "micro-F1", "macro-F1"]


def evaluate(search, X, Y, X_test, Y_test):
    """Return the penalty that the search chooses, and the `METRICS` of its model."""
    model = search.fit(X, Y).best_estimator_
    margins = cross_val_predict(model, X, Y, cv=INNER, method="decision_function")
    predicted = model.decision_function(X_test) > tune_thresholds(Y, margins)
    scores = [
        top_k_scorer(metric, k, inverse_propensity=rarity)(model, X_test, Y_test)
        for metric, rarity in (
            ("precision", None),
            ("psprecision", inverse_propensity(Y)),
        )
        for k in (1, 5)
    ]
    [penalty] = search.best_params_.values()
    return penalty, [*scores, *f1_scores(Y_test, predicted)]


def cells(scores):
    """Format each metric's mean and standard deviation over the splits."""
    return [f"{percents(s.mean())} ± {percents(s.std(ddof=1))}" for s in scores.T]


def main():
    data = load_raw("bibtex")
    X = sparse.vstack([data.X, data.X_test], format="csr")
    Y = sparse.vstack([data.Y, data.Y_test]).toarray()
    splits = [(X[a], Y[a], X[b], Y[b]) for a, b in OUTER.split(X, Y)]
    rows, scores = [], {}
    for name, (model, penalty, values) in MODELS.items():
        pipeline = Pipeline([("tfidf", TfidfTransformer()), ("model", model)])
        grid = {f"model__{penalty}": values}
        search = GridSearchCV(pipeline, grid, scoring=top_k_scorer("ndcg"), cv=INNER)
        chosen, found = zip(*(evaluate(search, *s) for s in splits), strict=True)
        scores[name] = np.array(found)
        choices = ", ".join(map(str, sorted(set(chosen))))
        rows.append([name, choices, *cells(scores[name])])
    lead = scores["hinge, automatic"] - scores["one-vs-rest, SVC"]
    rows.append(["its lead on the SVC", "−", *cells(lead)])
    table(
        "Five splits of bibtex: mean ± standard deviation",
        ["Model", "C or alpha", *METRICS],
        rows,
    )


if __name__ == "__main__":
    main()
