"""
===========================
Search λ and the thresholds
===========================

By default, ``alpha``, the λ of the L1 penalty, follows the data, and the thresholds are
tuned. Both are ordinary parameters, so one ``GridSearchCV`` can compare the defaults
with fixed values. Fixed values interact: a stronger penalty shrinks the uncalibrated
probabilities of true labels, and so needs a lower threshold.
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
alphas, thresholds = [0.5, 1, 2, 4, "auto"], [0.2, 0.35, 0.5, "auto"]
search = GridSearchCV(
    RobustHingeClassifier(),
    {"alpha": alphas, "threshold": thresholds},
    scoring="f1_macro",
    cv=MultilabelStratifiedKFold(3),
).fit(X, Y)
print(search.best_params_)

# %%
# In the last column, each label's threshold is tuned inside each training fold. The
# defaults, at the bottom right, do about as well as any other cell.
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
model = RobustHingeClassifierCV().fit(X, Y)
AlphaPathDisplay.from_estimator(model, score_name="Mean average precision")
plt.show()
