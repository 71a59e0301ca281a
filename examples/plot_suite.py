"""
====================================
The suite beside OneVsRestClassifier
====================================

The multilabel estimators take the same data and the same scorers as scikit-learn's, and
share the parameter ``threshold``. Here they all tune it, which the robust hinge and the
sigmoid do by default. The label powerset is left out, as it suits few labels.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import sklmulti
from sklmulti.datasets import make_long_tail_classification
from sklmulti.metrics import f1_scorer, top_k_scorer

X, Y = make_long_tail_classification(2000, 1000, 60, random_state=0)
X_train, X_test, Y_train, Y_test = train_test_split(X, Y, random_state=0)

svc = LinearSVC(penalty="l1", tol=0.1, random_state=0)
models = {
    "OneVsRest(L1 LinearSVC)": OneVsRestClassifier(svc),
    "OneVsRest(logistic)": OneVsRestClassifier(LogisticRegression(C=10)),
    "RobustHinge": sklmulti.RobustHingeClassifier(),
    "Sigmoid": sklmulti.SigmoidClassifier(),
    "Softmax": sklmulti.SoftmaxClassifier(),
    "LabelTree": sklmulti.LabelTreeClassifier(),
    "OneVsAll(L1 LinearSVC)": sklmulti.OneVsAllClassifier(svc, threshold="auto"),
}
scorers = {
    "Precision@3": top_k_scorer("precision", k=3),
    "Micro-F1": f1_scorer("micro"),
    "Macro-F1": f1_scorer("macro"),
}
for model in models.values():
    model.fit(X_train, Y_train)

# %%
# The models rank labels about equally well, as the precision of the best three shows.
# The large differences in macro-F1 come from tuned thresholds: the first and the last
# model have the same base.
colors = ["C0" if name.startswith("OneVsRest") else "C1" for name in models]
fig, axes = plt.subplots(1, 3, figsize=(8.5, 3.5), sharey=True, layout="constrained")
for ax, (title, scorer) in zip(axes, scorers.items(), strict=True):
    scores = [scorer(model, X_test, Y_test) for model in models.values()]
    ax.bar_label(ax.barh(list(models), scores, color=colors), fmt="%.2f", padding=2)
    ax.set(title=title, xlim=(0, 1))
axes[0].invert_yaxis()
plt.show()
