"""Kernels of the reranker."""
