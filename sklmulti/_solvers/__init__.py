"""Optimisers: arrays in, arrays out. They know nothing of scikit-learn."""
