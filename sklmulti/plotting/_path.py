"""Plot the score and the size of the robust hinge along its path of penalties."""

from dataclasses import dataclass
from typing import Any

from .._linear.hinge_cv import RobustHingeClassifierCV
from .._scoring.adapter import find_classifier
from .._utils.types import Floats, Indices, Self
from ._base import DOTTED_LINE, PLAIN_TEXT, Display, add_legend, with_display_text


@dataclass(kw_only=True, eq=False, repr=False)
class AlphaPathDisplay(Display):
    """The cross-validated score and the non-zero weights, against the penalty λ.

    Create it with :meth:`from_estimator`. Read more in :ref:`searches_and_metrics`.

    Parameters
    ----------
    alphas : ndarray of shape (n_alphas,)
        The penalties.
    scores : ndarray of shape (n_alphas, n_folds)
        The score of each on each fold.
    nonzeros : ndarray of shape (n_alphas, n_folds)
        The non-zero weights of each of those models.
    chosen : float, default=None
        The penalty in use, which gets a dotted line.
    score_name : str, default="Score"
        What the left axis shows.

    Attributes
    ----------
    score_line_, nonzeros_line_ : Line2D
        The means over the folds. A band spans the folds' scores.
    ax_, nonzeros_ax_ : matplotlib Axes
        The left and the right axes.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sklmulti import RobustHingeClassifierCV
    >>> from sklmulti.datasets import make_long_tail_classification
    >>> from sklmulti.plotting import AlphaPathDisplay
    >>> X, Y = make_long_tail_classification(500, 300, 20, random_state=0)
    >>> model = RobustHingeClassifierCV(alphas=5).fit(X, Y)
    >>> AlphaPathDisplay.from_estimator(model, score_name="nDCG@5").scores.shape
    (5, 3)
    """

    alphas: Floats
    scores: Floats
    nonzeros: Indices
    chosen: float | None = None
    score_name: str = "Score"

    @classmethod
    @with_display_text
    def from_estimator(
        cls,
        estimator: Any,
        *,
        score_name: str = "Score",
        ax: Any = None,
        **line_kw: Any,
    ) -> "AlphaPathDisplay":
        """Plot the path that an estimator has searched. Nothing is fitted.

        Parameters
        ----------
        estimator : RobustHingeClassifierCV, or a Pipeline or search that ends in one
            It must be fitted.
        score_name : str, default="Score"
            A name for its `scoring`.
        $drawing_and_result
        """
        model, _ = find_classifier(estimator)
        if not isinstance(model, RobustHingeClassifierCV):
            raise ValueError(
                "estimator must be a RobustHingeClassifierCV, or a Pipeline or search "
                f"that ends in one; got {type(model).__name__}."
            )
        display = cls(
            alphas=model.alphas_,
            scores=model.cv_scores_,
            nonzeros=model.cv_nonzeros_,
            chosen=model.alpha_,
            score_name=score_name,
        )
        return display.plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        ax = super().plot(ax).ax_
        self.nonzeros_ax_ = right = ax.twinx()
        alphas, scores, nonzeros = self.alphas, self.scores, self.nonzeros
        if alphas.all():
            ax.set_xscale("log")
        else:  # with an L2 penalty, a path may end at 0
            ax.set_xscale("symlog", linthresh=alphas.min(where=alphas > 0, initial=1))
        right.set_yscale("symlog", linthresh=1)  # a path may start with no weight
        (self.score_line_,) = ax.plot(alphas, scores.mean(axis=1), "C0o-")
        (self.nonzeros_line_,) = right.plot(alphas, nonzeros.mean(axis=1), "C1s--")
        self.score_line_.set(**line_kw)
        self.nonzeros_line_.set(**line_kw)
        low, high = scores.min(axis=1), scores.max(axis=1)
        ax.fill_between(
            alphas, low, high, color=self.score_line_.get_color(), alpha=0.2
        )
        ax.set_xlabel("alpha (λ)")
        ax.set_ylabel(self.score_name, **PLAIN_TEXT)
        right.set_ylabel("Non-zero weights")

        lines = {
            self.score_name: self.score_line_,
            "Non-zero weights": self.nonzeros_line_,
        }
        if self.chosen is not None:
            lines[f"chosen: {self.chosen:.3g}"] = ax.axvline(self.chosen, **DOTTED_LINE)
        add_legend(right, lines, loc="lower left")
        return self
