"""Which estimator is the most accurate, on the test rows of each kind of data?"""

import pickle

from forms import five_per_class, load_form
from harness import f1_scores, figure, percents, quality, table, untuned
from protocol import load
from sklearn.base import clone

from sklmulti import (
    LabelPowersetClassifier,
    LabelTreeClassifier,
    OneVsAllClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
    SoftmaxClassifier,
    predict_top_k,
)
from sklmulti.metrics import (
    inverse_propensity,
    ndcg_at_k,
    precision_at_k,
    psprecision_at_k,
)

HINGE = RobustHingeClassifier()
WEIGHTED_HINGE = RobustHingeClassifier(l2="auto", pos_weight="propensity")


def fit(model, data, **params):
    return clone(model).set_params(**params).fit(data.X, data.Y)


def hinge():
    rows = [
        [name, what, *quality(fit(model, load(name)), load(name))]
        for name in ("bibtex", "cooking", "citeulike-8k")
        for what, model in [("default", HINGE), ("weighted", WEIGHTED_HINGE)]
    ]
    header = ["Data", "Hinge", "P@1/3/5", "PSP@1/3/5", "micro/macro-F1"]
    table("The hinge on the test rows", header, rows)


def labels():
    models = {
        "Hinge": HINGE,
        "Weighted hinge": WEIGHTED_HINGE,
        "Sigmoid": SigmoidClassifier(),
        "Softmax": SoftmaxClassifier(),
        "Tree": LabelTreeClassifier(),
    }

    def cell(model, data):
        model = fit(model, data, threshold="auto")
        top, _ = predict_top_k(model, data.X_test, 1)
        f1 = f1_scores(data.Y_test, model.predict(data.X_test))
        return percents(precision_at_k(data.Y_test, top), *f1)

    names = "bibtex cooking delicious enron medical emotions yeast cooking-embeddings"
    table(
        "P@1 / micro-F1 / macro-F1, with tuned thresholds",
        ["Data", *models],
        [[n, *(cell(m, load(n)) for m in models.values())] for n in names.split()],
    )


def classes():
    models = {
        "Hinge": HINGE,
        "Hinge, l2=0": RobustHingeClassifier(l2=0),
        "Sigmoid": SigmoidClassifier(),
        "Softmax": SoftmaxClassifier(),
        "Tree": LabelTreeClassifier(),
        "One-vs-one": OneVsOneClassifier(),
    }
    cases = {
        "clinc150": load("clinc150"),
        "clinc150, five rows per class": five_per_class(load("clinc150")),
        "clinc150-embeddings": load("clinc150-embeddings"),
        "digits": load_form("unscaled", "digits"),
    }

    def cell(model, data):
        model = fit(model, data)
        return percents(model.score(data.X_test, data.Y_test))

    table(
        "Accuracy with one class per row",
        ["Data", *models],
        [[n, *(cell(m, data) for m in models.values())] for n, data in cases.items()],
    )


def many_labels():
    models = {
        "hinge": HINGE,
        "hinge, l2=0": RobustHingeClassifier(l2=0),
        "weighted hinge": WEIGHTED_HINGE,
        "tree": LabelTreeClassifier(),
        "weighted tree": LabelTreeClassifier(pos_weight="propensity"),
    }

    def cells(model, data):
        model, Y = fit(untuned(model), data), data.Y_test
        top, rarity = predict_top_k(model, data.X_test)[0], inverse_propensity(data.Y)
        return (
            percents(precision_at_k(Y, top, 1)),
            percents(psprecision_at_k(Y, top, inverse_propensity=rarity)),
            percents(ndcg_at_k(Y, top)),
            figure(len(pickle.dumps(model)) / 1e6),
        )

    table(
        "Flat models and trees, untuned",
        ["Data", "Model", "P@1", "PSP@5", "nDCG@5", "MB"],
        [
            [name, what, *cells(model, load(name))]
            for name in ("tibsid", "citeulike-53k")
            for what, model in models.items()
        ],
    )


def label_sets():
    models = {
        "Powerset": LabelPowersetClassifier(),
        "One-vs-all": OneVsAllClassifier(),
        "Sigmoid": SigmoidClassifier(),
    }

    def cell(model, data):
        model = fit(model, data)
        micro, _ = f1_scores(data.Y_test, model.predict(data.X_test))
        return percents(model.score(data.X_test, data.Y_test), micro)

    names = "emotions", "yeast", "medical"
    table(
        "Rows whose labels are all right / micro-F1, with the defaults",
        ["Data", *models],
        [[n, *(cell(m, load(n)) for m in models.values())] for n in names],
    )


if __name__ == "__main__":
    hinge()
    labels()
    classes()
    many_labels()
    label_sets()
