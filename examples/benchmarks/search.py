"""RobustHingeClassifierCV beside GridSearchCV, on the same values and folds."""

from itertools import product

from harness import table, timed
from protocol import load
from sklearn.model_selection import GridSearchCV

from sklmulti import RobustHingeClassifier, RobustHingeClassifierCV
from sklmulti.metrics import top_k_scorer
from sklmulti.model_selection import MultilabelStratifiedKFold


def main():
    rows, scoring = [], top_k_scorer("precision", k=5)
    for threshold, name in product([None, "auto"], ["bibtex", "cooking"]):
        X, Y = load(name)[:2]
        cv = list(MultilabelStratifiedKFold(3).split(X, Y))
        seconds, path = timed(
            RobustHingeClassifierCV(8, scoring=scoring, cv=cv, threshold=threshold).fit,
            X,
            Y,
        )
        alphas = path.alphas_.tolist()
        search = GridSearchCV(
            RobustHingeClassifier(threshold=threshold),
            {"alpha": alphas},
            scoring=scoring,
            cv=cv,
        )
        search_seconds, _ = timed(search.fit, X, Y)
        chosen = search.cv_results_["mean_test_score"][alphas.index(path.alpha_)]
        rows.append(
            [
                name,
                threshold,
                f"{alphas[0]:.0f} to {alphas[-1]:.2f}",
                f"{seconds:.1f}",
                f"{search_seconds:.1f}",
                f"{search_seconds / seconds:.2f}×",
                f"{chosen / search.best_score_ - 1:+.2%}",
            ]
        )
    table(
        "Eight values, three folds, P@5, one thread. Floors at None: 2×, -0.2%.",
        [
            "Data",
            "threshold",
            "alpha",
            "Path, s",
            "Grid, s",
            "Speed-up",
            "Score of our choice",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
