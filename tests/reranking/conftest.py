import numpy as np
import pytest

from sklmulti.datasets import make_long_tail_classification

TOPICS = {
    "bread": "bread dough loaf crust yeast",
    "cake": "cake icing sponge sugar batter",
    "fish": "fish salmon fillet cod scales",
    "rice": "rice risotto grain basmati sticky",
    "soup": "soup broth stock simmer ladle",
    "tea": "tea leaves steep kettle green",
}


@pytest.fixture(scope="session")
def long_tail():
    """Training and test rows of 40 labels, which are enough for a network."""
    X, Y = make_long_tail_classification(1200, 300, 40, random_state=0)
    return X[:700], Y[:700], X[700:], Y[700:]


@pytest.fixture
def questions():
    """Short texts, and their one or two tags."""
    rng = np.random.default_rng(0)
    tags = [set(rng.choice(list(TOPICS), size).tolist()) for size in [1, 1, 2] * 60]
    texts = [
        " ".join(
            word
            for tag in sorted(row)
            for word in [
                *rng.choice(TOPICS[tag].split(), 3),
                rng.choice(["how", "why"]),
            ]
        )
        for row in tags
    ]
    return texts, tags
