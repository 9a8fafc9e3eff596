"""The settings that decide which rows a graph joins, and the limit on its size."""

from dataclasses import dataclass

from sigmapath._inputs.arguments import one_of, whole_number
from sigmapath._neighbors.index import METRICS, SEARCHES
from sigmapath._storage.stored import Stored

MOST_NEIGHBOR_PAIRS = 2**27


@dataclass(frozen=True)
class GraphOptions(Stored):
    n_neighbors: int = 10
    mode: str = "union"
    scaling: str | None = "local"
    metric: str = "euclidean"
    connect: bool = True
    search: str = "exact"

    def __post_init__(self) -> None:
        whole_number(self.n_neighbors, "n_neighbors")
        one_of(self.mode, "mode", ("union", "mutual", "complete"))
        one_of(self.scaling, "scaling", ("local", None))
        one_of(self.metric, "metric", METRICS)
        one_of(self.connect, "connect", (True, False))
        one_of(self.search, "search", SEARCHES)

    def listed(self, available: int) -> int:
        """How many of the `available` rows each row lists as its neighbours."""
        return max(1, available if self.mode == "complete" else min(self.n_neighbors, available))


def check_pair_count(rows: int, k: int) -> None:
    if rows * k > MOST_NEIGHBOR_PAIRS:
        raise ValueError(
            f"a graph of {rows:,} rows with {k:,} neighbours each is too large for memory: the "
            f"limit is {MOST_NEIGHBOR_PAIRS:,} pairs. Use fewer rows, a smaller n_neighbors, or "
            "mode='union' in place of a complete graph"
        )
