"""Download and cache the Mulan data sets."""

import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from sklearn.utils import Bunch

from .._utils.params import BOOLEAN, NONE, one_of
from ._arff import load_arff
from ._files import PATH, FilePath

_URL = (
    "https://raw.githubusercontent.com/tsoumakas/mulan/"
    "43f6389095ad71984264db4387a8074b22bc7d4a/data/multi-label"
)
_TIMEOUT_SECONDS = 30
_MAX_BYTES = 2**23  # over twice the largest file
_SHA256 = {
    "bibtex": {
        "train": "8dcc9de6e0b2cebaec8c1f4fac78431adeeb73cfd3ab879b530a66d366e59174",
        "test": "9b03329cde64d3f994bdf7fbbac3f3b10fe185c311cb9ae725475f59c7f3f922",
        "labels": "08fe20013c1e75dcf1888c185f5187c95e76495b8518ce289b4d3afce38d1232",
    },
    "delicious": {
        "train": "030186cdb542ebdd32052fcdbb1ebe30115b3a22518c1b4b198c45eb827aebe1",
        "test": "2dfb01723a819914b0ca83361177ed413ce3f2169851d9f228d4692915d63944",
        "labels": "4e0c0f93c7d86a39b9fca4aaefaa00e9428f2c80277732dfbf03ca48e2c14da2",
    },
    "emotions": {
        "train": "bbe704106c79bb8fb99c1d1d2e9bde081d6a2daeb01f100862f11fd91a3c1f98",
        "test": "f13d4b746b7b5c8eb484bd751d6ac463d4560dff998a93516a5c1fe35daf6c8f",
        "labels": "dbce8e6ccbbb2fcbfd9e9edbb230d7ed12692c6e13f59fdbc0161fa9b6cf2dc0",
    },
    "enron": {
        "train": "2988cefc1cdf7a8004a20ef84615cc8fa1b5d7434c16687283b41454e2d9d194",
        "test": "2f3aad54a8f54caaab4ab01246fe9dd385ba944a2633028f52747b57eac5474e",
        "labels": "ed40c92d7f613eed51714912cab10dddc4ce456262137d8fef230d44c7f4457b",
    },
    "medical": {
        "train": "c764f45756ab1c553b8b4eaaf5605a5610a43bbbcf37492d0f1a12bf9c9e2244",
        "test": "6be472e75a6c0b0916187f343a398011b1b26f8f0ddc682c575312ad3532f6c4",
        "labels": "51fa9d5c09e48caff3f0a0c75db1c9aa85944f8e35451f3ad8bd56fc422286ce",
    },
    "yeast": {
        "train": "e759dc991ff54694a4ff9c4314f3be0d6fd2b1994a4b563f57e416394c6aebbd",
        "test": "4aaac102bff9669a765bf0b378602e5cc8c3b181048282e2f003117b496d552a",
        "labels": "c3056cc26444b5158b1588d1b73bec9c45429e10f0957ad085903423cb81f247",
    },
}


def fetch_mulan(
    name: str,
    *,
    subset: str = "train",
    data_home: FilePath | None = None,
    download_if_missing: bool = True,
) -> Bunch:
    """Load a data set of the Mulan project, downloading it on first use.

    Files come from a fixed commit of Mulan's repository, and their SHA-256 is checked
    on every call. A complete cache needs neither a network nor write access.

    Parameters
    ----------
    name : {"bibtex", "delicious", "emotions", "enron", "medical", "yeast"}
        The data set.
    subset : {"train", "test"}, default="train"
        The part of Mulan's split.
    data_home : str or path-like, default=None
        The cache, with one folder per data set. By default the environment variable
        ``SKLMULTI_DATA``, or else ``~/sklmulti_data``.
    download_if_missing : bool, default=True
        If False, a file that is not in the cache is an error.

    Returns
    -------
    dataset : :class:`~sklearn.utils.Bunch`
        With `data`, `target`, `feature_names`, `target_names` and `parents`, as from
        :func:`load_arff`.

    Raises
    ------
    OSError
        If a file is corrupt, or is missing and cannot be downloaded. The message says
        which files to put where.

    Examples
    --------
    >>> from sklmulti.datasets import fetch_mulan
    >>> fetch_mulan("bibtex", subset="test").target.shape  # doctest: +SKIP
    (2515, 159)

    To fill the cache of a machine with no network, ask what it lacks:

    >>> fetch_mulan("yeast", data_home="empty", download_if_missing=False)
    Traceback (most recent call last):
    OSError: download_if_missing is False. Put these files in empty...yeast:
      https://.../yeast/yeast-train.arff
      https://.../yeast/yeast.xml
    """
    one_of(*_SHA256).check("name", name)
    one_of("train", "test").check("subset", subset)
    (NONE | PATH).check("data_home", data_home)
    BOOLEAN.check("download_if_missing", download_if_missing)
    if data_home is None:
        data_home = os.environ.get("SKLMULTI_DATA") or "~/sklmulti_data"
    folder = Path(data_home).expanduser() / name
    rows, labels = folder / f"{name}-{subset}.arff", folder / f"{name}.xml"
    digests = {rows: _SHA256[name][subset], labels: _SHA256[name]["labels"]}

    missing = {p: f"{_URL}/{name}/{p.name}" for p in digests if not p.exists()}
    advice = "\n  ".join([f"Put these files in {folder}:", *missing.values()])
    if missing and not download_if_missing:
        raise OSError(f"download_if_missing is False. {advice}")
    try:
        # Nothing is written until every file has arrived whole.
        contents = {
            path: _download(url, digests[path]) for path, url in missing.items()
        }
        for path, content in contents.items():
            _write_atomically(path, content)
    except (OSError, HTTPException) as error:
        raise OSError(f"Could not download {name} ({error}). {advice}") from error

    for path, digest in digests.items():
        if hashlib.sha256(path.read_bytes()).hexdigest() != digest:
            raise OSError(
                f"{path} does not have the SHA-256 {digest}. Delete it to download it "
                "again, or read an edited file with load_arff."
            )
    return load_arff(rows, labels)


def _download(url: str, digest: str) -> bytes:
    with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        content = response.read(_MAX_BYTES)
    if hashlib.sha256(content).hexdigest() != digest:
        raise OSError(f"what came from {url} does not have the SHA-256 {digest}")
    return content


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.write_bytes(content)
        draft.replace(path)
