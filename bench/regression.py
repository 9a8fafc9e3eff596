"""GraphRegressor's error over that of the best of four supervised peers, and its coverage.

A cell is a task and a number of labels. The peers' errors are kept in bench/results.
"""

import json
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage, stats
from sklearn import datasets
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import scale
from sklearn.svm import SVR

import sigmapath

from .data import RESULTS, Array, available, load, parser
from .report import write_table

# Each of these gives two tasks: to predict its first and its last many-valued column.
_TABLES = (
    *("reg_concrete", "table_australian", "table_german", "table_magic", "table_sonar"),
    *("table_vehicle", "table_wdbc", "wine", "penguins", "pendigits", "letter-recognition"),
)
# No constant was tuned on these.
_HELD_BACK = ("dry_bean", "iris", "table_movement_libras", "table_banana", "pbmc68k_reduced")
GROUPS = {
    "regression sets": ("reg_concrete", "reg_powerplant", "diabetes"),
    "columns of tables": tuple(f"{name}:{end}" for name in _TABLES for end in ("first", "last")),
    "rotated digits": ("mnist:all", "mnist:3", "usps:all", "digits:all"),
    "generated": ("friedman1", "swiss_roll"),
    "held back": tuple(f"{name}:{end}" for name in _HELD_BACK for end in ("first", "last")),
}
LABELS = (30, 100)
_MOST_ROWS, _WIDEST_ANGLE = 1500, 60
_PEERS = RESULTS / "regression_peers.json"


@cache
def task(name: str, folder: Path | None) -> tuple[Array, Array]:
    source, _, part = name.partition(":")
    rng = np.random.default_rng(0)
    if name == "diabetes":
        return datasets.load_diabetes(return_X_y=True)
    if name in GROUPS["generated"]:
        return getattr(datasets, f"make_{name}")(_MOST_ROWS, noise=0.5, random_state=0)
    if folder and source.startswith("reg_"):
        with np.load(folder / f"{source}.npz") as arrays:
            X, y = arrays["X"].astype(float), arrays["y"].astype(float)
    else:
        X, y = load(source, folder)
    rows = rng.permutation(np.flatnonzero(y == int(part)) if part.isdigit() else len(X))
    X, y = X[rows[:_MOST_ROWS]], y[rows[:_MOST_ROWS]]
    if name in GROUPS["rotated digits"]:
        side, angles = round(X.shape[1] ** 0.5), rng.uniform(-1, 1, len(X)) * _WIDEST_ANGLE
        turned = (
            ndimage.rotate(image.reshape(side, side), angle, reshape=False, order=1).ravel()
            for image, angle in zip(X, angles, strict=True)
        )
        return np.array([*turned]), angles
    if part:
        column = np.flatnonzero(pd.DataFrame(X).nunique() > 10)[0 if part == "first" else -1]
        return np.delete(X, column, axis=1), X[:, column].astype(float)
    return X, y


def hidden(y: Array, labels: int, draw: int) -> Array:
    """Draws count from 1. Seed 0 shuffled the rows, and would pick the file's first ones."""
    return np.where(np.random.default_rng(draw).permutation(len(y)) < labels, y, np.nan)


def rmse(predicted: Array, y: Array) -> float:
    return float(np.sqrt(np.mean((predicted - y) ** 2)))


def peer_errors(name: str, folder: Path | None, labels: int, draw: int) -> dict[str, float]:
    """Columns are standardised, but pixels only as a whole. So is the target."""
    X, y = task(name, folder)
    X = (X - X.mean(axis=0)) / X.std() if name in GROUPS["rotated digits"] else scale(X)
    seen = ~np.isnan(hidden(y, labels, draw))
    centre, spread = y[seen].mean(), y[seen].std()
    peers = {
        "forest": RandomForestRegressor(random_state=0),
        "ridge": RidgeCV(np.logspace(-3, 4, 15)),
        "SVR, C=1": SVR(),
        "SVR, C=10": SVR(C=10),
        "3-NN": KNeighborsRegressor(3),
    }
    fitted = {key: peer.fit(X[seen], (y[seen] - centre) / spread) for key, peer in peers.items()}
    return {
        key: rmse(centre + spread * peer.predict(X[~seen]), y[~seen])
        for key, peer in fitted.items()
    }


def best_peer(name: str, folder: Path | None, labels: int, draws: int) -> tuple[str, float]:
    kept = json.loads(_PEERS.read_text()) if _PEERS.exists() else {}
    keys = [f"{name} {labels} {draw}" for draw in range(1, draws + 1)]
    for draw, key in enumerate(keys, 1):
        kept[key] = kept.get(key) or peer_errors(name, folder, labels, draw)
    RESULTS.mkdir(exist_ok=True)
    _PEERS.write_text(json.dumps(kept))
    errors = pd.DataFrame([kept[key] for key in keys]).mean()
    return str(errors.idxmin()), float(errors.min())


def measure(name: str, folder: Path | None, labels: int, draws: int) -> list[float]:
    """The error ratio, the coverage of 90% intervals, and the CPU seconds of a fit."""
    (X, y), results = task(name, folder), []
    for draw in range(1, draws + 1):
        given, start = hidden(y, labels, draw), time.process_time()
        model = sigmapath.GraphRegressor().fit(X, given)
        spent, free = time.process_time() - start, np.isnan(given)
        low, high = model.transduction_interval(0.9)[free].T
        covered = np.mean((low <= y[free]) & (y[free] <= high))
        results.append([rmse(model.transduction_[free], y[free]), covered, spent])
    error, covered, spent = np.mean(results, axis=0)
    return [error / best_peer(name, folder, labels, draws)[1], covered, spent]


def names_in(group: str, folder: Path | None) -> list[str]:
    built_in = ("diabetes", *GROUPS["generated"])
    return [n for n in GROUPS[group] if n in built_in or available(n.partition(":")[0], folder)]


def rows(folder: Path | None, draws: int) -> Iterator[list[Any]]:
    def line(title: str, cells: Array, peers: str = "") -> list[str]:
        """From tasks by numbers of labels by measures."""
        ratios, (_, covered, spent) = stats.gmean(cells[..., 0]), cells.mean(axis=0).T
        figures = [f"{ratio:.3f}" for ratio in ratios] + [f"{share:.1%}" for share in covered]
        return [title, *figures, f"{spent[-1]:.2f} s", peers]

    everything = []
    for group in GROUPS:
        names = names_in(group, folder)
        for name in names:
            everything.append([measure(name, folder, labels, draws) for labels in LABELS])
            peers = " / ".join(best_peer(name, folder, labels, draws)[0] for labels in LABELS)
            yield line(name, np.array(everything[-1:]), peers)
        yield line(f"**{group}**", np.array(everything[-len(names) :]))
    yield line("**all**", np.array(everything))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, default=8)
    options = arguments.parse_args()
    columns = [f"{what}, {labels} labels" for what in ("ratio", "coverage") for labels in LABELS]
    header = ["task", *columns, "CPU time", "best peer"]
    write_table("regression", header, rows(options.data, options.draws))


if __name__ == "__main__":
    main()
