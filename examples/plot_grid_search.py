"""
===========================
Search λ and the thresholds
===========================

``alpha``, the λ of the L1 penalty, and ``threshold`` are ordinary parameters, so one
``GridSearchCV`` covers both. They interact: a stronger penalty shrinks the
probabilities of true labels, and so wants a lower threshold.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV

from sklmulti import RobustHingeClassifier, RobustHingeClassifierCV
from sklmulti.datasets import make_long_tail_classification
from sklmulti.model_selection import MultilabelStratifiedKFold
from sklmulti.plotting import AlphaPathDisplay

X, Y = make_long_tail_classification(1500, 1000, 40, random_state=0)
alphas, thresholds = [0.5, 1, 2, 4], [0.1, 0.2, 0.35, 0.5, "f1_macro"]
search = GridSearchCV(
    RobustHingeClassifier(),
    {"alpha": alphas, "threshold": thresholds},
    scoring="f1_macro",
    cv=MultilabelStratifiedKFold(3),
).fit(X, Y)
print(search.best_params_)

# %%
# In the last column, each label's threshold is tuned inside each training fold.
scores = search.cv_results_["mean_test_score"].reshape(len(alphas), len(thresholds))
fig, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
image = ax.imshow(scores, cmap="Blues", aspect="auto")
for (row, column), score in np.ndenumerate(scores):
    color = "white" if image.norm(score) > 0.6 else "black"
    ax.text(column, row, f"{score:.3f}", ha="center", va="center", color=color)
ax.set_xticks(range(len(thresholds)), thresholds)
ax.set_yticks(range(len(alphas)), alphas)
ax.set(xlabel="threshold", ylabel="alpha (λ)")
fig.colorbar(image, label="Cross-validated macro-F1")
plt.show()

# %%
# To choose ``alpha`` alone, :class:`~sklmulti.RobustHingeClassifierCV` is quicker. Its
# path also shows how much smaller a model can be for a little of its score.
model = RobustHingeClassifierCV(np.geomspace(0.3, 30, 9)).fit(X, Y)
AlphaPathDisplay.from_estimator(model, score_name="nDCG@5")
plt.show()
