"""
===========================
From a CSV file to a tagger
===========================

Support tickets are to be tagged automatically, and nine in ten of those tags must be
right. This example reads a CSV file, fits a tagger with that target, reports on it by
tag, and explains a prediction. :ref:`shipping` goes on to export such a tagger.
"""

# %%
# The file
# --------
# A generated file stands in for yours. Some phrases fit several tags, so no tagger can
# always be right.
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sklmulti import RobustHingeClassifier
from sklmulti.datasets import parse_tags
from sklmulti.inspection import explain
from sklmulti.metrics import label_report
from sklmulti.model_selection import PrecisionAtLeast

PHRASES = {
    "billing": ["I was charged twice", "the invoice is wrong", "where is my money"],
    "login": ["my password is rejected", "I am locked out", "nothing opens"],
    "delivery": ["the parcel is late", "tracking stopped", "I am still waiting"],
    "refund": ["I want a refund", "where is my money", "I am still waiting"],
    "crash": ["the app crashes", "the screen freezes", "nothing opens"],
    "privacy": ["delete my data", "who sees my address", "I am locked out"],
}
rng, tickets = random.Random(0), []
for _ in range(2000):
    topics = rng.choices(list(PHRASES), [8, 6, 5, 4, 3, 1], k=rng.randint(1, 2))
    phrases = [rng.choice(PHRASES[topic]) for topic in topics]
    text = f"{rng.choice(['Hello', 'Sorry', 'Please help'])}, {' and '.join(phrases)}."
    tickets.append({"text": text, "tags": ", ".join(sorted(set(topics)))})

folder = TemporaryDirectory()
path = Path(folder.name) / "tickets.csv"
pd.DataFrame(tickets).to_csv(path, index=False)

# %%
# The tagger
# ----------
# :func:`~sklmulti.datasets.parse_tags` turns cells such as ``"billing, login"`` into
# sets of tags.
frame = pd.read_csv(path)
folder.cleanup()
print(frame.head(3).to_string())

train_texts, test_texts, train_tags, test_tags = train_test_split(
    frame["text"], parse_tags(frame["tags"]), random_state=0
)
tagger = make_pipeline(
    TfidfVectorizer(stop_words="english"),
    RobustHingeClassifier(threshold=PrecisionAtLeast(0.9)),
).fit(train_texts, train_tags)

# %%
# The report
# ----------
# The target is met on folds of the training rows, so new rows come near it. It holds
# for all tags together; ``PrecisionAtLeast(0.9, average="macro")`` asks it of each.
print(label_report(test_tags, tagger.predict(test_texts)))

# %%
# An explanation
# --------------
# Each word adds its weight times its value to the margin of a tag.
ticket = "Hello, the app crashes and I was charged twice."
(reasons,) = explain(tagger, [ticket], k=4)

fig, ax = plt.subplots(figsize=(6.4, 3), layout="constrained")
for tag, terms in reasons.items():
    words, contributions = zip(*terms, strict=True)
    ax.barh([f"{tag}: {word}" for word in words], contributions)
ax.invert_yaxis()
ax.set(title=ticket, xlabel="Contribution to the margin")
plt.show()

# %%
# Another target needs no new fit.
for target in 0.8, 0.9, 0.99:
    tagger[-1].set_params(threshold=PrecisionAtLeast(target))
    predicted = tagger.predict(test_texts)
    right = sum(len(a & set(b)) for a, b in zip(test_tags, predicted, strict=True))
    precision = right / sum(map(len, predicted))
    recall = right / sum(map(len, test_tags))
    print(f"Target {target:.2f}: precision {precision:.2f}, recall {recall:.2f}")
