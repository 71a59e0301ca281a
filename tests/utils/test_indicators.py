import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from sklmulti._utils.targets import aligned_target, decode_target, encode_target

PARTLY_KNOWN = np.array([[1, 0, np.nan], [np.nan, 1, 0], [0, 0, 1]])


def with_nulls(Y, cast):
    columns = [[None if np.isnan(v) else cast(v) for v in column] for column in Y.T]
    return dict(zip("abc", columns, strict=True))


FORMS = {
    "array": np.array,
    "lists": lambda Y: Y.tolist(),
    "lists with None": lambda Y: np.where(np.isnan(Y), None, Y).tolist(),
    "masked": np.ma.masked_invalid,
    "csr": sparse.csr_array,
    "coo": sparse.coo_matrix,
    "pandas": pd.DataFrame,
    "pandas Int8": lambda Y: pd.DataFrame(with_nulls(Y, int), dtype="Int8"),
    "pandas boolean": lambda Y: pd.DataFrame(with_nulls(Y, bool), dtype="boolean"),
    "sparse pandas": lambda Y: pd.DataFrame(Y).astype(pd.SparseDtype(float, 0)),
    "sparse pandas without NaN": lambda Y: pd.DataFrame(Y).astype(pd.SparseDtype()),
    "polars": lambda Y: pytest.importorskip("polars").DataFrame(with_nulls(Y, bool)),
    "pyarrow int": lambda Y: pytest.importorskip("pyarrow").table(with_nulls(Y, int)),
    "pyarrow bool": lambda Y: pytest.importorskip("pyarrow").table(with_nulls(Y, bool)),
}


@pytest.mark.parametrize("form", FORMS)
def test_missing_entries_are_set_apart_or_refused(form):
    y = FORMS[form](PARTLY_KNOWN)
    target = encode_target(y, unknown="ignore")
    assert_array_equal(target.indicator.toarray(), [[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    assert_array_equal(target.unknown.toarray(), [[0, 0, 1], [1, 0, 0], [0, 0, 0]])
    with pytest.raises(
        ValueError, match=r'row 0, column 2.*unknown="ignore" on Robust'
    ):
        encode_target(y)


@pytest.mark.parametrize("form", [f for f in FORMS if "sparse pandas w" not in f])
def test_a_table_of_ones_and_blanks_is_a_warning(form):
    y = FORMS[form](np.where(np.eye(3), 1, np.nan))
    with pytest.warns(UserWarning, match="3 of the 3 columns .* no 0.*fill it with 0"):
        encode_target(y, unknown="ignore")


@pytest.mark.filterwarnings("error")
def test_one_column_of_ones_and_blanks_is_a_warning_unless_it_may_be_chance():
    Y = np.tile([[1, 1, 1, np.nan], [0, np.nan, 1, np.nan]], (10, 1))
    with pytest.warns(UserWarning, match="1 of the 4 columns of y, such as column 1"):
        encode_target(Y, unknown="ignore")
    encode_target(Y[:6], unknown="ignore")


@pytest.mark.filterwarnings("ignore:.*but no 0")
@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, min_side=2),
        elements=st.sampled_from([0, 1, np.nan]),
    )
)
def test_missing_entries_come_back(Y):
    target = encode_target(Y, unknown="ignore")
    assert (target.unknown is None) == (not np.isnan(Y).any())
    assert_array_equal(decode_target(target), Y)
    assert_array_equal(decode_target(target._replace(unknown=None)), Y == 1)
    target = encode_target(sparse.csr_array(Y), unknown="ignore")
    assert_array_equal(decode_target(target).toarray(), Y)


@pytest.mark.parametrize("value", [2, np.inf, 0.5])
def test_only_missing_entries_are_ignored(value):
    with pytest.raises(ValueError, match=f"got {value}.* at row 1, column 1"):
        encode_target(np.array([[np.nan, 1], [0, value]]), unknown="ignore")


def test_missing_entries_follow_their_columns_by_name():
    frame = pd.DataFrame(PARTLY_KNOWN, columns=["c", "a", "b"])
    labels = np.array(["a", "b", "c"], dtype=object)
    target = aligned_target(frame, labels, "dense", unknown="ignore")
    assert_array_equal(decode_target(target), frame[["a", "b", "c"]])
