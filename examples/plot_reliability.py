"""
=============================
Can a probability be trusted?
=============================

A model is calibrated if about 80% of the labels to which it gives 0.8 are right. A
reliability diagram shows this: the curve of such a model follows the diagonal. See
:ref:`calibration`.
"""

# %%
from functools import partial

import matplotlib.pyplot as plt
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC

from sklmulti import OneVsAllClassifier, SigmoidClassifier
from sklmulti.datasets import make_long_tail_classification
from sklmulti.plotting import ReliabilityDisplay


def compare(make_model, X, y, **options):
    """Draw a model's curves with and without calibration, on test rows."""
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.5, random_state=0
    )
    models = {
        f"calibrate={calibrate}": make_model(calibrate=calibrate).fit(X_train, y_train)
        for calibrate in (False, True)
    }
    ReliabilityDisplay.from_estimator(models, X_test, y_test, **options)


# %%
# For a multilabel target, every pair of a row and a label counts. A model that gives
# positive rows more weight overstates their probabilities. By default the sigmoid
# corrects this, on the folds that tune its thresholds.
X, Y = make_long_tail_classification(6000, 1000, 60, random_state=0)
compare(partial(SigmoidClassifier, pos_weight=5), X, Y)
plt.title("SigmoidClassifier(pos_weight=5) on generated labels")
plt.show()

# %%
# For a multiclass target, each row counts with its best class. Over a base of your
# own, one-vs-all is not calibrated by default, and here it is less sure than it could
# be. Calibration changes no predicted class.
X, y = make_classification(
    6000, n_informative=15, n_classes=10, n_clusters_per_class=1, random_state=0
)
compare(partial(OneVsAllClassifier, LinearSVC()), X, y)
plt.title("One-vs-all over LinearSVC on generated classes")
plt.show()
