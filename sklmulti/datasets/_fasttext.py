"""Read fastText's format: raw text with tags among its words."""

from sklearn.utils import Bunch

from ._files import FilePath, line_error, numbered_lines

_PREFIX = "__label__"


def load_fasttext(path: FilePath) -> Bunch:
    """Read tagged texts in fastText's format.

    Each line is a row. A word that starts with ``__label__`` is a tag, wherever it
    stands, and the other words are the text. Blank lines are skipped.

    Parameters
    ----------
    path : str or path-like
        A UTF-8 file, gzipped if its name ends in ``.gz``.

    Returns
    -------
    dataset : :class:`~sklearn.utils.Bunch`
        With these attributes:

        data : list of str
            Each row's words, joined by single spaces.
        target : list of lists of str
            Each row's tags, in the order of the line, without repeats.
        target_names : list of str
            Every tag of the file, sorted.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklmulti.datasets import load_fasttext
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "questions.txt")
    ...     _ = path.write_text("__label__tea __label__milk which goes in first?")
    ...     questions = load_fasttext(path)
    >>> questions.data, questions.target
    (['which goes in first?'], [['tea', 'milk']])
    """
    texts, tag_lists = [], []
    names: dict[str, str] = {}  # so that all the rows with a tag share one string
    with numbered_lines(path) as lines:
        for number, line in lines:
            if not (words := line.split()):
                continue
            tags = [word[len(_PREFIX) :] for word in words if word.startswith(_PREFIX)]
            if "" in tags:
                problem = f"{_PREFIX} has no tag; join one to it, as in {_PREFIX}tea"
                raise line_error(path, number, problem)
            texts.append(" ".join(w for w in words if not w.startswith(_PREFIX)))
            tag_lists.append([names.setdefault(t, t) for t in dict.fromkeys(tags)])
    if not texts:
        raise ValueError(f"{path} has no rows.")
    return Bunch(data=texts, target=tag_lists, target_names=sorted(names))
