"""
========================
Head against tail labels
========================

A few labels are frequent, the head, and most are rare, the tail. A rare label seldom
reaches a probability of 0.5, so it is seldom predicted. Weighing its positive rows
helps, and so does tuning its threshold.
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
    "defaults": RobustHingeClassifier(),
    'pos_weight="propensity"': RobustHingeClassifier(pos_weight="propensity"),
    'threshold="auto"': RobustHingeClassifier(threshold="auto"),
}
for model in models.values():
    model.fit(X_train, Y_train)

# %%
# Both help the rare labels most, though the very rarest stay out of reach.
fig, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
LabelFrequencyDisplay.from_estimator(models, X_test, Y_test, y_train=Y_train, ax=ax)
ax.set_title("RobustHingeClassifier on generated data, test rows")
plt.show()

# %%
# The gain is in recall, and is paid for with precision.
for name, model in models.items():
    print(
        name, label_frequency_report(Y_test, model.predict(X_test), Y_train), sep="\n"
    )
