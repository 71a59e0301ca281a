"""Say where an error arose, without changing its class."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def errors_naming(place: str) -> Iterator[None]:
    """Add to the message of any error that it was raised while fitting `place`."""
    try:
        yield
    except Exception as error:
        if not error.args or isinstance(error.args[0], str):
            message, *others = error.args or ("",)
            error.args = f"{message} (Raised while fitting {place}.)".lstrip(), *others
        raise
