"""What holds for all three readers."""

import bz2
import gzip
import lzma
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from sklmulti.datasets import load_arff, load_fasttext, load_xmc

SAMPLES = {
    load_xmc: "# résumé\n3 4 3\n0,2 1:0.25 3:2\n 0:1\n1\n",
    load_fasttext: "__label__thé __label__绿茶 très chaud\nдля двоих\n",
    load_arff: (
        "% résumé\n@relation 'r: -C 1'\n@attribute thé {0,1}\n@attribute 温度 integer\n"
        "@attribute kind {noir,'vert'}\n@data\n1,80,vert\n{1 95}\n"
    ),
}
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines at the end": lambda text: text + "\n \n\n",
    "blank lines between": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last newline": lambda text: text.rstrip("\n"),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}
PIECES = [
    *" \t\n\r\0,:{}'\"%#?\\-.e09é",
    *["1e999", "nan", "9" * 30, "2147483647", "@data", "@attribute", "__label__"],
]

each_reader = pytest.mark.parametrize("read", SAMPLES)
each_compression = pytest.mark.parametrize(
    ("module", "name"),
    [(gzip, "rows.gz"), (gzip, "ROWS.GZ"), (bz2, "rows.bz2"), (lzma, "rows.xz")],
)


def plain(dataset):
    return {
        key: value.toarray().tolist() if sparse.issparse(value) else value
        for key, value in dataset.items()
    }


@pytest.mark.parametrize(
    ("read", "how"),
    # To fastText, a carriage return is white space.
    [
        (r, how)
        for r in SAMPLES
        for how in SAVED_AS
        if (r, how) != (load_fasttext, "cr")
    ],
)
def test_the_way_a_file_is_saved_changes_nothing(read, how, write):
    expected = plain(read(write(SAMPLES[read])))
    assert plain(read(write(SAVED_AS[how](SAMPLES[read])))) == expected


@each_reader
@each_compression
def test_compressed_files(read, module, name, write):
    packed = write(module.compress(SAMPLES[read].encode("utf-8-sig")), name)
    assert plain(read(str(packed))) == plain(read(write(SAMPLES[read])))


@each_reader
@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-12], lambda b: b[2:], lambda b: b[:10] + b"\xff" * 9 + b[19:]],
)
@each_compression
def test_damaged_compressed_files(read, damage, module, name, write):
    path = write(damage(module.compress(SAMPLES[read].encode())), name)
    with pytest.raises(ValueError, match=f"{name} is not a whole {name[4:]} file"):
        read(path)


@each_reader
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("n_blank_lines", [0, 9000])
def test_other_encodings_are_refused(read, encoding, n_blank_lines, write):
    text = SAMPLES[read].encode("ascii", "replace").decode() + "\n" * n_blank_lines
    with pytest.raises(ValueError, match=r"rows\.txt is not UTF-8"):
        read(write((text + "é\n").encode(encoding)))


@pytest.mark.parametrize(("read", "mark"), [(load_arff, b"%"), (load_xmc, b"#")])
def test_comments_may_be_in_any_encoding(read, mark, write):
    comment = mark + " Jürgen's thé\n".encode("latin-1")
    content = comment + SAMPLES[read].encode().replace(b"\n", b" " + comment)
    assert plain(read(write(content))) == plain(read(write(SAMPLES[read])))


@each_reader
def test_empty_file(read, write):
    with pytest.raises(ValueError, match=r"rows\.txt has no (rows|@data)"):
        read(write("\n"))


@each_reader
def test_a_number_is_not_taken_for_a_file_descriptor(read):
    with pytest.raises(ValueError, match="path must be a path; got 0"):
        read(0)


@each_reader
@settings(max_examples=200)
@given(data=st.data())
def test_a_damaged_file_gives_sound_data_or_names_itself(read, write, data):
    text = SAMPLES[read]
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(text)))
        stop = start + data.draw(st.integers(0, 3))
        piece = data.draw(st.sampled_from(PIECES) | st.text(max_size=3))
        text = text[:start] + piece + text[stop:]
    try:
        dataset = read(write(text))
    except ValueError as error:
        dataset = str(error)

    if isinstance(dataset, str):
        assert "rows.txt" in dataset
    elif read is load_fasttext:
        assert len(dataset.data) == len(dataset.target)
    else:
        dataset.data.check_format()
        dataset.target.check_format()
        assert dataset.target.shape == (
            dataset.data.shape[0],
            len(dataset.target_names),
        )
        assert (dataset.target.data == 1).all()
