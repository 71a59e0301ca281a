import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.preprocessing import MultiLabelBinarizer

from sklmulti import OneVsAllClassifier, RobustHingeClassifierCV
from sklmulti._utils.targets import aligned_target, decode_target, encode_target
from sklmulti.metrics import f1_scorer


@given(
    st.lists(
        st.lists(st.text("ab é\0", min_size=1, max_size=2), max_size=4), min_size=1
    ).filter(any)
)
def test_tags_match_the_binarizer_and_come_back(rows):
    binarizer = MultiLabelBinarizer()
    for form in (rows, [set(row) for row in rows], pd.Series(rows)):
        target = encode_target(form)
        assert_array_equal(target.indicator.toarray(), binarizer.fit_transform(rows))
        assert list(target.labels) == list(binarizer.classes_)
        assert decode_target(target) == [tuple(sorted(set(row))) for row in rows]


@pytest.mark.parametrize("padding", ["", None, np.nan, pd.NA])
@pytest.mark.parametrize("form", [list, tuple, set, lambda row: np.array(row, object)])
def test_padding_is_no_tag(form, padding):
    rows = [form(row) for row in [("food", "rye"), ("food", padding), 2 * [padding]]]
    target = encode_target(rows)
    assert decode_target(target) == [("food", "rye"), ("food",), ()]
    assert aligned_target(rows, target.labels, "tags").indicator.shape == (3, 2)


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_numpys_variable_width_strings():
    X, y = np.eye(3)[[0, 1, 2] * 4], np.array(["rye", "tea", "jam"] * 4, dtype="T")
    model = OneVsAllClassifier().fit(X, y)
    assert model.predict(X).tolist() == y.tolist()
    assert model.score(X, y) == f1_scorer("macro")(model, X, y) == 1
    assert decode_target(encode_target([y[:2], y[:1]])) == [("rye", "tea"), ("rye",)]
    with pytest.raises(ValueError, match="mixes strings with None"):
        encode_target(np.array(["a", None], np.dtypes.StringDType(na_object=None)))


def test_a_stored_zero_is_a_negative():
    Y = sparse.csr_array(([1, 0, 1], [0, 1, 1], [0, 2, 3]))
    assert encode_target(Y).indicator.nnz == 2
    assert Y.nnz == 3


@pytest.mark.parametrize("form", [np.array, sparse.csc_array, pd.DataFrame, list])
@pytest.mark.parametrize("unknown", ["error", "ignore"])
@pytest.mark.parametrize(
    ("value", "advice"), [(2, "in sets"), (-1, "write 0.*write NaN"), (-1.0, "write 0")]
)
def test_a_wrong_entry_is_named_with_its_place(form, unknown, value, advice):
    with pytest.raises(ValueError, match=f"got {value} at row 1, column 2.* {advice}"):
        encode_target(form([[0, 1, 0], [1, 0, value]]), unknown)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (pd.DataFrame({"a": [1, None], "b": [0, 1]}, dtype="Int64"), "NaN. at row 1"),
        (pd.Series([["a"], np.nan]), "Row 1 of y is nan"),
        ([{"a"}, "b"], "Row 1 of y is 'b'"),
        ([{"a"}, {1}], "all strings or all integers; row 1 of y holds 1"),
        (
            pd.Series(["a", None, "b"], dtype=object),
            "mixes strings with None, at row 1",
        ),
        (["a", np.nan, "b"], "mixes strings with nan, at row 1"),
        (np.array([["a", "b"], ["c", "d"]]), "got 'a' at row 0, column 0.*tolist"),
        (pd.DataFrame({"a": [1, ""], "b": ["", 1]}), "got '' at row 0.*write 0"),
        ([0.5, 1.5], "Unknown label type"),
        ([0, np.nan], "NaN"),
        (np.zeros((2, 2, 2)), "1-D or 2-D"),
        ([], "not empty"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(ValueError, match=message):
        encode_target(y)


def test_a_column_is_a_1d_target():
    with pytest.warns(DataConversionWarning):
        assert encode_target(np.array([[3], [7]])).labels.tolist() == [3, 7]


def test_alignment_with_a_model():
    labels = np.array(["a", "b"], dtype=object)
    tags = aligned_target([{"z", "b"}, {"a"}], labels, "tags").indicator
    assert_array_equal(tags.toarray(), [[0, 1, 1], [1, 0, 0]])
    frame = aligned_target(
        pd.DataFrame({"b": [1, 1], "a": [0, 1]}), labels, "dense"
    ).indicator
    assert_array_equal(frame.toarray(), [[0, 1], [1, 1]])
    numbers = aligned_target([(5, 9), (1, 5)], np.array([1, 5, 9]), "tags").indicator
    assert_array_equal(numbers.toarray(), [[0, 1, 1], [1, 1, 0]])
    with pytest.raises(ValueError, match="labels like 'a', and the model like 0"):
        aligned_target([{"a"}], np.arange(2), "dense")
    with pytest.raises(ValueError, match="y has 3 labels, and the model has 2"):
        aligned_target(np.eye(3), labels, "dense")
    with pytest.raises(ValueError, match="fitted on a multilabel target; y is 1-D"):
        aligned_target(["a", "b"], labels, "tags")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [int, float, str])
def test_small_classes_are_not_taken_for_a_regression(dtype):
    y = (np.arange(150) % 30).astype(dtype)
    X = np.eye(30)[np.arange(150) % 30]
    RobustHingeClassifierCV(scoring=f1_scorer("macro")).fit(X, y)
    RobustHingeClassifierCV().fit(X, y)
    assert len(encode_target(y[:40]).labels) == 30
