"""What our scorers share: the routing of weights."""

from typing import TYPE_CHECKING

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

if TYPE_CHECKING:
    from typing_extensions import Self


class Scorer:
    """What scikit-learn asks of a scorer before it passes `sample_weight`."""

    _weight_request: bool | str | None = None

    def set_score_request(self, *, sample_weight: bool | str | None) -> "Self":
        """Say whether metadata routing is to pass weights to this scorer.

        Parameters
        ----------
        sample_weight : bool, str or None
            Whether it is, or the name that the weights go by. With None, passing
            weights is an error.

        Returns
        -------
        self : object
            This scorer.
        """
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the metadata that this scorer asks for.

        Returns
        -------
        request : MetadataRequest
            As set by `set_score_request`.
        """
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    _get_metadata_request = get_metadata_routing  # its name in scikit-learn 1.6

    def _accept_sample_weight(self) -> bool:
        # Without routing, a search calls this on each member of a dict of scorers.
        return True
