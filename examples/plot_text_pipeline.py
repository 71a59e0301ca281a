"""
======================
Tag text in a Pipeline
======================

Strings go in and tags come out, with no binarizer. The texts are the docstrings of
scikit-learn's estimators; the tags are each estimator's module and roles.
"""

# %%
# The target is a list of sets, and most tags are rare.
import matplotlib.pyplot as plt
from sklearn import base
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

from sklmulti import RobustHingeClassifier, predict_top_k
from sklmulti.feature_extraction import TextVectorizer
from sklmulti.inspection import top_features
from sklmulti.metrics import f1_scorer
from sklmulti.plotting import ThresholdCurveDisplay

ROLES = {
    "classifier": base.ClassifierMixin,
    "regressor": base.RegressorMixin,
    "transformer": base.TransformerMixin,
    "clusterer": base.ClusterMixin,
}
names, texts, tags = [], [], []
for name, estimator in all_estimators():
    roles = {role for role, mixin in ROLES.items() if issubclass(estimator, mixin)}
    names.append(name)
    texts.append(estimator.__doc__)
    tags.append({estimator.__module__.split(".")[1], *roles})

_, test_names, train_texts, test_texts, train_tags, test_tags = train_test_split(
    names, texts, tags, random_state=0
)

# %%
# The classifier chooses its penalty from the data, and tunes a threshold for each tag
# on folds of the training rows. ``min_labels=1`` leaves no text without a tag.
tagger = make_pipeline(TextVectorizer(), RobustHingeClassifier(min_labels=1)).fit(
    train_texts, train_tags
)

for name, predicted in zip(test_names[:5], tagger.predict(test_texts[:5]), strict=True):
    print(f"{name}: {', '.join(predicted)}")
print(f"Micro-F1: {f1_scorer('micro')(tagger, test_texts, test_tags):.2f}")

# %%
# To suggest tags, rank them.
best, proba = predict_top_k(tagger, test_texts[:1], k=3, names=True, proba=True)
print(test_names[0], best[0], proba[0].round(2))

# %%
# The weights are sparse, so a few terms make up each tag.
for term, weight in top_features(tagger, k=5)["ensemble"]:
    print(f"{term:20} {weight:.2f}")

# %%
# A threshold trades precision against recall.
ThresholdCurveDisplay.from_estimator(tagger, test_texts, test_tags)
plt.show()
