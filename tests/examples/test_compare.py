import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from sklmulti.datasets import dump_xmc

SCRIPT = Path(__file__).parents[2] / "examples" / "compare.py"


@pytest.fixture
def compare(monkeypatch, capsys):
    """Run the script; return its first line, and each model's P@1."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), *map(str, arguments)])
        runpy.run_path(str(SCRIPT), run_name="__main__")
        summary, _, _, *rows = capsys.readouterr().out.splitlines()
        return summary, {
            r[:30].strip(): float(r.split()[-4].split("/")[0]) for r in rows
        }

    return run


def test_xmc_files(compare, small, tmp_path):
    X, Y = small
    dump_xmc(X[:90], Y[:90], tmp_path / "train")
    dump_xmc(X[90:], Y[90:], tmp_path / "test")
    summary, precision = compare(tmp_path / "train", tmp_path / "test")
    assert summary.startswith("90 training and 30 test rows, 20 features, 7 labels")
    assert len(precision) == 10
    assert min(precision.values()) > 100 * Y[90:].mean()


def test_multiclass_fasttext_files(compare, tmp_path):
    words = np.tile(["bread", "crème", "汤"], 12)
    path = tmp_path / "texts"
    path.write_text("".join(f"__label__{w} {w}\n" for w in words), "utf-8")
    summary, precision = compare(path, path)
    assert "3 classes" in summary
    assert "OneVsOne" in precision
    assert set(precision.values()) == {100}


def test_a_name_and_its_arff_files_agree(compare, data_home):
    folder = data_home / "emotions"
    files = folder / "emotions-train.arff", folder / "emotions-test.arff"
    summary, precision = compare("emotions")
    assert "72 features, 6 labels" in summary
    assert compare(*files) == (summary, precision)


def test_a_missing_file_is_a_message(compare, tmp_path, capsys):
    with pytest.raises(SystemExit):
        compare(tmp_path / "absent", tmp_path / "absent")
    assert "absent" in capsys.readouterr().err
