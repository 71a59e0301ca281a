import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import f1_score, precision_recall_fscore_support

from sklmulti.metrics import label_frequency_report

COUNTS = [3, 12, 6, 1, 6, 4, 4, 0]  # each group holds 12 of 36
GROUPS = {"head": [1], "torso": [2, 4], "tail": [0, 3, 5, 6, 7]}
Y_TRAIN = np.arange(12)[:, None] < COUNTS
Y_TRUE, Y_PRED = np.random.default_rng(0).random((2, 50, 8)) < 0.3


def report(**options):
    return label_frequency_report(Y_TRUE, Y_PRED, Y_TRAIN, **options)


@pytest.mark.parametrize("weight", [None, np.arange(50) % 3])
@pytest.mark.parametrize("name", GROUPS)
def test_against_scikit_learn(name, weight):
    group, labels = report(sample_weight=weight)[name], GROUPS[name]
    options = {"labels": labels, "sample_weight": weight}
    pooled = precision_recall_fscore_support(Y_TRUE, Y_PRED, average="micro", **options)
    macro = f1_score(Y_TRUE, Y_PRED, average="macro", **options)
    assert_allclose([group[key] for key in ("precision", "recall", "f1")], pooled[:3])
    assert_allclose(group["macro_f1"], macro)
    counts = np.take(COUNTS, labels)
    assert group["n_labels"] == len(labels)
    assert (group["min_count"], group["max_count"]) == (counts.min(), counts.max())


def test_forms_of_target_agree():
    for convert in (
        sparse.csr_matrix,
        pd.DataFrame,
        lambda Y: [{f"tag{j}" for j in np.flatnonzero(row)} for row in Y],
    ):
        assert (
            label_frequency_report(*map(convert, (Y_TRUE, Y_PRED, Y_TRAIN))) == report()
        )


def test_different_unseen_tags_do_not_match():
    tail = label_frequency_report([{"x", "y"}], [{"y", "z"}], [{"a"}])["tail"]
    assert (tail["n_labels"], tail["precision"], tail["recall"]) == (3, 0.5, 0.5)


def test_equal_counts_stay_together_and_empty_groups_print():
    result = label_frequency_report([0, 1, 2], [0, 1, 1], [0, 1, 2])
    assert [group["n_labels"] for group in result.values()] == [3, 0, 0]
    assert np.isnan(result["tail"]["f1"])
    assert str(result).splitlines()[-1].split() == ["tail", "0", *"------"]


def test_is_plain_data():
    assert pickle.loads(pickle.dumps(report())) == report()
    assert pd.DataFrame(report()).loc["n_labels"].tolist() == [1, 2, 5]


def test_boundaries():
    assert [g["n_labels"] for g in report(boundaries=(0.5, 0.95)).values()] == [3, 3, 2]
    for boundaries in (0.5,), (0.6, 0.5), (0.5, 2):
        with pytest.raises(ValueError, match="boundaries must be"):
            report(boundaries=boundaries)
