"""The parts of their docstrings that the ranking metrics share."""

from .._utils.public import filled_from

_SHARED = {
    "ranking": """
Y_true : array-like, sparse matrix, or sequence of sets or lists
    An indicator matrix, each row's tags, or one class per row.
top_indices : array-like of shape (n_samples, n_ranked)
    Each row's labels, best first, from :func:`sklmulti.predict_top_k`.
k : int, default=None
    The number of those labels that count; by default, all of them.
""",
    "inverse_propensity": """
inverse_propensity : array-like of shape (n_labels,)
    The result of :func:`inverse_propensity` on the training labels. Tags or classes
    also need `labels`; any that is not listed there gets the largest factor.
""",
    "labels_weights_and_score": """
labels : array-like of shape (n_labels,), default=None
    The tag or class that each index stands for: the model's `labels_`. Without it,
    a ranking for tags or classes must come from `names=True`.
sample_weight : array-like of shape (n_samples,), default=None
    Weights of the rows.

Returns
-------
score : float
    Between 0 and 1.
""",
}

with_metric_text = filled_from(_SHARED)
