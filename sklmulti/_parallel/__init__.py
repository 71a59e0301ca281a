"""Work in blocks, on threads, processes or a cluster."""
