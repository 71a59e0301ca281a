"""scikit-learn's models that ours are timed against, each fitted once in a run."""

import warnings
from functools import cache

from forms import dense
from harness import figure, timed_fit, times
from objectives import Objective
from protocol import load
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

# Each binary classifier, with what it minimises.
BASES = {
    "logistic": (LogisticRegression(C=10), Objective("logistic", l2=0.1)),
    "SVC": (LinearSVC(random_state=0), Objective("squared hinge", 0, 1, True)),
    "L1 SVC": (
        LinearSVC(penalty="l1", random_state=0),
        Objective("squared hinge", 1, 0, True),
    ),
    "L1 SVC, tol=0.1": (
        LinearSVC(penalty="l1", tol=0.1, random_state=0),
        Objective("squared hinge", 1, 0, True),
    ),
}
RACE = ["Ours, s", "Peer, s", "Speed-up"]


def fit_peer(model, X, Y):
    """Return the seconds of a fit and the model, without its warning for each label."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return timed_fit(model, X, dense(Y))


@cache
def one_vs_rest(base, name):
    """Return the seconds and the model of OneVsRestClassifier on a data set."""
    return fit_peer(OneVsRestClassifier(BASES[base][0]), *load(name)[:2])


def race(ours, theirs):
    """Return the cells under `RACE`, from two times."""
    return figure(ours), figure(theirs), times(theirs / ours)


def excess(objective, ours, peer):
    """Format by how much our model's objective exceeds the peer's."""
    return f"{objective(ours) / objective(peer) - 1:+.3%}"


def same_problem(model, base, name):
    """Return the cells under `RACE` and the excess, beside one-vs-rest over a base."""
    X, Y = load(name)[:2]
    seconds, model = timed_fit(model, X, Y)
    peer_seconds, peer = one_vs_rest(base, name)
    objective = BASES[base][1]
    return (
        *race(seconds, peer_seconds),
        excess(lambda fitted: objective.over_labels(fitted, X, Y), model, peer),
    )
