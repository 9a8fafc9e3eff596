"""GraphClassifier's errors over those of GraphLearning's Laplace or Poisson, whichever wins."""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import gmean
from sklearn.neighbors import KNeighborsClassifier
from sklearn.semi_supervised import LabelSpreading

from sigmapath import GraphClassifier
from sigmapath._graph import rule as _rule

from . import peers
from .data import Array, hide_labels, parser
from .report import write_table
from .suites import Dataset, nine_sets, rare_sets, unequal_sets

COUNTS = (1, 3, 10, 30)
CELLS = list(itertools.product(COUNTS, (True, False)))
RIVALS = ("Laplace", "Poisson", "LabelSpreading", "1-NN")
# Every combination is tried, and each set is scored with the one that is best on the others.
GRID = {
    "usual_sigma": (0.26, 0.33),
    "size_trust": (0.5, 2.0),
    "balance_fade": (60.0, np.inf),
    "whitened_share": (0.0, 0.5),
    "rival_handicap": (1.1, np.inf),
}
SHIPPED = {name: asdict(_rule.Rule())[name] for name in GRID}


@dataclass
class Result:
    """Means over the draws, with one entry a cell."""

    data: Dataset
    rivals: Array  # cells by RIVALS
    errors: Array  # settings by cells; the first setting is the shipped one
    calibration: Array
    suggested: Array  # errors after doubling the labels: by `suggest`, and at random

    @property
    def peer(self) -> Array:
        return self.rivals[:, :2].min(axis=1)

    def ratios(self, errors: Array) -> Array:
        # Half an error keeps a cell with none from swamping the mean.
        half = 0.5 / len(self.data.truth)
        return (errors + half) / (self.peer + half)


def calibration_error(probabilities: Array, truth: Array) -> float:
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    return float(np.abs(gaps).sum() / len(truth))


def rival_errors(data: Dataset, weights: Any, y: Array) -> list[float]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        labels = [
            peers.graphlearning_labels(method, weights, y) for method in ("laplace", "poisson")
        ]
        labels.append(
            LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9, max_iter=100)
            .fit(data.X, y)
            .transduction_
        )
        labels.append(KNeighborsClassifier(1).fit(data.X[y >= 0], y[y >= 0]).predict(data.X))
    return [data.error(predicted, y) for predicted in labels]


def errors_after_more(
    model: GraphClassifier, data: Dataset, y: Array, rng: np.random.Generator
) -> list[float]:
    count = min(int(np.sum(y >= 0)), int(np.sum(y < 0)) // 2)
    errors = []
    for rows in (model.suggest(count), rng.choice(np.flatnonzero(y < 0), count, replace=False)):
        more = y.copy()
        more[rows] = data.truth[rows]
        errors.append(data.error(model.refit(more).transduction_, more))
    return errors


def evaluate(data: Dataset, settings: list[dict[str, Any]], draws: int, seed: int) -> Result:
    rng = np.random.default_rng(seed)
    ys = [hide_labels(data.truth, count, rng, even) for count, even in CELLS for _ in range(draws)]

    def by_cell(values: list[Any]) -> Array:
        return np.reshape(values, (len(CELLS), draws, *np.shape(values[0]))).mean(axis=1)

    errors = []
    for setting in reversed(settings):
        vars(_rule.RULE).update(setting)
        model = GraphClassifier().fit(data.X, ys[0])
        errors.append(by_cell([data.error(model.refit(y).transduction_, y) for y in ys]))
    calibration = [
        calibration_error(model.refit(y).label_distributions_[y < 0], data.truth[y < 0]) for y in ys
    ]
    suggested = [errors_after_more(model.refit(y), data, y, rng) for y in ys]
    weights = peers.graphlearning_graph(data.X)
    rivals = by_cell([rival_errors(data, weights, y) for y in ys])
    return Result(data, rivals, np.array(errors[::-1]), by_cell(calibration), by_cell(suggested))


def left_out_errors(result: Result, results: list[Result]) -> Array:
    others = [other for other in results if other.data.source != result.data.source]
    return result.errors[
        np.argmin(gmean(np.hstack([other.ratios(other.errors) for other in others]), axis=1))
    ]


def summary_rows(groups: dict[str, list[Result]]) -> Iterator[list[Any]]:
    everything = [result for results in groups.values() for result in results]
    methods = {
        "sigmapath, constants from the other sets": lambda r: left_out_errors(r, everything),
        "sigmapath, as shipped": lambda r: r.errors[0],
    }
    methods |= {name: lambda r, i=i: r.rivals[:, i] for i, name in enumerate(RIVALS)}
    for (group, results), (method, errors) in itertools.product(groups.items(), methods.items()):
        ratios = np.array([result.ratios(errors(result)) for result in results])
        behind = np.array([errors(result) - result.peer for result in results])
        row, cell = np.unravel_index(behind.argmax(), behind.shape)
        worst = f"{100 * behind.max():.1f} ({results[row].data.name}, {CELLS[cell][0]})"
        by_count = gmean(ratios.reshape(-1, len(COUNTS), 2), axis=(0, 2))
        yield [
            group,
            method,
            f"**{gmean(ratios, axis=None):.3f}**",
            *(f"{r:.2f}" for r in by_count),
            worst,
        ]


def set_rows(results: list[Result]) -> Iterator[list[Any]]:
    for result in results:
        ratios = result.ratios(result.errors[0]).reshape(-1, 2)
        suggested, random = result.suggested.mean(axis=0)
        cells = [f"{even:.2f} / {uneven:.2f}" for even, uneven in ratios]
        yield [
            result.data.name,
            *cells,
            f"{result.calibration[4:].mean():.3f}",
            f"{suggested / random:.2f}" if random else "–",
        ]


def run(folder: Path | None, draws: int, seed: int, search: bool) -> None:
    settings = [SHIPPED]
    if search:
        settings += [
            s
            for values in itertools.product(*GRID.values())
            if (s := dict(zip(GRID, values, strict=True))) != SHIPPED
        ]
    groups = {
        name: Parallel(-1)(
            delayed(evaluate)(data, settings, draws, seed) for data in suite(folder, seed)
        )
        for name, suite in (
            ("nine sets", nine_sets),
            ("unequal classes", unequal_sets),
            ("rare classes", rare_sets),
        )
    }
    counts = [f"{count} a class" for count in COUNTS]
    write_table(
        "accuracy",
        ["data", "method", "error ratio", *counts, "most points behind"],
        summary_rows(groups),
    )
    for name, results in groups.items():
        header = ["balanced / random", *counts, "calibration error, 10 up", "suggested / random"]
        write_table(f"accuracy_{name.split()[0]}", header, set_rows(results))
        by_count = np.mean([result.calibration.reshape(-1, 2) for result in results], axis=(0, 2))
        print("mean calibration error by labels a class:", by_count.round(3))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, default=8)
    arguments.add_argument("--seed", type=int, default=2027)
    arguments.add_argument(
        "--no-search", action="store_true", help="try the shipped constants alone"
    )
    options = arguments.parse_args()
    run(options.data, options.draws, options.seed, not options.no_search)
