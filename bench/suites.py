"""The data sets of the accuracy benchmark, and the labels that are drawn for each."""

import itertools
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import make_blobs, make_classification, make_moons, make_swiss_roll
from sklearn.preprocessing import scale

from .data import IMAGES, Array, available, features, hide_labels

TABLES = tuple(
    f"table_{name}"
    for name in (
        *("australian", "banana", "chess", "german", "magic", "movement_libras"),
        *("mushroom", "ring", "sonar", "twonorm", "vehicle", "wdbc"),
    )
)
PICTURES = (*IMAGES, "pendigits", "coil_chapelle", "image_cifar10")
TEXTS = tuple(f"text_{name}" for name in ("agnews", "banking77", "clinc150", "sms_spam", "sst2"))
YARDSTICK = (*TABLES, *PICTURES, *TEXTS, "cells_baron_mouse_pancreas", "pbmc68k_reduced")
FURTHER = (
    *("digits", "wine", "iris", "penguins", "dry_bean", "letter-recognition"),
    *("titanic", "adult-train", "reg_concrete", "reg_powerplant"),
)
MOST_ROWS, MOST_CLASSES = 2000, 40
# Labels a class, and whether each class gets that many. With one each, the two kinds are the same.
CELLS = [(1, True), *itertools.product((3, 10, 30), (True, False))]


@dataclass
class Dataset:
    name: str
    source: str  # sets cut from one source are left out together
    X: Array
    truth: Array

    def draws(self, count: int) -> list[Array]:
        """Partial labels, draw after draw, each with one entry for each of CELLS."""
        return [
            hide_labels(self.truth, labels, _generator(self.name, draw, labels, even), even)
            for draw in range(count)
            for labels, even in CELLS
        ]

    def error(self, predicted: Array, y: Array) -> float:
        return float(np.mean((predicted != self.truth)[y < 0]))


def _generator(name: str, *more: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(name.encode()), *more])


def _sample(source: str, folder: Path | None, rarest: float = 1) -> Dataset:
    """Class sizes are thinned geometrically, down to `rarest` of what they were."""
    X, truth = features(source, folder)
    name = source if rarest == 1 else f"{source}_thinned"
    rng = _generator(name)
    kept = rng.permutation(np.geomspace(1, rarest, truth.max() + 1))
    kept[rng.permutation(len(kept))[MOST_CLASSES:]] = 0
    rows = rng.permutation(np.flatnonzero(rng.random(len(X)) < kept[truth]))[:MOST_ROWS]
    return Dataset(name, source, X[rows], np.unique(truth[rows], return_inverse=True)[1])


def _waveform(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """Breiman's: each class mixes two of three triangular waves."""
    waves = np.maximum(6 - np.abs(np.arange(21) - np.array([[6], [10], [14]])), 0)
    truth, share = rng.integers(3, size=n), rng.random((n, 1))
    mixed = share * waves[truth] + (1 - share) * waves[(truth + 1) % 3]
    return scale(mixed + rng.normal(size=(n, 21))), truth


def _rules(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """Thresholds on three of twelve skewed columns, with one label in twenty flipped."""
    X = rng.gamma(rng.uniform(0.5, 4, 12), size=(n, 12))
    high = np.median(X, axis=0) < X
    return scale(X), (high[:, 0] & (high[:, 1] | high[:, 2])) ^ (rng.random(n) < 0.05)


def _answers(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """Twenty one-hot answers, of which six depend on the class."""
    truth = rng.choice(3, n, p=[0.5, 0.25, 0.25])
    telling = rng.random((n, 20)) < 0.5 * (np.arange(20) < 6)
    answers = np.where(telling, truth[:, None], rng.integers(4, size=(n, 20)))
    return np.eye(4)[answers].reshape(n, -1), truth


def _risk(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """A noisy linear threshold through one cloud of correlated columns: no clusters at all."""
    X = scale(rng.normal(size=(n, 10)) @ (np.eye(10) + 0.3 * rng.normal(size=(10, 10))))
    return X, scale(X @ rng.laplace(size=10)) + 0.6 * rng.normal(size=n) > 0.6


def _roll(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    X, along = make_swiss_roll(n, noise=0.3, random_state=rng.integers(99))
    return X, np.digitize(along, np.quantile(along, [0.25, 0.5, 0.75]))


_GENERATED: dict[str, Callable[[np.random.Generator, int], tuple[Array, Array]]] = {
    "waveform": _waveform,
    "rules": _rules,
    "answers": _answers,
    "risk": _risk,
    "roll": _roll,
    "moons": lambda _, n: make_moons(n, noise=0.1, random_state=0),
    "blobs": lambda _, n: make_blobs([900, 300, 150, 80], 8, cluster_std=5, random_state=0),
    "hypercube": lambda _, n: make_classification(
        n, 20, n_informative=5, n_classes=3, weights=[0.55, 0.3], class_sep=1.5, random_state=0
    ),
}


def _padded(rng: np.random.Generator, X: Array, truth: Array) -> tuple[Array, Array]:
    """With as many columns again that say nothing of the class."""
    return scale(np.hstack([X, rng.permuted(X, axis=0)])), truth


def _skewed(rng: np.random.Generator, X: Array, truth: Array) -> tuple[Array, Array]:
    """With long tails, as counts and prices have."""
    return scale(np.exp(scale(X).clip(-4, 4) * rng.uniform(-2, 2, X.shape[1]))), truth


def _merged(rng: np.random.Generator, X: Array, truth: Array) -> tuple[Array, Array]:
    """With two classes, each of several clusters."""
    return X, rng.permutation(truth.max() + 1)[truth] % 2


def _rare(rng: np.random.Generator, X: Array, truth: Array) -> tuple[Array, Array]:
    """Two or three classes picked at random, all but the first cut to a tenth of its size."""
    common, *others = rng.permutation(truth.max() + 1)[: rng.integers(2, 4)]
    kept = (truth == common) | (np.isin(truth, others) & (rng.random(len(truth)) < 0.1))
    rows = rng.permutation(np.flatnonzero(kept))[:MOST_ROWS]
    return X[rows], np.unique(truth[rows], return_inverse=True)[1]


_CHANGES = {"padded": _padded, "skewed": _skewed, "merged": _merged, "rare": _rare}
OTHERS = (
    *FURTHER,
    *(f"{name}_thinned" for name in ("pendigits", "usps", "text_agnews", "table_twonorm")),
    *_GENERATED,
    *(f"{name}_padded" for name in ("penguins", "table_magic", "pendigits")),
    *(f"{name}_skewed" for name in ("table_wdbc", "dry_bean")),
    *(f"{name}_merged" for name in ("fashion_mnist", "image_cifar10", "dry_bean")),
    *(f"{name}_rare" for name in (*IMAGES, "pendigits")),
)


def datasets(names: tuple[str, ...], folder: Path | None) -> Iterator[Dataset]:
    for name in names:
        stem, _, change = name.rpartition("_")
        source = stem if change in (*_CHANGES, "thinned") else name
        if name in _GENERATED:
            X, truth = _GENERATED[name](_generator(name), 1500)
            yield Dataset(name, name, X, truth.astype(int))
        elif not available(source, folder):
            print(f"skipped {name}: it is not in --data")
        elif change in _CHANGES:
            data = _sample(source, folder)
            whole = features(source, folder) if change == "rare" else (data.X, data.truth)
            yield Dataset(name, source, *_CHANGES[change](_generator(name), *whole))
        else:
            yield _sample(source, folder, 0.12 if change == "thinned" else 1)
