import io
import json
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklmulti.datasets import parse_tags

TAGS = st.text(min_size=1).map(lambda tag: normalize("NFC", tag).strip()).filter(bool)


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("rice,oven", {"rice", "oven"}),
        (" rice ,\xa0cast iron,rice,, ", {"rice", "cast iron"}),
        ('"salt, coarse", 9" pan', {"salt, coarse", '9" pan'}),
        ("cast\xa0iron,cast  iron", {"cast iron"}),
        ("baker's yeast,[deleted]", {"baker's yeast", "[deleted]"}),
        ("[deleted]", {"[deleted]"}),
        ("cafe\u0301,caf\xe9", {"café"}),
        ("['rice' 'oven'\n 'pan']", {"rice", "oven", "pan"}),
        ("[np.str_('rice'), u'oven']", {"rice", "oven"}),
        ("('rice',)", {"rice"}),
        ("frozenset({'rice'})", {"rice"}),
        ("array(['rice',\n 'pan'], dtype='<U4')", {"rice", "pan"}),
        ("['np.where(x)', 'nan', 7]", {"np.where(x)", "nan", "7"}),
        ("<tea><c++> <cast iron><nan>", {"tea", "c++", "cast iron", "nan"}),
        ("<unk>", {"<unk>"}),
        ("[rice, baker's yeast (dry)]", {"rice", "baker's yeast (dry)"}),
        ("java,null", {"java", "null"}),
        ("['rice', None, nan, <NA>, np.float64(nan), '']", {"rice"}),
        ("['rice' nan None 'pan']", {"rice", "pan"}),
        ('["rice", null, NaN]', {"rice"}),
        ("{rice,NULL}", {"rice"}),
        *[(empty, set()) for empty in ["nan", "None", "<NA>", "[nan]", "frozenset()"]],
        *[(empty, set()) for empty in ["", " ", "[]", "set()", None, np.nan, pd.NA]],
    ],
)
def test_one_cell_among_others(cell, tags):
    assert parse_tags([cell, "a,b"]) == [tags, {"a", "b"}]


@pytest.mark.parametrize(
    ("cells", "tags"),
    [
        (["[3, 10]", "[]", "[7 8]", "[np.int64(2)]"], [{3, 10}, set(), {7, 8}, {2}]),
        (["[0, 1]", "[1]", "(2, None)"], [{0, 1}, {1}, {2}]),
        (["[0, 1]", "[1, 2]"], [{0, 1}, {1, 2}]),
        (["[250.00, 1_0]", "[401]"], [{"250.00", "1_0"}, {"401"}]),
        (["[a, b]", "[a]", "nan"], [{"a", "b"}, {"a"}, set()]),
        (["[a, b]", "[a]", "c"], [{"a", "b"}, {"a"}, {"c"}]),
        (["<tea><milk>", "<tea>", None], [{"tea", "milk"}, {"tea"}, set()]),
        (["<2><3>", "<4>"], [{"2", "3"}, {"4"}]),
        (["[cast iron, 2]", "[oven]"], [{"cast iron", "2"}, {"oven"}]),
        (['{rice,"salt, coarse"}', None], [{"rice", "salt, coarse"}, set()]),
    ],
)
def test_columns_of_lists_without_quotes(cells, tags):
    assert parse_tags(cells) == tags


@pytest.mark.parametrize(
    "show",
    [
        repr,
        json.dumps,
        lambda tags: repr(set(tags)),
        lambda tags: repr(frozenset(tags)),
        lambda tags: repr([*tags, np.nan]),
        lambda tags: repr(np.array(tags, object)),
        lambda tags: str(np.array([None, *tags], object)),
    ],
)
@given(st.lists(st.lists(TAGS, max_size=3), max_size=3))
def test_printed_lists_come_back(show, rows):
    rows = [["tea"], *rows]  # or else they might all be lists of "0" and "1"
    assert parse_tags(map(show, rows)) == [set(row) for row in rows]


@pytest.mark.parametrize("sep", [";", "|", " ", "::", "\n", "、", "/"])
def test_other_separators(sep):
    assert parse_tags([f"a,b{sep}{sep}c", "d"], sep) == [{"a,b", "c"}, {"d"}]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow.csv"])
def test_a_column_of_a_csv_file(library):
    text = b'id,tags\n1,"rice, oven"\n2,\n3,pan\n'
    frame = pytest.importorskip(library).read_csv(io.BytesIO(text))
    assert parse_tags(frame["tags"]) == [{"rice", "oven"}, set(), {"pan"}]
    with pytest.raises(ValueError, match="must be one column"):
        parse_tags(frame)


def test_equal_cells_give_separate_sets():
    first, second = parse_tags(["a", "a"])
    assert first is not second


@pytest.mark.parametrize(
    ("strings", "message"),
    [
        ("a,b", "one string per sample"),
        (["a", 1.5], "Row 1 of strings is 1.5, which is not a string"),
        (["a", "['a', 'b"], "Row 1 .* unclosed"),
        (["['a', 'b]"], "Row 0 .* unclosed"),
        (["['a' ... 'z']"], "cut short"),
        (['"a, b'], "unclosed"),
        (["[a, b]", "[a, c"], "Row 1 .* unclosed"),
        (["[a, b, ...]"], "cut short"),
        (["<tea><mi"], "cut short"),
        (["a;b", "a", "b"], "Pass sep=';'"),
        (["a、b", "a", "b"], "Pass sep='、'"),
        (["[{'id': 1, 'name': 'Noir'}]"], "Row 0 .* holds the dict .* pick the part"),
        (['{"/m/b2": "Farce"}'], "holds the dict"),
        (["[('a', 0.9)]"], r"holds the tuple \('a', 0.9\)"),
        (["[['a'], ['b']]"], "holds the list"),
        (["['a', 0.9]"], "holds the float 0.9"),
        (["[(a, 0.9)]"], "nested"),
        (["[{1, Noir}]"], "nested"),
        (["{a: 1, b: 2}"], "nested"),
        (["Counter({'a': 1, 'b': 1})"], "nested"),
        (["[" * 5000 + "'a'" + "]" * 5000], "nested"),
    ],
)
def test_bad_columns(strings, message):
    with pytest.raises(ValueError, match=message):
        parse_tags(strings)


@pytest.mark.parametrize("dtype", [int, float, bool])
@pytest.mark.parametrize(
    "show",
    [
        str,
        repr,
        lambda row: repr(list(row)),
        lambda row: json.dumps(row.tolist()),
        lambda row: ",".join(map(str, row)),
        lambda row: str(0.9 * row),
    ],
)
def test_the_rows_of_a_matrix_are_refused(show, dtype):
    with pytest.raises(ValueError, match="equally long lists of 0 and 1"):
        parse_tags([*map(show, np.eye(3, dtype=dtype)), None])


def test_a_separator_that_may_be_part_of_a_tag_is_a_warning():
    with pytest.warns(UserWarning, match="Pass sep='/'"):
        assert parse_tags(["rock/pop", "rock", "pop"])[0] == {"rock/pop"}


@pytest.mark.parametrize("sep", ["", None])
def test_bad_separators(sep):
    with pytest.raises(ValueError, match="sep must be"):
        parse_tags(["a"], sep)
