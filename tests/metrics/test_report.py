import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import precision_recall_fscore_support

from sklmulti.metrics import label_frequency_report, label_report

NAMES = np.array(list("dcba"))
TRUE, PREDICTED, HIDDEN = np.random.default_rng(0).random((3, 30, 4)) < 0.4


def as_array(report):
    return pd.DataFrame(report).loc[["precision", "recall", "f1", "support"]].to_numpy()


def as_tags(Y):
    return [set(NAMES[row]) for row in Y]


@given(arrays(bool, (2, 6, 3)), st.none() | arrays(int, 6, elements=st.integers(1, 3)))
def test_equals_scikit_learn(pair, weight):
    expected = precision_recall_fscore_support(
        *pair, sample_weight=weight, zero_division=0
    )
    assert_allclose(as_array(label_report(*pair, sample_weight=weight)), expected)


@pytest.mark.parametrize("classes", [["x", "b", "a"], [7, 3, 5], [2.0, 1.0, 0.0]])
@pytest.mark.parametrize("chosen", [None, [0, 2]])
def test_classes_equal_scikit_learn(classes, chosen):
    classes = np.array(classes)
    true, predicted = classes[[0, 0, 1, 1, 1]], classes[[0, 2, 1, 0, 1]]
    labels = None if chosen is None else classes[chosen]
    report = label_report(true, predicted, labels)
    assert list(report) == (sorted(classes) if chosen is None else list(labels))
    expected = precision_recall_fscore_support(
        true, predicted, labels=labels, zero_division=0
    )
    assert_allclose(as_array(report), expected)


def test_every_form_gives_the_same_report():
    expected = dict(zip(NAMES, label_report(TRUE, PREDICTED).values(), strict=True))
    true, predicted = (pd.DataFrame(Y, columns=NAMES) for Y in (TRUE, PREDICTED))
    for arguments in [
        (as_tags(TRUE), as_tags(PREDICTED)),
        (true, PREDICTED),
        (true, predicted[sorted(NAMES)]),
        (true, as_tags(PREDICTED)),
        (as_tags(TRUE), sparse.csr_array(PREDICTED), NAMES),
        (sparse.coo_matrix(TRUE), PREDICTED, NAMES),
    ]:
        assert label_report(*arguments) == expected
    assert label_report(true, PREDICTED, ["a", "c"]) == {k: expected[k] for k in "ac"}
    assert label_report(TRUE, PREDICTED, [2]) == {2: expected["b"]}


def test_tags_that_only_one_argument_has():
    report = label_report([{3, 5}, {3}], [(3, 4), (4, 5)], labels=[3, 4, 9])
    assert_allclose(
        as_array(report), [[1, 0, 0], [0.5, 0, 0], [2 / 3, 0, 0], [2, 0, 0]]
    )
    assert list(label_report([{"a"}, set()], [(), ()])) == ["a"]
    assert label_report([set(), set()], [(), ()]) == {}
    report = label_report([{"new"}, {"a"}], np.eye(2), labels=["b", "a"])
    assert [row["f1"] for row in report.values()] == [0, 1]


def test_unknown_entries_are_left_out():
    partial = np.where(HIDDEN, np.nan, TRUE)
    report = as_array(label_report(partial, PREDICTED))
    for label, known in enumerate(~HIDDEN.T):
        expected = precision_recall_fscore_support(TRUE[known], PREDICTED[known])
        assert_allclose(report[:, label], np.array(expected)[:, label])
    assert str(label_frequency_report(partial, PREDICTED, partial)) == str(
        label_frequency_report(*[Y & ~HIDDEN for Y in (TRUE, PREDICTED, TRUE)])
    )


def test_pickles_as_a_report():
    report = label_report(TRUE, PREDICTED)
    assert repr(pickle.loads(pickle.dumps(report))) == repr(report)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TRUE, PREDICTED[1:]), "30 and 29"),
        ((TRUE, PREDICTED[:, 1:]), "y_true has 4 labels, and y_pred has 3"),
        ((TRUE, PREDICTED[:, 0]), "only one of them is 1-D"),
        ((TRUE, 0.5 * PREDICTED), "got 0.5"),
        ((as_tags(TRUE), PREDICTED), "pass labels="),
        ((["a", "b"], [0, 1]), "all hold strings, or all numbers"),
        ((TRUE, PREDICTED, ["a", "b"]), "name for each of the 4 columns; got 2"),
        ((TRUE, PREDICTED, "a"), "labels must be a list"),
        ((pd.DataFrame(TRUE, columns=NAMES), PREDICTED, ["z"]), "unknown label 'z'"),
        (
            (pd.DataFrame(TRUE, columns=NAMES), PREDICTED, NAMES[::-1]),
            "different orders",
        ),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        label_report(*arguments)
