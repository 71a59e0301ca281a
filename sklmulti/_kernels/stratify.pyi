from .._utils.compressed import Compressed
from .._utils.types import Indices

def deal_groups(
    shares: Compressed, group_sizes: Indices, fold_sizes: Indices, n_labels: int
) -> Indices: ...
