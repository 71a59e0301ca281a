import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import arff as scipy_arff

from sklmulti.datasets import load_arff

pytest.importorskip("arff")

HEADER = """\
@relation 'teas: -C 2'
@attribute hot {0,1}
@attribute sweet {0,1}
@attribute price numeric
@attribute iced {0,1}
@data
"""
TEAS = HEADER + "1,0,2.5,0\n0,0,4,1\n"


def test_every_kind_of_attribute_in_dense_and_sparse_rows(write):
    text = r"""% Teas
        @RELATION "my teas"
        @ATTRIBUTE 'brewer\'s time' INTEGER  % minutes
        @Attribute "50% off" {YES,NO}
        @attribute cups{2, 10, 1}
        @attribute leaf { 'black, cut' , "it's green" }
        @attribute loose {1,0}
        @attribute 好 {1,0}
        @attribute hot {false,TRUE}
        @attribute sweet real
        @DATA
        2.5, NO, 1, "it's green", 0, 0, TRUE, 1
        % What a sparse row leaves out has its first value.
        {}
        {2 10, 0 -1, 5 0} % unsorted
        ?,?,?,'black, cut',1,1,false,0
    """
    dataset = load_arff(write(text), ["hot", "好", "sweet"])
    assert dataset.feature_names == [
        "brewer's time",
        "50% off=NO",
        *["cups=2", "cups=10", "cups=1"],
        "leaf=it's green",
        "loose",
    ]
    assert_array_equal(
        dataset.data.toarray(),
        [
            [2.5, 1, 0, 0, 1, 1, 0],
            [0, 0, 1, 0, 0, 0, 1],
            [-1, 0, 0, 1, 0, 0, 1],
            [*[np.nan] * 5, 0, 1],
        ],
    )
    assert dataset.target_names == ["hot", "好", "sweet"]
    assert_array_equal(
        dataset.target.toarray(), [[1, 0, 1], [0, 1, 0], [0, 0, 0], [0, 1, 0]]
    )


@pytest.mark.parametrize(
    ("relation", "labels", "names"),
    [
        ("-C 2", None, ["hot", "sweet"]),
        ("-C -1 -split 3", None, ["iced"]),
        ("-C 2", 1, ["hot"]),
        ("-C 2", np.int64(-1), ["iced"]),
        ("", ("iced", "hot"), ["iced", "hot"]),
    ],
)
def test_choice_of_labels(relation, labels, names, write):
    dataset = load_arff(write(TEAS.replace("-C 2", relation)), labels)
    columns = {"hot": [1, 0], "sweet": [0, 0], "price": [2.5, 4], "iced": [0, 1]}
    assert dataset.target_names == names
    assert dataset.target.T.toarray().tolist() == [columns.pop(name) for name in names]
    assert dataset.data.T.toarray().tolist() == list(columns.values())


@pytest.mark.parametrize("namespace", ["", ' xmlns="urn:labels"'])
def test_xml_may_nest_labels_and_overrules_the_relation(namespace, write):
    xml = f'<labels{namespace}><label name="iced"><label name="hot"/></label></labels>'
    labels = write("\ufeff" + xml, "labels.xml")
    assert load_arff(write(TEAS), labels).target_names == ["hot", "iced"]


@pytest.mark.parametrize("xml", ["hot,sweet", "<labels/>"])
def test_other_files_are_not_taken_for_mulan_xml(xml, write):
    with pytest.raises(ValueError, match=r"labels\.xml is not a Mulan XML file"):
        load_arff(write(TEAS), write(xml, "labels.xml"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "no '-C n' in its relation"),
        (0, "cannot be 0"),
        (-5, "4 attributes, so the count of labels cannot be -5"),
        (True, "labels must be .* got True"),
        ([], "labels must be"),
        (["cold"], "no attribute 'cold'"),
        (["hot", "hot"], "'hot' 2 times"),
        (["price"], r"line 7: label 'price' must be 0 or 1; got 2\.5"),
    ],
)
def test_bad_labels(labels, message, write):
    with pytest.raises(ValueError, match=message):
        load_arff(write(TEAS.replace("-C 2", "")), labels)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,?,3,0", r"label 'sweet' must be 0 or 1; got \?"),
        ("{0 ?}", r"label 'hot' must be 0 or 1; got \?"),
        ("1,0,3", "does not fit the 4 attributes"),
        ("{4 1}", "does not fit the 4 attributes"),
        ("{0 1,2}", "expected values"),
        ("1,0,'3,0", "expected values"),
        ("1,0,cheap,0", "float: 'cheap'"),
        ("1,0,3,'5%s'", "value 5%s not found"),
    ],
)
def test_bad_rows(row, message, write):
    with pytest.raises(ValueError, match=rf"rows\.txt, line 9: .*{message}"):
        load_arff(write(f"{TEAS}{row}\n0,0,1,0\n"))


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("name string", "line 3: .*not supported.*name string"),
        ("hot real", "line 3: attribute 'hot' is declared twice"),
        ("sweet {0,0}", "line 3: 'sweet' must list each value once"),
        ("sweet {a,b}", r"label 'sweet' has the values \['a', 'b'\]"),
        ("sweet {" + "a," * 99 + "b c}", "line 3: expected"),
        ("sweet {'a b','" + "a," * 99 + "b c'}", "label 'sweet' has the values"),
    ],
)
def test_bad_declarations(declaration, message, write):
    with pytest.raises(ValueError, match=message):
        load_arff(write(TEAS.replace("sweet {0,1}", declaration)))


def test_without_liac_arff(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "arff", None)
    with pytest.raises(ImportError, match=r"pip install 'sklmulti\[arff\]'"):
        load_arff(write(TEAS))


def test_music_agrees_with_scipy(data_home):
    path = data_home / "meka" / "Music.arff"
    records, header = scipy_arff.loadarff(path)
    expected = np.array(records.tolist()).astype(float)
    dataset = load_arff(path)
    assert dataset.target_names + dataset.feature_names == header.names()
    assert_array_equal(dataset.target.toarray(), expected[:, :6])
    assert_array_equal(dataset.data.toarray(), expected[:, 6:])
