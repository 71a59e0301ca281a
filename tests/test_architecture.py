"""The rules of doc/architecture.rst that a program can check."""

import ast
import inspect
import pkgutil
import re
import subprocess
import sys
from abc import ABCMeta
from collections import Counter
from importlib import import_module
from pathlib import Path

import sklmulti

ROOT = Path(__file__).parents[1]


def test_imports_point_one_way():
    linter = Path(sys.executable).with_name("lint-imports")
    result = subprocess.run(
        [linter, "--no-cache"], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for path in (ROOT / "sklmulti").rglob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef)
    )
    assert names.most_common(1)[0][1] == 1, names.most_common(3)


def test_the_manual_lists_the_private_names_that_are_overridden():
    parts = pkgutil.walk_packages(sklmulti.__path__, "sklmulti.")
    members = [m for part in parts for m in vars(import_module(part.name)).values()]
    ours = {
        cls: {*vars(cls), *inspect.get_annotations(cls)}
        for cls in members
        if type(cls) in (type, ABCMeta) and cls.__module__.startswith("sklmulti")
    }
    overridden = {
        name
        for cls in ours
        for name in vars(cls)
        if re.match("_[a-z]", name) and name != "_abc_impl"
        if any(name in ours.get(base, ()) for base in cls.__mro__[1:])
    }
    manual = (ROOT / "doc" / "architecture.rst").read_text("utf-8")
    listed = re.search(r"(?s)Subclasses override only (.*?)\.\s", manual)[1]
    assert overridden == set(re.findall(r"``(_\w+)``", listed))
    assert len(overridden) <= 11


def test_dispatched_functions_are_defined_before_they_are_called():
    """lanes.h says why."""
    sources = [path.read_text("utf-8") for path in ROOT.glob("sklmulti/**/*.p[xy][xi]")]
    found = [(s, m) for s in sources for m in re.finditer(r"dispatched (\w+)\(", s)]
    assert found
    for source, match in found:
        assert not re.search(rf"(?<![\w.]){match[1]}\(", source[: match.start()])


def test_the_manual_places_every_folder():
    manual = (ROOT / "doc" / "architecture.rst").read_text("utf-8")
    folders = [path.parent.name for path in ROOT.glob("sklmulti/*/__init__.py")]
    assert "_core" in folders
    assert [name for name in folders if f"``{name}``" not in manual] == []
