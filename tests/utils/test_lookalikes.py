import json
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklmulti import OneVsAllClassifier
from sklmulti._utils.targets import aligned_target, encode_target
from sklmulti.datasets import load_fasttext

WORDS = ["rice", "oven", "pan", "salt", "tea", "milk", "egg", "jam"]
ROWS = [list(row) for size in (1, 2, 3) for row in combinations(WORDS, size)]


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
@pytest.mark.parametrize(
    "show",
    [
        *(s.join for s in [", ", " + ", *",;|\uff0c\u3001\uff1b/+"]),
        repr,
        json.dumps,
        lambda row: repr(frozenset(row)),
        lambda row: repr([{"name": tag} for tag in row]),
        lambda row: f"[{', '.join(row)}]",
        lambda row: f"<{'><'.join(row)}>",
    ],
)
def test_joined_tags_name_the_parser(form, show):
    with pytest.raises(ValueError, match=r"parse_tags.*LabelEncoder"):
        encode_target(form([show(row) for row in ROWS]))


@pytest.mark.parametrize(
    "y",
    [
        ["rice,oven", "rice", "oven"],
        ["rice,oven", "rice", np.nan, "oven"],
        [["rice,oven"], ["rice"], ["oven"]],
        ["[1, 5]", "[2]", "[]"],
        ["[0, 1, 0]", "[1, 0, 1]"],
        [",".join(row) for row in ROWS if len(row) > 1]
        + [",".join(row[::-1]) for row in ROWS if len(row) > 1],
    ],
)
def test_few_rows_and_tags_that_are_never_alone(y):
    with pytest.raises(ValueError, match="several tags in one string"):
        encode_target(y)


@pytest.mark.parametrize(
    "classes",
    [[" ".join(row) for row in ROWS], ["rock", "pop", "rock/pop"], ["A", "B", "A+B"]],
)
def test_classes_that_may_be_joined_tags_fit_with_a_warning(classes):
    X, y = np.tile(np.eye(len(classes)), (2, 1)), 2 * classes
    with pytest.warns(UserWarning, match=r"parse_tags\(y, sep='[ /+]'\)"):
        model = OneVsAllClassifier().fit(X, y)
    assert model.predict(X).tolist() == y


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "classes",
    [
        ["folk", "blues", "folk blues"],
        ["C", "C++", "A+", "N/A", "HIV/AIDS"],
        [f"{kind}/{word}" for kind in ("image", "text", "audio") for word in WORDS],
        [f"{day}/{month}/2020" for day in range(1, 9) for month in range(1, 9)],
        ["(0, 1)", "(1, 0)", "(1, 1)"],
        ["(255, 0, 0)", "(0, 255, 0)"],
        ["<5", "<unk>", "<none>"],
        ["Smith, J.", "Smith, A.", "Jones, J.", "Smith"],
        [f"{last}, {first}" for last, first in permutations(WORDS, 2)] + ["a, b, Jr."],
        ["Paris, France", "Lyon, France", "France", "Rome, Italy", "Italy"],
        ["[0, 10]", "[10, 20]", "(20, 30]", "(1, 2)"],
        ["[deleted]", "(none)", "{other}"],
        ["blue", "green", "blue green", "red"],
        ["1,000", "2,000", "500"],
        [*WORDS, *"abcdefgh", "salt, tea"],
        [" ".join(pair) for pair in product(["red", "old", "hot"], WORDS)] + WORDS,
        [  # every node of a binary tree, as its path
            "|".join("".join(path[: i + 1]) for i in range(depth))
            for depth in range(1, 6)
            for path in product("lr", repeat=depth)
        ],
        ["TRUE", "FALSE"],
        [",", ";", "|", " ", ""],
    ],
)
def test_ordinary_classes_still_fit(classes):
    assert encode_target(classes).labels.tolist() == sorted(classes)


def test_the_classes_of_a_fitted_model_are_not_doubted():
    classes = np.array(["a", "a,b", "b"])
    assert_array_equal(
        aligned_target(classes, classes, "classes").indicator.toarray(), np.eye(3)
    )
    with pytest.raises(ValueError, match=r"y is 1-D.*parse_tags"):
        aligned_target(["a,b", "c,d"], classes, "tags")


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame])
@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("1", "0"), ("Yes", "No")])
def test_words_for_true_and_false_say_how_to_convert(form, yes, no):
    y = form([[yes, no, no], [no, yes, yes]])
    with pytest.raises(ValueError, match=rf"np\.asarray\(y\) == '{yes}'"):
        encode_target(y)
    converted = encode_target(np.asarray(y) == yes).indicator
    assert_array_equal(converted.toarray(), [[1, 0, 0], [0, 1, 1]])


def test_such_words_can_be_tags():
    for rows in [{"true", "false"}, {"true"}], [["true"], ["false"]]:
        assert encode_target(rows).labels.tolist() == ["false", "true"]


@pytest.mark.parametrize("n_rows", [500, None])
@pytest.mark.parametrize("separator", ",|")
def test_cooking(data_home, n_rows, separator):
    rows = load_fasttext(data_home / "cooking" / "cooking.train").target[:n_rows]
    with pytest.raises(ValueError, match="parse_tags"):
        encode_target([separator.join(sorted(row)) for row in rows])
    assert encode_target([min(row).replace("-", " ") for row in rows]).kind == "classes"
