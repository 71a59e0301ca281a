"""
=========================
Reranking the best labels
=========================

A model per label cannot tell that two labels go together, or what a label is called.
:class:`~sklmulti.RerankingClassifier` takes the best labels of such models, and lets a
second model rescore them with that knowledge. Descriptions help the rare labels most.
"""

# %%
# Each generated text has a few topics. It draws words from each topic's own small
# vocabulary, whose most common word is the topic's name, and from a shared one.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from sklmulti import RerankingClassifier, RobustHingeClassifier
from sklmulti.datasets import make_long_tail_classification
from sklmulti.metrics import label_frequency_report
from sklmulti.plotting import LabelFrequencyDisplay

rng = np.random.default_rng(0)
_, Y = make_long_tail_classification(4000, 100, 400, random_state=0)
vocabularies = rng.integers(1500, size=(400, 6))
names = [f"word{words[0]}" for words in vocabularies]


def write(topics):
    own = vocabularies[
        topics.repeat(2), rng.geometric(0.4, 2 * len(topics)).clip(1, 6) - 1
    ]
    return " ".join(f"word{word}" for word in [*own, *rng.integers(1500, size=10)])


texts = [write(topics) for topics in np.split(Y.indices, Y.indptr[1:-1])]
train, test, Y_train, Y_test = texts[:2000], texts[2000:], Y[:2000], Y[2000:]

# %%
# The reranker applies its transformer to the texts and to the names alike.
models = {
    "hinge": make_pipeline(
        TfidfVectorizer(), RobustHingeClassifier(l2="auto", pos_weight="propensity")
    ),
    "reranked": RerankingClassifier(transformer=TfidfVectorizer()),
    "reranked, with names": RerankingClassifier(
        transformer=TfidfVectorizer(), label_descriptions=names
    ),
}
for model in models.values():
    model.fit(train, Y_train)

fig, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
LabelFrequencyDisplay.from_estimator(models, test, Y_test, y_train=Y_train, ax=ax)
ax.set_title("Generated texts, test rows")
plt.show()

# %%
# The same in figures.
for name, model in models.items():
    print(name, label_frequency_report(Y_test, model.predict(test), Y_train), sep="\n")
