from ..._utils.compressed import Compressed
from ..._utils.types import Floats, Indices, Mask

def largest_products(
    rows: Compressed, by_feature: Compressed, n_columns: int, k: int
) -> Indices: ...
def products_with(
    rows: Compressed, table: Compressed, n_features: int, picks: Indices
) -> Floats: ...
def products_at(
    rows: Compressed, by_feature: Compressed, n_columns: int, picks: Indices
) -> Floats: ...
def shared_sums(
    rows: Compressed,
    table: Compressed,
    n_features: int,
    picks: Indices,
    terms: Floats,
    powers: Indices,
) -> Floats: ...
def largest_entries(rows: Compressed, k: int) -> Mask: ...
