"""What the displays share: their base class, documentation and checks of input."""

from collections.abc import Mapping
from typing import Any

from sklearn.utils import check_consistent_length

from .._scoring.adapter import Adapter, adapt
from .._utils.indicators import Target
from .._utils.public import filled_from
from .._utils.types import Self

# Matplotlib would read a name with dollar signs as a formula.
PLAIN_TEXT = {"parse_math": False, "usetex": False}
DOTTED_LINE = {"color": "grey", "linestyle": ":"}

_SHARED = {
    "axes_attributes": """
ax_ : matplotlib Axes
    The axes of the plot.
figure_ : matplotlib Figure
    Their figure.
""",
    "drawing_and_result": """
ax : matplotlib Axes, default=None
    Where to draw; by default, in a new figure.
**line_kw : dict
    Passed to matplotlib's `plot`, for every curve.

Returns
-------
display : object
    The display, which holds the numbers and the plot.
""",
}
with_display_text = filled_from(_SHARED)


class Display:
    """The numbers of a plot, which a subclass draws on the axes that it gets here."""

    @with_display_text
    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw the curves.

        Parameters
        ----------
        $drawing_and_result
        """
        if ax is None:
            _, ax = import_pyplot().subplots(layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        return self


def import_pyplot() -> Any:
    """Return pyplot, or say how to install it."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib: pip install 'sklmulti[plot]'."
        ) from error
    return pyplot


def add_legend(ax: Any, lines: Mapping[Any, Any], **options: Any) -> None:
    """Name each line by its key."""
    # Before 3.10, matplotlib drops an entry that it is given with a leading underscore.
    legend = ax.legend(lines.values(), ["-"] * len(lines), **options)
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set(text=str(name), **PLAIN_TEXT)


def named_models(estimator: Any) -> Mapping[str, Any]:
    """Return a dict of models as it is, and name a single one by its class."""
    if not isinstance(estimator, Mapping):
        return {type(estimator).__name__: estimator}
    if not estimator:
        raise ValueError("estimator must hold at least one model; got {}.")
    return estimator


def adapt_with_target(estimator: Any, X: Any, y: Any) -> tuple[Adapter, Target]:
    """Return the adapter, and y in its columns and any further ones."""
    adapter = adapt(estimator, X)
    labels, target = adapter.labels, adapter.read_target(y, "ignore")
    Y = target.indicator
    check_consistent_length(adapter.X, Y)
    if Y.nnz and Y.indices.min() >= len(labels):
        raise ValueError(
            f"No label of y is one of the estimator's, such as {labels[0]}. Pass y "
            "in the form that it was fitted on."
        )
    return adapter, target
