import _pyio
import lzma
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from sklmulti.datasets import dump_xmc, load_xmc, make_long_tail_classification


def test_header_sets_the_shape(write):
    dataset = load_xmc(write("4 5 4\n2,0,2 1:3\n 0:-.5 2:0\n1\n0 3:2E-1 1:+7 # why\n"))
    assert_array_equal(
        dataset.data.toarray(),
        [[0, 3, 0, 0, 0], [-0.5, 0, 0, 0, 0], [0, 0, 0, 0, 0], [0, 7, 0, 0.2, 0]],
    )
    assert_array_equal(
        dataset.target.toarray(),
        [[1, 0, 1, 0], [0, 0, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0]],
    )
    assert list(dataset.target_names) == [0, 1, 2, 3]
    assert dataset.data.indices.tolist() == [1, 0, 1, 3]


@pytest.mark.parametrize("header", ["", "2 3 2\n"])
def test_sizes_line_a_file_up_with_another(header, write):
    path = write(header + "1 2:1\n0:4\n")
    assert load_xmc(path).data.shape == (2, 3)
    dataset = load_xmc(path, n_features=7, n_labels=5)
    assert (dataset.data.shape, dataset.target.shape) == ((2, 7), (2, 5))
    with pytest.raises(ValueError, match=r"n_features=2 is less than the 3|below 2"):
        load_xmc(path, n_features=2)
    with pytest.raises(ValueError, match=r"n_labels must be .* got 2\.5"):
        load_xmc(path, n_labels=2.5)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("3 1 1\n0\n\n0\n\n", [1, 0, 1]),
        ("3 1 1\n \n0\n \n \n", [0, 1, 0]),
        ("2 1 1\n0\n\n0\n", [1, 1]),
        ("0\n \n0\n \n", [1, 1]),
        ("0 1 1\n", []),
    ],
)
def test_blank_lines_are_rows_if_the_header_counts_them(text, labels, write):
    assert load_xmc(write(text)).target.toarray().ravel().tolist() == labels


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 2 2\n0 1:1\n", "promises 3 rows and the file has 1"),
        ("3 2 2\n0 1:1\n\n\n\n", "promises 3 rows and the file has 1"),
        ("1 2 2\n0 1:1\n1\n", "promises 1 rows and the file has 2"),
        ("2000000000 2000000000 2000000000\n0\n", "promises 2000000000 rows"),
        ("1000000000000 2 2\n0\n", "line 1: the header claims .* at most 2147483647"),
        ("1 1000000000000 2\n0\n", "line 1: the header claims"),
        ("1 2 2\n0 2:1\n", "line 2: feature '2' is out of range.* below 2"),
        ("1 2 2\n0,2 1:1\n", "line 2: label '2' is out of range"),
        ("0 18446744073709551617:1\n", "line 1: feature .* is out of range"),
        ("0 2:1 1:1 2:3\n", "line 1: feature 2 is given twice"),
        ("0\n-1 1:1\n", "line 2: labels must be .* got '-1'"),
        ("0, 1:1\n", "line 1: labels must be .* got '0,'"),
        ("thé 1:1\n", "line 1: labels must be .* got 'thé'"),
        *[
            (f"0 0:1 {pair}\n", f"line 1: a feature must be .* got '{pair}'")
            for pair in ["1", "1:", ":1", "-1:1", "1:x", "1:0,5", "1:2:3", "1:nan"]
        ],
    ],
)
def test_errors_name_the_file_and_the_fault(text, message, write):
    with pytest.raises(ValueError, match=rf"rows\.txt.*{message}"):
        load_xmc(write(text))


FEATURES, LABELS = "4 3\n2:0.5 0:2\n\n1:1\n0:3\n", "4 2\n1:1 0:1.0\n0:1 1:0\n\n\n"


@pytest.mark.parametrize("mark", ["", "# "])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_split_format(mark, end, write):
    X, Y = ((mark + text).replace("\n", end) for text in (FEATURES, LABELS))
    paths = write(X, "X.txt"), write(Y, "Y.txt")
    dataset = load_xmc(paths[0], labels=paths[1])
    assert_array_equal(
        dataset.data.toarray(), [[2, 0, 0.5], [0, 0, 0], [0, 1, 0], [3, 0, 0]]
    )
    assert_array_equal(dataset.target.toarray(), [[1, 1], [1, 0], [0, 0], [0, 0]])
    wider = load_xmc(paths[0], labels=paths[1], n_features=5, n_labels=6)
    assert (wider.data.shape, wider.target.shape) == ((4, 5), (4, 6))
    for path in paths:
        with pytest.raises(ValueError, match=r"split format: call .*labels="):
            load_xmc(path)


