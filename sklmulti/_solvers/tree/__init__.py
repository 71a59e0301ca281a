"""Clustering labels, and the layout of a tree of them."""
