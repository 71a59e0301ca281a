import pytest

from sklmulti.datasets import load_fasttext


def test_tags_stand_anywhere_and_rows_may_lack_tags_or_text(write):
    dataset = load_fasttext(
        write(
            "__label__tea __label__milk which  goes first\n"
            "is __label__café\tbitter __label__café __label__Ärger\n"
            "nothing here is a my__label__tag\n"
            "__label__茶\n"
        )
    )
    assert dataset.data == [
        "which goes first",
        "is bitter",
        "nothing here is a my__label__tag",
        "",
    ]
    assert dataset.target == [["tea", "milk"], ["café", "Ärger"], [], ["茶"]]
    assert dataset.target_names == ["café", "milk", "tea", "Ärger", "茶"]


def test_only_line_ends_end_a_row(write):
    assert load_fasttext(write("a\u2028b\x0cc\x85d\n")).data == ["a b c d"]


def test_a_prefix_without_a_tag(write):
    with pytest.raises(ValueError, match=r"rows\.txt, line 2: __label__ has no tag"):
        load_fasttext(write("__label__a b\n__label__ tea milk\n"))


def test_cooking(data_home):
    train = load_fasttext(data_home / "cooking" / "cooking.train")
    test = load_fasttext(data_home / "cooking" / "cooking.valid")
    assert (len(train.data), len(test.data)) == (12404, 3000)
    assert len({*train.target_names, *test.target_names}) == 736