def test_a_comment_of_two_numbers_may_open_an_ordinary_file(write):
    assert load_xmc(write("# 2024 11\n1 2 3\n0 1:1\n")).target.shape == (1, 3)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1 2\n0:1\n", r"X\.txt has 4 rows and .*Y\.txt has 1"),
        ("4 2\n0:1\n", r"Y\.txt: the header promises 4 rows and the file has 1"),
        ("4 2\n2:1\n", r"Y\.txt, line 2: label '2' is out of range"),
        ("4 2\n0,1\n", r"Y\.txt, line 2: a label must be an index, a colon"),
        ("4 2\n0:1 0:1\n", r"Y\.txt, line 2: label 0 is given twice"),
        ("0:1\n", r"Y\.txt, line 1: .*numbers of rows and columns"),
        (FEATURES, "the value 2, .* features first"),
    ],
)
def test_bad_files_in_the_split_format(labels, message, write):
    with pytest.raises(ValueError, match=message):
        load_xmc(write(FEATURES, "X.txt"), labels=write(labels, "Y.txt"))


def test_reads_what_scikit_learn_writes(tmp_path):
    X, Y = make_long_tail_classification(50, 40, 10, random_state=0)
    path = str(tmp_path / "rows.txt")
    dump_svmlight_file(X, Y, path, multilabel=True, comment="a comment")
    dataset = load_xmc(path, n_features=40, n_labels=10)
    expected, _ = load_svmlight_file(path, n_features=40, multilabel=True)
    assert_array_equal(dataset.data.toarray(), expected.toarray())
    assert_array_equal(dataset.target.toarray(), Y.toarray())


@pytest.mark.parametrize("name", ["rows.txt", "rows.gz", "rows.bz2"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.coo_array])
@given(data=st.data())
def test_dump_then_load_is_the_identity(name, container, write, data):
    n, d, k = data.draw(st.tuples(*[st.integers(1, 5)] * 3))
    values = st.floats(allow_nan=False, allow_infinity=False) | st.integers(0, 10**12)
    X = data.draw(arrays(np.float64, (n, d), elements=values, fill=st.just(0)))
    Y = data.draw(arrays(bool, (n, k), fill=st.just(False)))
    path = write("", name)
    with np.errstate(over="ignore", invalid="ignore"):  # the finiteness check sums X
        dump_xmc(container(X), container(Y), path)
    dataset = load_xmc(path)
    assert_array_equal(dataset.data.toarray(), X, strict=True)
    assert_array_equal(dataset.target.toarray().astype(bool), Y, strict=True)


def test_empty_last_rows_survive_an_editor_that_trims(write):
    path = write("")
    dump_xmc([[1], [0], [0]], [[1], [0], [0]], path)
    assert load_xmc(write(path.read_text().strip())).data.shape == (3, 1)


def test_dump_leaves_untidy_input_as_it_is(write):
    X = sparse.csr_matrix(([1.0, 2.0, 3.0, 0.0], [2, 0, 2, 1], [0, 4]))
    Y = sparse.csr_matrix(([0, 1], [0, 1], [0, 2]))
    path = write("")
    dump_xmc(X, Y, path)
    assert path.read_text() == "1 3 2\n1 0:2 2:4\n"
    assert (X.indices.tolist(), Y.nnz) == ([2, 0, 2, 1], 2)


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        ([[1], [2]], [[1]], "X and Y .* samples: 2 and 1"),
        ([[1]], [[0, 2]], "only 0 and 1; got 2"),
        ([[np.nan]], [[1]], "X contains NaN"),
        (sparse.csr_matrix(([1], [5], [0, 1]), shape=(1, 2)), [[1]], "index 5"),
    ],
)
def test_dump_refuses_before_it_writes(X, Y, message, write):
    path = write("precious")
    with pytest.raises(ValueError, match=message):
        dump_xmc(X, Y, path)
    assert path.read_text() == "precious"


def test_citeulike_within_three_times_its_arrays(data_home):
    tracemalloc.start()
    try:
        dataset = load_xmc(data_home / "citeulike-53k" / "train.txt")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    X, Y = dataset.data, dataset.target
    assert (X.shape, Y.shape) == ((20780, 20000), (20780, 52946))
    assert peak < 3 * sum(
        a.nbytes for A in (X, Y) for a in (A.data, A.indices, A.indptr)
    )


@pytest.mark.parametrize(("name", "unpack"), [("a", bytes), ("a.xz", lzma.decompress)])
def test_lines_end_in_line_feeds_on_windows_too(name, unpack, tmp_path, monkeypatch):
    # The Python version of the io module takes its line ends from os.linesep.
    with monkeypatch.context() as windows:
        windows.setattr("os.linesep", "\r\n")
        windows.setattr("builtins.open", _pyio.open)
        windows.setattr("io.TextIOWrapper", _pyio.TextIOWrapper)
        dump_xmc([[2]], [[1]], tmp_path / name)
    assert unpack((tmp_path / name).read_bytes()) == b"1 1 1\n0 0:2\n"
