"""Compiled loops that release the GIL.

Each checks the sizes of its arrays once per call. Their callers have checked that the
indices of sparse matrices are in range.
"""
