"""Find which attributes of an ARFF file are its labels."""

import os
import re
from collections import Counter
from numbers import Integral
from pathlib import Path
from typing import Any
from unicodedata import normalize
from xml.etree import ElementTree

from ._arff_syntax import ArffFile
from ._files import FilePath, numbered_lines

_ADVICE = "Pass labels: a Mulan XML file, a list of names or a count."


def find_labels(file: ArffFile, labels: Any) -> tuple[list[int], dict[str, str]]:
    """Return the labels' positions among the attributes, and their parents by name."""
    if labels is None:
        labels = _xml_beside(Path(file.path)) or _count_in_relation(file)
    if isinstance(labels, str | os.PathLike):
        names, parents = _read_xml(labels)
        return sorted(_positions(file, names, os.fspath(labels))), parents
    if not isinstance(labels, Integral):
        names = [normalize("NFC", name) for name in labels]
        return _positions(file, names, "labels"), {}
    count, positions = int(labels), list(range(len(file.attributes)))
    if not 0 < abs(count) <= len(positions):
        raise ValueError(
            f"{file.path} has {len(positions)} attributes, so the count of labels "
            f"cannot be {count}. Pass labels=n for the first n, or -n for the last n."
        )
    return positions[:count] if count > 0 else positions[count:], {}


def _xml_beside(path: Path) -> Path | None:
    """Find a file of labels such as "a.xml" for "a.arff" or "a-train.arff.gz"."""
    for cut in reversed(list(re.finditer(r"[-_.]", path.name))):
        xml = path.with_name(f"{path.name[: cut.start()]}.xml")
        if xml.is_file() and b"<labels" in xml.read_bytes():
            return xml
    return None


def _count_in_relation(file: ArffFile) -> int:
    """Return the count that MEKA writes in the relation's name."""
    counts = re.findall(r"""[\s:'"]-([Cc])\s+(-?\d{1,18})\b""", file.relation)
    if not counts:
        raise ValueError(
            f"{file.path} has no '-C n' in its relation, and no Mulan XML file beside "
            f"it, to say which attributes are labels. {_ADVICE}"
        )
    count = int(min(counts, key=lambda option: option[0])[1])  # -C goes before -c
    # Weka's filters log themselves in the relation, and leave the count as it was.
    if re.search(rf"attribute\.Remove-R1-{count}(?!\d)", file.relation):
        raise ValueError(
            f"{file.path} has '-C {count}' in its relation, which also says that Weka "
            f"then removed the first {count} attributes. {_ADVICE}"
        )
    return count


def _read_xml(path: FilePath) -> tuple[list[str], dict[str, str]]:
    """Return the names in a Mulan XML file, and the parent of each nested one."""
    with numbered_lines(path) as lines:
        text = "".join(line for _, line in lines)
    try:
        elements = ElementTree.fromstring(text.strip()).findall(".//{*}label[@name]")
    except ElementTree.ParseError as error:
        raise ValueError(f"{path} is not a Mulan XML file: {error}.") from error
    if not elements:
        raise ValueError(
            f'{path} is not a Mulan XML file: no <label name="..."> in it.'
        )
    parents = {
        child.attrib["name"]: element.attrib["name"]
        for element in elements
        for child in element.findall("{*}label[@name]")
    }
    return [element.attrib["name"] for element in elements], parents


def _positions(file: ArffFile, names: list[str], source: str) -> list[int]:
    position = {attribute.name: i for i, attribute in enumerate(file.attributes)}
    for name, count in Counter(names).items():
        if name not in position:
            raise ValueError(
                f"{file.path} has no attribute {name!r}, which {source} names. "
                f"{_ADVICE}"
            )
        if count > 1:
            raise ValueError(f"{source} names {name!r} {count} times; name it once.")
    return [position[name] for name in names]
