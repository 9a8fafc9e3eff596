"""The user's rows as the nodes of a graph, which may have merged and reordered them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._graph.build import build_graph
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.lists import NeighborLists
from sigmapath._graph.options import GraphOptions
from sigmapath._storage.stored import Stored
from sigmapath._types import Ints


@dataclass(frozen=True)
class Nodes(Stored):
    graph: NeighborGraph
    node_of: Ints  # for each row
    vague: Ints  # nodes that are near everything, and so tell little about their own class

    @classmethod
    def of(cls, graph: NeighborGraph) -> "Nodes":
        return cls(graph, np.arange(len(graph), dtype=np.int32), np.empty(0, dtype=np.intp))

    @classmethod
    def build(
        cls, lists: NeighborLists, options: GraphOptions, whiten: bool, threads: int
    ) -> "Nodes":
        plain = cls.of(build_graph(lists, options, threads, whiten))
        return cls(
            plain.graph,
            plain.node_of if lists.node_of is None else lists.node_of,
            plain.vague if lists.vague is None else lists.vague,
        )

    @cached_property
    def first_row(self) -> Ints:
        """Of each node."""
        rows = np.empty(len(self.graph), dtype=np.int32)
        rows[self.node_of[::-1]] = np.arange(len(self.node_of))[::-1]
        return rows

    @cached_property
    def row_graph(self) -> NeighborGraph:
        """The graph on the rows. A copy hangs on its first row, by an edge of length 0."""
        graph, rows = self.graph, np.arange(len(self.node_of), dtype=np.int32)
        if not graph.shuffled:
            return graph
        original = self.first_row[self.node_of]
        copies = np.flatnonzero(original != rows)
        entries = sparse.triu(graph.edges, format="coo")
        none = np.empty((len(rows), 0))
        parts = _core.assemble(
            none.astype(np.int32),
            none,
            False,
            np.append(self.first_row[entries.row], copies),
            np.append(self.first_row[entries.col], original[copies]),
            np.append(entries.data, np.zeros(len(copies))),
            1,
        )
        return replace(
            graph,
            edges=sparse.csr_array(parts, (len(rows), len(rows))),
            geometry=graph.linker().subset(self.node_of),
            component=self.first_row[graph.component][self.node_of],
            duplicate_of=self.first_row[graph.duplicate_of][self.node_of],
            counts=np.ones_like(rows),
            shuffled=False,
        )

    def diagnostics(self) -> dict[str, float]:
        graph = self.graph
        distinct = int(np.count_nonzero(graph.duplicate_of == np.arange(len(graph))))
        hubs = graph.geometry.hubs if graph.geometry else None
        return {
            "n_edges": graph.edges.nnz // 2 + len(self.node_of) - len(graph),
            "n_components": graph.n_components,
            "n_links": graph.n_links,
            "n_duplicates": len(self.node_of) - distinct,
            "n_hubs": 0 if hubs is None else int(graph.counts[hubs].sum()),
            "max_degree": int(np.diff(graph.edges.indptr).max()),
            "median_distance": graph.median_distance,
        }
