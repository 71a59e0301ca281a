"""Fit on sentence embeddings, alone and beside tf-idf."""

from accuracy import WEIGHTED_HINGE
from harness import figure, table, timed_fit, times
from objectives import softmax_objective
from peers import BASES, RACE, excess, fit_peer, one_vs_rest, race, same_problem
from protocol import load
from scipy import sparse

from sklmulti import RobustHingeClassifier, SigmoidClassifier, SoftmaxClassifier

TAGS = "cooking-embeddings"
LOGISTIC, OBJECTIVE = BASES["logistic"]


def softmax(name):
    X, y = load(name)[:2]
    seconds, model = timed_fit(SoftmaxClassifier(OBJECTIVE.l2, threshold=None), X, y)
    peer_seconds, peer = fit_peer(LOGISTIC, X, y)
    return (
        *race(seconds, peer_seconds),
        excess(lambda m: softmax_objective(m, X, y, OBJECTIVE.l2), model, peer),
    )


def against_logistic():
    untuned = SigmoidClassifier(OBJECTIVE.l2, pos_weight=None, threshold=None)
    rows = [[TAGS, "sigmoid, untuned", *same_problem(untuned, "logistic", TAGS)]]
    for what, model in [
        ("default sigmoid", SigmoidClassifier()),
        ("default hinge", RobustHingeClassifier()),
        ("weighted hinge", WEIGHTED_HINGE),
    ]:
        seconds, _ = timed_fit(model, *load(TAGS)[:2])
        cells = race(seconds, one_vs_rest("logistic", TAGS)[0])
        rows.append([TAGS, what, *cells, "−"])
    for name in "clinc150-embeddings", "clinc150":
        rows.append([name, "softmax, alpha=0.1", *softmax(name)])
    table(
        "Against logistic regression, untuned",
        ["Data", "Model", *RACE, "Our objective"],
        rows,
    )


def side_by_side():
    rows = []
    for name, model in [
        ("cooking", RobustHingeClassifier(l2=0, threshold=None)),
        ("cooking", SigmoidClassifier(threshold=None)),
        ("clinc150", SoftmaxClassifier(threshold=None)),
    ]:
        (words, Y, _, _), vectors = load(name), load(f"{name}-embeddings").X
        forms = words, vectors, sparse.hstack([words, vectors], format="csr")
        *parts, both = seconds = [timed_fit(model, X, Y)[0] for X in forms]
        ratio = times(both / sum(parts))
        rows.append([name, type(model).__name__, *map(figure, seconds), ratio])
    table(
        "Seconds to fit, untuned, on tf-idf and embeddings in one sparse matrix",
        ["Data", "Estimator", "tf-idf", "Embeddings", "Both", "Both over the sum"],
        rows,
    )


if __name__ == "__main__":
    against_logistic()
    side_by_side()
