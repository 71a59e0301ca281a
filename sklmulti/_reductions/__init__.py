"""Many classes or labels from any classifier: one-vs-all, one-vs-one, powerset."""
