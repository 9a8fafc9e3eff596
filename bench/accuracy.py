"""GraphClassifier's errors over those of the best of five other methods, cell by cell."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean

import sigmapath

from .data import RESULTS, Array, parser
from .report import write_table
from .rivals import RIVALS, best_rival, error_ratios, rival_results
from .suites import CELLS, OTHERS, PICTURES, TABLES, YARDSTICK, Dataset, datasets

GROUPS = {"25 sets": YARDSTICK, "tables": TABLES, "image and pen": PICTURES, "other sets": OTHERS}
BEHIND = 0.03


def measure(data: Dataset, draws: int) -> tuple[Array, Array]:
    """Each cell's mean error, and the CPU seconds of its first fit."""
    model, errors, seconds = sigmapath.GraphClassifier(n_jobs=1), [], []
    for place, y in enumerate(data.draws(draws)):
        if place < len(CELLS):
            start = time.process_time()
            model.fit(data.X, y)
            seconds.append(time.process_time() - start)
        else:
            model.refit(y)
        errors.append(data.error(model.transduction_, y))
    return np.reshape(errors, (draws, -1)).mean(axis=0), np.array(seconds)


def summary_rows(methods: dict[str, Array], best: Array, names: list[str]) -> Iterator[list[Any]]:
    """The first cell, with one label a class, is no part of the yardstick and stands apart."""
    groups = [np.isin(names, members) for members in GROUPS.values()]
    for method, errors in methods.items():
        ratios, behind = error_ratios(errors, best), errors - best > BEHIND
        yield [
            method,
            *(f"{gmean(ratios[group, 1:], axis=None):.3f}" for group in groups),
            *(f"{behind[group, 1:].mean():.1%}" for group in (groups[0], groups[-1])),
            *(f"{gmean(ratios[group, 0]):.3f}" for group in (groups[0], groups[-1])),
        ]


def run(folder: Path | None, draws: int, left_out: bool) -> None:
    sets = list(datasets(YARDSTICK + OTHERS, folder))
    names = [data.name for data in sets]
    best = np.array([best_rival(data, draws) for data in sets])
    rivals = np.array([rival_results(data, draws).mean(axis=0) for data in sets])
    errors, seconds = map(np.array, zip(*(measure(data, draws) for data in sets), strict=True))
    (RESULTS / "versions").mkdir(exist_ok=True)
    np.save(RESULTS / "versions" / f"{sigmapath.__version__}-{len(sets)}-{draws}.npy", errors)

    # Versions that were run before on the same sets and draws are listed too.
    saved = sorted((RESULTS / "versions").glob(f"*-{len(sets)}-{draws}.npy"))
    methods = {f"sigmapath {path.name.split('-')[0]}": np.load(path) for path in saved}
    if left_out:
        from .constants import left_out_errors  # older versions have no such constants

        methods["with constants from the other sets"] = left_out_errors(sets, draws)
    methods |= {name: rivals[:, :, i] for i, name in enumerate(RIVALS)}
    header = ["method", *GROUPS, "cells behind: 25", "others", "one label: 25", "others"]
    write_table("accuracy", header, summary_rows(methods, best, names))

    cells = [f"{count} {'balanced' if even else 'random'}" for count, even in CELLS]
    write_table(
        "accuracy_by_set",
        ["set", "ratio", *cells, "time ratio"],
        (
            [
                name,
                f"{gmean(error_ratios(errors[i], best[i])[1:]):.2f}",
                *(
                    f"{100 * a:.1f} / {100 * b:.1f}"
                    for a, b in zip(errors[i], best[i], strict=True)
                ),
                f"{seconds[i].sum() / rivals[i, :, -1].sum():.2f}",
            ]
            for i, name in enumerate(names)
        ),
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, default=8)
    arguments.add_argument(
        "--left-out", action="store_true", help="also learn the constants without each set"
    )
    options = arguments.parse_args()
    run(options.data, options.draws, options.left_out)
