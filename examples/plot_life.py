"""
A year of weekly updates
========================

One model is fitted on eight weeks of rows, and left alone. Its twin learns each further
week with ``partial_fit``, and never sees an old row again. In week 20, people begin to
use a new tag. :ref:`life` explains the method.
"""

import copy

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import f1_score

from sklmulti import RobustHingeClassifier
from sklmulti.datasets import make_long_tail_classification
from sklmulti.metrics import f1_scorer

WEEK, FIRST_WEEKS, NEW_TAG_WEEK = 200, 8, 20
X, Y = make_long_tail_classification(52 * WEEK, 3000, 60, random_state=0)
new_tag = int(np.argsort(Y.toarray().sum(axis=0))[-3])
tags = [set(row) for row in Y.tolil().rows]
for row in tags[: NEW_TAG_WEEK * WEEK]:
    row.discard(new_tag)

start = FIRST_WEEKS * WEEK
frozen = RobustHingeClassifier().fit(X[:start], tags[:start])
updated = copy.deepcopy(frozen)

# %%
# Each week's rows are a fair test, as long as they are scored before they are learnt.

weeks, scores = range(FIRST_WEEKS, 52), []
for week in weeks:
    rows = slice(week * WEEK, (week + 1) * WEEK)
    overall = [f1_scorer()(model, X[rows], tags[rows]) for model in (frozen, updated)]
    has_tag = [
        [new_tag in r for r in y] for y in (tags[rows], updated.predict(X[rows]))
    ]
    scores.append([*overall, f1_score(*has_tag, zero_division=np.nan)])
    updated.partial_fit(X[rows], tags[rows])

names = "left alone", "updated weekly", "updated weekly: the new tag"
_, ax = plt.subplots(layout="constrained")
ax.plot(weeks, scores, label=names)
ax.set(xlabel="Week", ylabel="F1 on that week's rows")
ax.legend()
plt.show()

# %%
# The model keeps an estimate of its own quality, from the scores of recent weeks.

print(f"Expected precision: {updated.expected_precision_:.2f}")
print(f"Expected recall: {updated.expected_recall_:.2f}")
