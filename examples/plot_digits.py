"""
============================================
One-vs-all, one-vs-one and softmax on digits
============================================

Three ways to make logistic regression tell ten classes apart, at the same penalty:
10 models of a digit against the rest, 45 of a pair of digits, or one joint model.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ConfusionMatrixDisplay, log_loss
from sklearn.model_selection import train_test_split

from sklmulti import OneVsAllClassifier, OneVsOneClassifier, SoftmaxClassifier

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(
    X / 16, y, test_size=0.5, stratify=y, random_state=0
)
logistic = LogisticRegression(C=10, max_iter=1000)
models = {
    "One-vs-all": OneVsAllClassifier(logistic),
    "One-vs-one": OneVsOneClassifier(logistic),
    "Softmax": SoftmaxClassifier(alpha=1 / logistic.C),
}

# %%
# All three have ``predict_proba``; one-vs-one couples the probabilities of its pairs.
for name, model in models.items():
    accuracy = model.fit(X_train, y_train).score(X_test, y_test)
    loss = log_loss(y_test, model.predict_proba(X_test))
    print(f"{name:10}  accuracy {accuracy:.3f}  log loss {loss:.3f}")

# %%
# Their mistakes. A weight of 0 hides the right answers.
fig, axes = plt.subplots(1, 3, figsize=(9, 3.4), sharey=True, layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    predicted = model.predict(X_test)
    display = ConfusionMatrixDisplay.from_predictions(
        y_test,
        predicted,
        sample_weight=(predicted != y_test).astype(int),
        ax=ax,
        cmap="Blues",
        colorbar=False,
        im_kw={"vmin": 0, "vmax": 12},
        text_kw={"color": "black"},
    )
    for text in display.text_[display.confusion_matrix == 0]:
        text.set_visible(False)
    ax.label_outer()
    ax.set_title(f"{name}: {(predicted != y_test).sum()} mistakes")
plt.show()
