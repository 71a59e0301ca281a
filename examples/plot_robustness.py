"""
==================================
What the robust hinge is robust to
==================================

An adversary who may move every feature by ε lowers a margin by ε times the L1 norm of
the weights. That is the norm that the robust hinge keeps small. It promises nothing
about other shifts, such as words that go missing. See :ref:`robust_hinge`.
"""

# %%
# An L1 and an L2 model of the same loss, each with its penalty chosen by
# cross-validation on the training rows. Only margins matter here, so no thresholds
# are tuned.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import normalize

from sklmulti import RobustHingeClassifier, RobustHingeClassifierCV
from sklmulti.datasets import make_long_tail_classification
from sklmulti.metrics import top_k_scorer

X, Y = make_long_tail_classification(2000, 1000, 20, random_state=0)
X_train, X_test, Y_train, Y_test = train_test_split(X, Y.toarray(), random_state=0)

options = {"scoring": top_k_scorer("ndcg", k=5), "cv": 3}
penalties = [0.3, 1, 3, 10]
path = RobustHingeClassifierCV(penalties, threshold=None, **options)
search = GridSearchCV(
    RobustHingeClassifier(alpha=0, threshold=None), {"l2": penalties}, **options
)
models = {
    "L1": path.fit(X_train, Y_train),
    "L2": search.fit(X_train, Y_train).best_estimator_,
}
print(f"alpha={models['L1'].alpha_}, l2={models['L2'].l2}")


# %%
# Two ways to shift the test rows.
def attacked(model, radius):
    """Return the scores when each label meets its own worst shift."""
    l1_norms = abs(model.coef_).sum(axis=1)
    return model.decision_function(X_test) - (2 * Y_test - 1) * radius * l1_norms


def thinned(model, share):
    """Return the scores when a random share of the words is dropped."""
    rows = X_test.copy()
    rows.data *= np.random.default_rng(0).random(rows.nnz) >= share
    return model.decision_function(normalize(rows))


# %%
# L1 holds out longer against the adversary. Under random drops the two fall alike;
# on real data L2 then tends to do better, see :ref:`doubts`.
shifts = {
    "ε, the adversary's move of each feature": (attacked, np.linspace(0, 0.008, 9)),
    "Share of words dropped at random": (thinned, np.linspace(0, 0.8, 9)),
}
fig, axes = plt.subplots(1, 2, figsize=(8, 3.5), sharey=True, layout="constrained")
for ax, (title, (shift, sizes)) in zip(axes, shifts.items(), strict=True):
    for name, model in models.items():
        scores = [average_precision_score(Y_test, shift(model, size)) for size in sizes]
        ax.plot(sizes, scores, marker="o", label=name)
    ax.set_xlabel(title)
axes[0].set(ylabel="Mean average precision", ylim=(0, 1))
axes[0].legend()
plt.show()
