"""Import matplotlib when it is needed, and draw users' text as they typed it."""

from collections.abc import Mapping
from typing import Any

AS_TYPED = {"parse_math": False, "usetex": False}
MARK = {"color": "grey", "linestyle": ":"}


def import_pyplot() -> Any:
    """Return pyplot, or say how to install it."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib: pip install 'sklmulti[plot]'."
        ) from error
    return pyplot


def axes_or_new(ax: Any) -> Any:
    """Return `ax`, or the axes of a new figure if it is None."""
    return import_pyplot().subplots(layout="constrained")[1] if ax is None else ax


def add_legend(ax: Any, lines: Mapping[Any, Any], **options: Any) -> None:
    """Name each line by its key."""
    # Before 3.10, matplotlib drops an entry that it is given with a leading underscore.
    legend = ax.legend(lines.values(), ["-"] * len(lines), **options)
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set(text=str(name), **AS_TYPED)
