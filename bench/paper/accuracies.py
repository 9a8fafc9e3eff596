"""Best accuracies, Delalleau on whole class pairs, and learned graphs on unseen instances."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from sigmapath import Delalleau, Harmonic, Instance, learn_graph, neighbor_graph

from ..data import IMAGES
from ..report import seconds, timed, write_table
from .setting import BOUNDS, Setting

PUBLISHED = {
    "mnist": (0.999, 0.9993, 0.9992),
    "fashion_mnist": (0.9637, 0.9638, 0.9683),
    "usps": (0.9998, 0.9998, 1.0),
}
LARGE = {"mnist": 12_615, "fashion_mnist": 11_950, "usps": 2149}


def best_accuracies(setting: Setting) -> None:
    def cell(name: str, n: int, published: float) -> str:
        curves = [setting.task(name, n, labels=n // 10).loss_curve(BOUNDS) for _ in range(10)]
        return f"{1 - np.mean([curve.losses.min() for curve in curves]):.4f} ({published:.4f})"

    rows = (
        [name, *map(partial(cell, name), (500, 1000, 2000), PUBLISHED[name])] for name in IMAGES
    )
    write_table(
        "paper_accuracies", ["best accuracy (the paper's)", "n = 500", "1,000", "2,000"], rows
    )


def delalleau(setting: Setting) -> None:
    def rows() -> Iterator[list[Any]]:
        for name in IMAGES:
            for n in (LARGE[name] // 10, LARGE[name]):
                task = setting.task(name, n, labeler=Delalleau())
                whole, curve = timed(partial(task.loss_curve, BOUNDS), 0.5)
                one = np.mean(
                    [timed(partial(task.feedback_set, s, BOUNDS), 0.1)[0] for s in (1.5, 3, 6)]
                )
                yield [
                    name,
                    f"{n:,}",
                    seconds(float(one)),
                    seconds(whole),
                    len(curve.losses),
                    f"{1 - curve.losses.min():.4f}",
                ]

    write_table(
        "paper_delalleau",
        ["data", "n", "one interval", "whole curve", "pieces", "best accuracy"],
        rows(),
    )


def unseen_instances(setting: Setting) -> None:
    def rows() -> Iterator[list[Any]]:
        for name, pair in (
            ("mnist", (4, 9)),
            ("fashion_mnist", (0, 1)),
            ("fashion_mnist", (2, 4)),
            ("usps", (3, 5)),
        ):
            train, test = (
                [setting.draw(name, 200, pair=pair) for _ in range(count)] for count in (50, 100)
            )
            chosen, hindsight = (
                learn_graph(sets, bounds=(0.5, 7), labeler=Harmonic(), scaling=None, n_jobs=-1)
                for sets in (train, test)
            )
            median = [
                Instance(neighbor_graph(X, scaling=None), y, t).loss(np.median(pdist(X)))
                for X, y, t in test
            ]
            losses = (
                hindsight.curves[chosen.n_neighbors](chosen.sigma),
                hindsight.loss,
                np.mean(median),
            )
            yield [
                f"{name} {pair}",
                f"{chosen.n_neighbors}, {chosen.sigma:.2f}",
                *(f"{1 - loss:.2%}" for loss in losses),
            ]

    header = [
        "classes",
        "learned k, σ",
        "its accuracy",
        "best in hindsight",
        "k = 10, σ = median distance",
    ]
    write_table("paper_unseen", header, rows())
