"""Features of raw text."""

from ._vectorizer import TextVectorizer

__all__ = ["TextVectorizer"]
