"""Clustering labels, and searching a tree of them."""
