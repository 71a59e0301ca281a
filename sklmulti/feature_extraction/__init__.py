"""Features of raw text."""

from .._utils import public as _public
from ._vectorizer import TextVectorizer

__all__ = ["TextVectorizer"]
_public.claim_classes(__name__)
