from collections.abc import Callable
from typing import TypedDict

from ._types import Csr, Floats, Ints

instruction_set: str

class NotConverged(ArithmeticError): ...

class Cancellation:
    def request(self) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *error: object) -> None: ...

class BoxWeights:
    def __init__(self, cells: Floats, losses: Floats, /) -> None: ...
    def add(self, boxes: Floats, losses: Floats, /) -> None: ...
    def log_masses(self, step: float, boxes: Floats, /) -> Floats: ...
    def leaf_at(self, step: float, share: float, /) -> Floats: ...
    def loss_at(self, point: Floats, /) -> float: ...

class _Index:
    def __init__(self, points: Floats | Csr, threads: int, /) -> None: ...
    def nearest_outside(
        self, groups: Ints, resting: int, threads: int, /
    ) -> tuple[Ints, Floats]: ...

class _ExactIndex(_Index):
    def nearest(
        self, k: int, progress: Callable[[float], object] | None, threads: int, /
    ) -> tuple[Ints, Floats]: ...
    def query(self, queries: Floats | Csr, k: int, threads: int, /) -> tuple[Ints, Floats]: ...

class DenseIndex(_ExactIndex): ...
class SparseIndex(_ExactIndex): ...
class ManhattanIndex(_ExactIndex): ...
class ChebyshevIndex(_ExactIndex): ...

class ApproximateIndex(_Index):
    def nearest(
        self, k: int, recall: float, progress: Callable[[float], object] | None, threads: int, /
    ) -> tuple[Ints, Floats] | None: ...
    def probes_for(self, k: int, recall: float, threads: int, /) -> int: ...
    def query(
        self, queries: Floats, k: int, probes: int, threads: int, /
    ) -> tuple[Ints, Floats]: ...
    def resolution(self, queries: Floats, threads: int, /) -> Floats: ...

def nearest_stored(
    distances: Floats | Csr,
    first_query: int,
    k: int,
    skip_self: bool,
    groups: Ints,
    resting: int,
    threads: int,
    /,
) -> tuple[Ints, Floats]: ...
def assemble(
    index: Ints,
    distance: Floats,
    mutual: bool,
    start: Ints,
    end: Ints,
    length: Floats,
    threads: int,
    /,
) -> tuple[Floats, Ints, Ints]: ...

class Components:
    def __init__(self, graph: Csr, /) -> None: ...
    def groups(self) -> Ints: ...
    def join(self, nearest: Ints, distance: Floats, /) -> bool: ...
    def links(self) -> tuple[Ints, Ints, Floats]: ...

class Trace(TypedDict):
    first: Ints
    edges: Floats
    edge: Ints
    point: Ints
    before: Ints
    after: Ints
    solves: int
    edge_error: float
    score_error: float

class Method:
    auto: Method
    cg: Method

class Solver:
    def __init__(
        self, graph: Csr, boundary: Ints, shift: Floats, method: Method, threads: int, /
    ) -> None: ...
    def open_rows(self) -> Ints: ...
    def keep(self, sigmas: list[float], tolerance: float, threads: int, /) -> None: ...
    def solve(
        self,
        sigma: float,
        values: Csr,
        source: Floats,
        guess: Floats,
        nodes: Ints,
        tolerance: float,
        relative: bool,
        threads: int,
        /,
    ) -> tuple[Floats, int]: ...

class Labeler:
    def open_rows(self) -> Ints: ...
    def scores(
        self, sigma: float, tolerance: float, slopes: bool, threads: int, /
    ) -> tuple[Floats, Floats]: ...
    def predict(self, sigma: float, threads: int, /) -> Ints: ...
    def trace(self, low: float, high: float, centre: float | None, threads: int, /) -> Trace: ...

class Harmonic(Labeler):
    def __init__(
        self,
        solver: Solver,
        boundary: Ints,
        targets: Csr,
        classes: int,
        power: float,
        prior: list[float],
        /,
    ) -> None: ...

class Balanced(Labeler):
    def __init__(
        self,
        inner: Labeler,
        plain: Floats,
        sample: Ints,
        background: Ints,
        offset: list[float],
        class_weight: list[float],
        strength: float,
        /,
    ) -> None: ...
    def signed_scores(self, sigma: float, tolerance: float, threads: int, /) -> Floats: ...

class CallbackLabeler(Labeler):
    def __init__(
        self, scores: Callable[[float, float], Floats], open_rows: Ints, classes: int, /
    ) -> None: ...

class Delalleau(Labeler):
    def __init__(
        self,
        graph: Csr,
        subset: Ints,
        index: Ints,
        length: Floats,
        labels: Ints,
        classes: int,
        label_weight: float,
        method: Method,
        /,
    ) -> None: ...

class Mincut(Labeler):
    def __init__(self, graph: Csr, labels: Ints, classes: int, /) -> None: ...

def extend(
    start: Ints, target: Ints, length: Floats, sigma: float, value: Floats, threads: int, /
) -> Floats: ...
def chebyshev_points(degree: int, /) -> Floats: ...
def chebyshev_weights(degree: int, at: Floats, /) -> Floats: ...
def gaussian_weights(lengths: Floats, sigma: float, ceiling: float, threads: int, /) -> Floats: ...
def distinct_ranks(points: Floats | Csr, /) -> Ints: ...
def tight_groups(index: Ints, distance: Floats, ratio: Floats, /) -> Ints: ...
def step_scatter(points: Floats, index: Ints, scale: Floats, threads: int, /) -> Floats: ...
def transform_rows(points: Floats, centre: Floats, matrix: Floats, threads: int, /) -> Floats: ...
def measure(queries: Floats, points: Floats, index: Ints, threads: int, /) -> Floats: ...
def kth_distances(index: Ints, distance: Floats, k: int, /) -> Floats: ...
def scaled_lengths(
    index: Ints, distance: Floats, own: Floats, scale: Floats, threads: int, /
) -> Floats: ...
def normalized_cuts(weights: Csr, labellings: Ints, classes: int, threads: int, /) -> Floats: ...
def distances_to_others(graph: Csr, sources: Ints, /) -> Floats: ...
def spread_out(graph: Csr, worth: Floats, taken: Ints, picks: int, /) -> Ints: ...
def grow_forest(
    rows: Floats,
    target: Floats,
    weight: Floats,
    classes: int,
    members: Csr,
    candidates: int,
    threads: int,
) -> tuple[Ints, Ints, Ints, Floats, Floats, Floats]: ...
def forest_votes(
    root: Ints,
    column: Ints,
    child: Ints,
    value: Floats,
    answer: Floats,
    rows: Floats,
    classes: int,
    threads: int,
) -> Floats: ...
def embed_rows(
    points: Floats, centre: Floats, unit: float, axes: Floats, bound: float, threads: int
) -> Floats: ...
def kernel_sums(
    rows: Floats,
    scale: Floats,
    slope: Floats,
    offset: Floats,
    curvature: Floats,
    coefficients: Floats,
    threads: int,
) -> Floats: ...
def log_posteriors(
    rows: Floats,
    axes: Floats,
    slope: Floats,
    offset: Floats,
    curvature: Floats,
    floor: float,
    threads: int,
) -> Floats: ...
def smooth_rows(
    graph: Csr, sigma: float, rows: Floats, rounds: int, keep: float, threads: int
) -> Floats: ...
