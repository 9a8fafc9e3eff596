"""Benchmark data: from a folder of .npz and .csv files if one is given, else from OpenML."""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

Array = NDArray[Any]
RESULTS = Path(__file__).parent / "results"
IMAGES = ("mnist", "fashion_mnist", "usps")

_OPENML = {
    "mnist": ("mnist_784", 1),
    "fashion_mnist": ("Fashion-MNIST", 1),
    "usps": ("usps", 2),
    "pendigits": ("pendigits", 1),
    "letter-recognition": ("letter", 1),
}
_CSV_LABEL = {
    "dry_bean": "Class",
    "letter-recognition": "Letter",
    "penguins": "species",
    "titanic": "Survived",
    "adult-train": 14,
}
_BUNDLED = ("digits", "wine", "iris", "breast_cancer")
_STANDARDISED = ("dry_bean", "penguins", "wine", "iris", "breast_cancer")
_MIXED = ("titanic", "adult-train")


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, help="a folder of NAME.npz (X, y) and csv/NAME.csv")
    return arguments


def available(name: str, folder: Path | None) -> bool:
    return name in _BUNDLED or name in _OPENML or _find(name, folder) is not None


def _find(name: str, folder: Path | None) -> Path | None:
    paths = [folder / f"{name}.npz", folder / "csv" / f"{name}.csv"] if folder else []
    return next((path for path in paths if path.exists()), None)


def read_table(name: str, path: Path) -> tuple[pd.DataFrame, Array]:
    """A CSV file as pandas reads it, and its classes."""
    table = pd.read_csv(path, header=None if name == "adult-train" else 0)
    return table.drop(columns=_CSV_LABEL[name]), table[_CSV_LABEL[name]].to_numpy()


@cache
def load(name: str, folder: Path | None) -> tuple[Array, Array]:
    """Features, with pixels in [0, 1], and classes numbered from 0."""
    path = _find(name, folder)
    if name in _BUNDLED:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    elif path is None:
        title, version = _OPENML[name]
        X, y = datasets.fetch_openml(title, version=version, return_X_y=True, as_frame=False)
        y = y.astype(int) if name in IMAGES else y
    elif path.suffix == ".npz":
        with np.load(path) as arrays:
            X, y = arrays["X"], arrays["y"]
        if name.startswith("reg_"):
            X, y = scale(X.astype(float)), np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    elif name in _MIXED:
        table, y = read_table(name, path)
        numbers = table.select_dtypes("number").drop(columns="PassengerId", errors="ignore")
        words = table.select_dtypes(exclude="number")
        one_hot = pd.get_dummies(words.loc[:, words.nunique() < 20])
        X = np.hstack([scale(numbers.fillna(numbers.median())), one_hot])
    else:
        table, y = read_table(name, path)
        numbers = table.select_dtypes("number").drop(
            columns=["prediction", "year"], errors="ignore"
        )
        X, y = numbers.dropna().to_numpy(), y[numbers.notna().all(axis=1)]
    X = X.astype(np.float32 if name in IMAGES else np.float64)
    if name in IMAGES:
        X = (X - X.min()) / (X.max() - X.min())
    return scale(X) if name in _STANDARDISED else X, np.unique(y, return_inverse=True)[1]


@cache
def features(name: str, folder: Path | None) -> tuple[Array, Array]:
    """As `load`, with images at 45 principal components."""
    X, y = load(name, folder)
    if name in IMAGES:
        X = PCA(45, svd_solver="covariance_eigh").fit_transform(X)
    return np.ascontiguousarray(X, dtype=np.float64), y


def hide_labels(y: Array, per_class: int, rng: np.random.Generator, balanced: bool = True) -> Array:
    """Keeps `per_class` labels of each class, or as many in all at random with one in each."""
    members = [rng.permutation(np.flatnonzero(y == label)) for label in np.unique(y)]
    kept = np.concatenate([rows[: min(per_class, max(1, len(rows) // 2))] for rows in members])
    if not balanced:
        first = np.array([rows[0] for rows in members])
        rest = rng.permutation(np.setdiff1d(np.arange(len(y)), first))
        kept = np.concatenate([first, rest[: len(kept) - len(first)]])
    partial = np.full(len(y), -1)
    partial[kept] = y[kept]
    return partial


def pair_instance(
    name: str,
    folder: Path | None,
    n: int,
    rng: np.random.Generator,
    labels: int = 10,
    pair: tuple[int, int] = (0, 1),
) -> tuple[Array, Array, Array]:
    """One of the paper's instances: n random rows of two classes, `labels` of them labelled."""
    X, y = features(name, folder)
    rows = rng.permutation(np.flatnonzero(np.isin(y, pair)))[:n]
    truth = (y[rows] == pair[1]).astype(int)
    return X[rows], hide_labels(truth, labels // 2, rng), truth
