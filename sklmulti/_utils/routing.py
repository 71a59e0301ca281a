"""Read the metadata requests of estimators and scorers."""

from typing import Any

from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object


def declines_weights(consumer: Any, method: str) -> bool:
    """Whether the user has said that `method` is not to be given `sample_weight`.

    For a Pipeline or a search, that must hold of all its parts that could take it.
    """
    requests = _requests(get_routing_for_object(consumer), method)
    return len(requests) > 0 and all(request is False for request in requests)


def _requests(routing: Any, method: str) -> list[Any]:
    if isinstance(routing, MetadataRouter):
        return [r for _, part in routing for r in _requests(part.router, method)]
    requests = getattr(routing, method).requests
    return [requests["sample_weight"]] if "sample_weight" in requests else []
