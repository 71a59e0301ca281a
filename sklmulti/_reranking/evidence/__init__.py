"""The sources of evidence. To add one, write its module and list it here."""

from .base import Source
from .centroids import Centroids
from .cooccurrence import Cooccurrence
from .descriptions import Descriptions
from .frequency import Frequency
from .kernel import Kernel
from .keywords import Keywords
from .neighbours import Neighbours

# Stored models refer to these names.
SOURCES: dict[str, type[Source]] = {
    "frequency": Frequency,
    "cooccurrence": Cooccurrence,
    "neighbours": Neighbours,
    "centroids": Centroids,
    "keywords": Keywords,
    "kernel": Kernel,
    "descriptions": Descriptions,
}
