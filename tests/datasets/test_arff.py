import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.io import arff as scipy_arff

from sklmulti import RerankingClassifier
from sklmulti.datasets import load_arff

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
        ("1,0,cheap,0", "'price' must be a number; got 'cheap'"),
        ("1,0,3,'5%s'", "'iced' must be one of .*got '5%s'"),
        ("1,0,,0", "a value is empty"),
        ("1,0, ,3,0", "a value is empty"),
        ("1,0,3,", "does not fit the 4 attributes"),
        (",0,3,0", "does not fit the 4 attributes"),
        ("1,0,'',0", "must be a number"),
        ("1,0,'?',0", "must be a number"),
        ("{2 1,2 5}", "an index is given twice"),
        ("{-1 1}", "expected values"),
        ("{0_2 1}", "expected values"),
        ("{? 1}", "expected values"),
        ("1,0,1_0,0", "'price' must be a number; got '1_0'"),
        ("{2 \u0661}", "'price' must be a number"),
        ("{2 1", "expected values"),
        ("1,0,3,0,{2}", "row weights are not supported"),
        ("{2 1}, {0.5}", "row weights are not supported"),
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
        ("sweet {" + "a," * 99 + "'b c}", "line 3: expected"),
        ("sweet {'a b','" + "a," * 99 + "b c'}", "label 'sweet' has the values"),
    ],
)
def test_bad_declarations(declaration, message, write):
    with pytest.raises(ValueError, match=message):
        load_arff(write(TEAS.replace("sweet {0,1}", declaration)))


def test_what_weka_takes_for_separators_and_skips(write):
    text = (
        "@relation 'pots: -c -2'\n"
        "@attribute litres REAL [0.5, 12]\n"
        "@attribute metal {iron\tsteel 'cast, old' fer\xa0blanc,}\n"
        "@attribute lid { 0 1 }\n"
        "@attribute oven {0,1},,\n"
        "@data\n"
        "3 steel 1 0\n"
        "0.5\t'cast, old'\t0\t1\n"
        "8, fer\xa0blanc ,1,1,,\n"
        ",,,\n"
        "{0 2 3 1},\n"
    )
    dataset = load_arff(write(text))
    assert dataset.target_names == ["lid", "oven"]
    assert_array_equal(dataset.target.toarray(), [[1, 0], [0, 1], [1, 1], [0, 1]])
    assert_array_equal(
        dataset.data.toarray(),
        [[3, 0, 1, 0, 0], [0.5, 0, 0, 1, 0], [8, 0, 0, 0, 1], [2, 1, 0, 0, 0]],
    )


@pytest.mark.parametrize(
    "start",
    [
        "@data 1,0,2.5,0",
        "@DATA\t1 0 2.5 0 % hot",
        "@data,1,0,2.5,0",
        "@data{0 1,2 2.5}",
    ],
)
def test_the_first_row_may_follow_the_keyword(start, write):
    text = TEAS.replace("@data\n1,0,2.5,0", start)
    assert load_arff(write(text)).data.toarray().tolist() == [[2.5, 0], [4, 1]]
    with pytest.raises(ValueError, match="line 6: 'price' must be a number"):
        load_arff(write(text.replace("2.5", "cheap")))


def test_a_quoted_percent_sign_does_not_excuse_another_encoding(write):
    text = TEAS.replace("price", "'% café'")
    with pytest.raises(ValueError, match=r"not UTF-8 text \(byte 0xe9 on line 4\)"):
        load_arff(write(text.encode("latin-1")))


def test_unknown_labels_become_nan_on_request(write):
    path = write(TEAS + "?,1,3,0\n{1 ?}\n")
    expected = [[1, 0], [0, 0], [np.nan, 1], [0, np.nan]]
    assert_array_equal(load_arff(path, unknown="nan").target.toarray(), expected)
    with pytest.raises(ValueError, match=r'line 9: .*pass unknown="nan"'):
        load_arff(path)
    with pytest.raises(ValueError, match="unknown must be one of"):
        load_arff(path, unknown="ignore")
    with pytest.raises(ValueError, match="'price' must be 0 or 1"):
        load_arff(path, ["price"], unknown="nan")


@pytest.mark.parametrize("name", ["teas.arff", "teas-train.arff", "teas_test.ARFF"])
def test_the_xml_file_beside_it_overrules_the_relation(name, tmp_path):
    (path := tmp_path / name).write_text(TEAS)
    (tmp_path / "tea.xml").write_text('<labels><label name="hot"/></labels>')
    (tmp_path / "teas.xml").write_text("<notes>Not about labels.</notes>")
    assert load_arff(path).target_names == ["hot", "sweet"]
    (tmp_path / "teas.xml").write_text('<labels><label name="iced"/></labels>')
    assert load_arff(path).target_names == ["iced"]
    assert load_arff(path, 1).target_names == ["hot"]


def test_a_count_that_weka_has_outdated_is_refused(write):
    history = "-C 2 -I 0-weka.filters.unsupervised.attribute.Remove-R1-2_teas"
    with pytest.raises(ValueError, match=r"removed the first 2 .* Pass labels"):
        load_arff(write(TEAS.replace("-C 2", history)))


def test_nested_labels_give_parents_by_column(write):
    xml = """<labels xmlns="urn:labels"><label name="sweet">
        <label name="iced"><label name="hot"/></label></label></labels>"""
    dataset = load_arff(write(TEAS), write(xml, "labels.xml"))
    assert dataset.target_names == ["hot", "sweet", "iced"]
    assert dataset.parents == {2: 1, 0: 2}
    assert load_arff(write(TEAS)).parents == {}


def test_parents_suit_the_reranker(write):
    xml = '<labels><label name="hot"><label name="sweet"/></label></labels>'
    rows = "".join(f"{int(i > 9)},{int(i > 19)},{i},{i % 2}\n" for i in range(30))
    teas = load_arff(write(HEADER + rows), write(xml, "labels.xml"))
    model = RerankingClassifier(parents=teas.parents).fit(teas.data, teas.target)
    hot, sweet = model.predict_proba(teas.data).T
    assert (sweet <= hot).all()


@given(
    st.lists(st.text("ab ,'\"%{}\\\t\n", min_size=1), min_size=3, unique=True),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_reads_what_liac_arff_writes(write, values, number):
    arff = pytest.importorskip("arff")
    values = [f"{value} " for value in values]  # it quotes a value that has a space
    attributes = [("y", ["0", "1"]), ("x", "REAL"), ("v", values)]
    rows = [["1", number, value] for value in values]
    text = arff.dumps({"relation": "r", "attributes": attributes, "data": rows})
    dataset = load_arff(write(text), 1)
    assert dataset.feature_names == ["x", *(f"v={value}" for value in values)]
    assert_array_equal(dataset.data[:, 1:].toarray(), np.eye(len(values)))
    assert dataset.data[0, 0] == number


def test_medical_finds_its_diagnoses(data_home):
    names = load_arff(data_home / "medical" / "medical-train.arff").target_names
    assert [name[:6] for name in names] == ["Class-"] * 45


def test_music_agrees_with_scipy(data_home):
    path = data_home / "meka" / "Music.arff"
    records, header = scipy_arff.loadarff(path)
    expected = np.array(records.tolist()).astype(float)
    dataset = load_arff(path)
    assert dataset.target_names + dataset.feature_names == header.names()
    assert_array_equal(dataset.target.toarray(), expected[:, :6])
    assert_array_equal(dataset.data.toarray(), expected[:, 6:])
