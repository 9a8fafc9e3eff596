"""What `learn_graph` gains on new data sets, with and without a learned metric.

Each draw learns on eight data sets, and labels eight new ones. Those hold the other half of the
classes, or other rows of the same classes.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sigmapath import GraphClassifier, learn_graph

from .data import Array, available, features, hide_labels, parser
from .report import seconds, write_table

NEW_CLASSES = ("letter-recognition", "text_banking77", "text_clinc150", "pendigits", "usps")
SAME_CLASSES = ("digits", "table_vehicle", "table_chess", "table_magic", "dry_bean", "text_sst2")
_SETS, _ROWS, _LABELS = 8, 500, 3
_COUNTS = (5, 7, 10, 14, 20)
Dataset = tuple[Array, Array, Array]


def split(name: str, folder: Path | None, seed: int) -> list[list[Dataset]]:
    """Data sets to learn on, and data sets to test on. The two share no row."""
    (X, y), rng = features(name, folder), np.random.default_rng(seed)
    groups = y if name in NEW_CLASSES else np.arange(len(y))
    first = np.isin(groups, rng.permutation(groups.max() + 1)[: (groups.max() + 1) // 2])

    def draw(side: Array) -> Dataset:
        rows = rng.permutation(np.flatnonzero(side))[:_ROWS]
        return X[rows], hide_labels(y[rows], _LABELS, rng), y[rows]

    return [[draw(side) for _ in range(_SETS)] for side in (first, ~first)]


def error(datasets: list[Dataset], params: dict[str, Any]) -> float:
    model = GraphClassifier(**params)
    return float(np.mean([(model.fit_predict(X, y) != t)[y < 0].mean() for X, y, t in datasets]))


def rows(names: list[str], folder: Path | None, draws: int) -> Iterator[list[str]]:
    for name in names:
        errors, kept, spent = np.empty((draws, 3)), 0, 0.0
        for seed in range(draws):
            seen, new = split(name, folder, seed)
            start = time.process_time()
            best = learn_graph(seen, _COUNTS, learn_metric=True)
            spent += time.process_time() - start
            kept += best.projection is not None
            plain = learn_graph(seen, _COUNTS) if best.projection else best
            errors[seed] = [error(new, params) for params in ({}, plain.params, best.params)]
        default, graph, metric = errors.mean(axis=0)
        yield [
            name,
            "new" if name in NEW_CLASSES else "same",
            f"{100 * default:.1f}%",
            f"{graph / default:.3f}",
            f"{metric / default:.3f}",
            f"{(errors[:, 2] / errors[:, 0]).max():.3f}",
            f"{kept} of {draws}",
            seconds(spent / draws),
        ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=[*NEW_CLASSES, *SAME_CLASSES])
    arguments.add_argument("--draws", type=int, default=8)
    options = arguments.parse_args()
    names = [name for name in options.sets if available(name, options.data)]
    header = "set,classes,default's errors,k and σ,with the metric,worst draw,metric kept,CPU time"
    write_table("metric", header.split(","), rows(names, options.data, options.draws))


if __name__ == "__main__":
    main()
