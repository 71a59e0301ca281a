"""
========================
Head against tail labels
========================

A few labels are frequent, the head, and most are rare, the tail. A rare label seldom
reaches a probability of 0.5, so with that threshold it is seldom predicted. The robust
hinge therefore tunes its thresholds by default. Weighting positives then adds little.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split

from sklmulti import RobustHingeClassifier
from sklmulti.datasets import make_long_tail_classification
from sklmulti.metrics import label_frequency_report
from sklmulti.plotting import LabelFrequencyDisplay

X, Y = make_long_tail_classification(8000, 5000, 300, random_state=0)
X_train, X_test, Y_train, Y_test = train_test_split(X, Y, test_size=0.5, random_state=0)
models = {
    "threshold=0.5": RobustHingeClassifier(threshold=0.5),
    "defaults: tuned thresholds": RobustHingeClassifier(),
    'also pos_weight="propensity"': RobustHingeClassifier(pos_weight="propensity"),
}
for model in models.values():
    model.fit(X_train, Y_train)

# %%
# Tuned thresholds help rare labels most, though the very rarest stay hard to predict.
fig, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
LabelFrequencyDisplay.from_estimator(models, X_test, Y_test, y_train=Y_train, ax=ax)
ax.set_title("RobustHingeClassifier on generated data, test rows")
plt.show()

# %%
# Compared with a threshold of 0.5, they gain recall and pay for it with precision.
for name, model in models.items():
    print(
        name, label_frequency_report(Y_test, model.predict(X_test), Y_train), sep="\n"
    )
