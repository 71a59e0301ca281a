import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from sklmulti import RobustHingeClassifier
from sklmulti.datasets import load_fasttext
from sklmulti.metrics import f1_scorer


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
    assert dataset.target == [{"tea", "milk"}, {"café", "Ärger"}, set(), {"茶"}]
    assert dataset.target_names == ["café", "milk", "tea", "Ärger", "茶"]


def test_only_ascii_white_space_splits_and_only_a_line_feed_ends_a_row(write):
    text = "__label__red\xa0wine a\u2028b\fc\x85d\re\n__label__red\u3000rice f\0g\x1fh"
    with pytest.warns(UserWarning, match="such as 'red.xa0wine'.* a plain space"):
        dataset = load_fasttext(write(text))
    assert dataset.data == ["a\u2028b c\x85d e", "f g\x1fh"]
    assert dataset.target == [{"red\xa0wine"}, {"red\u3000rice"}]


def test_carriage_returns_alone_are_not_taken_for_one_row(write):
    with pytest.raises(ValueError, match="carriage returns alone"):
        load_fasttext(write("__label__a b\r__label__c d"))


def test_files_joined_end_to_end_keep_every_tag(write):
    assert load_fasttext(write("\ufeff__label__a b\n" * 2)).target == [{"a"}, {"a"}]


def test_another_prefix(write):
    path = write("#rice boil it __label__x\n")
    dataset = load_fasttext(path, label_prefix="#")
    assert (dataset.data, dataset.target) == (["boil it __label__x"], [{"rice"}])
    for prefix in ("", "a b", None):
        with pytest.raises(ValueError, match="label_prefix must be"):
            load_fasttext(path, label_prefix=prefix)


@pytest.mark.parametrize(
    "content",
    [
        "#rice boil it\n",
        "text,tags\nboil it,rice\n",
        "__label__a b\n".encode("utf-16-le"),
    ],
)
def test_a_file_without_a_tag_names_the_prefix(content, write):
    with pytest.raises(ValueError, match=r"has no tag.*label_prefix='__label__'"):
        load_fasttext(write(content))


@pytest.mark.parametrize(
    "tags", ["#a #b x\n#b y\n", "#a #b x\n#b #c y\n", "#a x\n#b y\n"]
)
def test_the_target_suits_the_default_cv(tags, write):
    dataset = load_fasttext(write(tags * 10), label_prefix="#")
    model = make_pipeline(CountVectorizer(token_pattern=r"\w"), RobustHingeClassifier())
    scores = cross_val_score(model, dataset.data, dataset.target, error_score="raise")
    assert scores.tolist() == [1] * 5
    grid = {"robusthingeclassifier__alpha": [0.1, 1]}
    search = GridSearchCV(model, grid, scoring=f1_scorer("micro"), error_score="raise")
    assert search.fit(dataset.data, dataset.target).best_score_ == 1


def test_a_prefix_without_a_tag(write):
    with pytest.raises(ValueError, match=r"rows\.txt, line 2: __label__ has no tag"):
        load_fasttext(write("__label__a b\n__label__ tea milk\n"))


def test_cooking(data_home):
    train = load_fasttext(data_home / "cooking" / "cooking.train")
    test = load_fasttext(data_home / "cooking" / "cooking.valid")
    assert (len(train.data), len(test.data)) == (12404, 3000)
    assert len({*train.target_names, *test.target_names}) == 736
