"""Data for the tests: real digits, blobs, and families that break common solvers."""

from functools import cache

import numpy as np
from sklearn.datasets import load_digits


@cache
def _digits():
    return load_digits(return_X_y=True)


def hide(truth, per_class, rng):
    y = np.full(len(truth), -1)
    for label in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == label), per_class, replace=False)] = label
    return y


def digits(n, classes=(3, 8), per_class=3, seed=0):
    """(X, y, truth). A little noise breaks the ties of integer pixels."""
    rng = np.random.default_rng(seed)
    X, labels = _digits()
    rows = rng.permutation(np.flatnonzero(np.isin(labels, classes)))[:n]
    truth = np.unique(labels[rows], return_inverse=True)[1]
    return X[rows] / 8 + rng.normal(0, 1e-3, (len(rows), 64)), hide(truth, per_class, rng), truth


def blobs(size=50, classes=2, per_class=3, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(classes), size)
    X = rng.normal(0, spread, (len(truth), 3)) + 12 * np.column_stack([truth, truth % 2, -truth])
    return X, hide(truth, per_class, rng), truth


def _clusters(n, rng):
    """Tight clusters on weak links, and clusters within them."""
    X = rng.normal(size=(1 + n // 25, 3))
    for size in (1 + n // 6, n):
        X = X[rng.integers(len(X), size=size)] + rng.normal(size=(size, 3)) * 10 ** rng.uniform(
            -3, -0.5
        )
    return X


def _chain(n, rng):
    return np.cumsum(rng.uniform(0.05, 1, n) ** rng.integers(1, 4))[:, None]


def _star(n, rng):
    arms = rng.normal(size=(7, 8))
    return np.vstack(
        [np.zeros(8), arms[rng.integers(7, size=n - 1)] * rng.uniform(0.2, 3, (n - 1, 1))]
    )


def _hubs(n, rng):
    X = rng.normal(size=(n, 40))
    X[: 1 + n // 50] *= 0.05
    return X


def _duplicates(n, rng):
    return rng.integers(0, 4, (n, 3)).astype(float)


def _near_ties(n, rng):
    grid = np.column_stack(np.divmod(np.arange(n), int(n**0.5)))
    return grid + rng.normal(size=grid.shape) * 10.0 ** rng.integers(-14, -4)


def _outliers(n, rng):
    return rng.standard_t(1.5, (n, 2))


def _cloud(n, rng):
    return rng.normal(size=(n, rng.integers(2, 12)))


FAMILIES = {
    f.__name__[1:]: f
    for f in (_clusters, _chain, _star, _hubs, _duplicates, _near_ties, _outliers, _cloud)
}


def hard(family, n, classes, rng):
    """(X, y) with a few labels in random places."""
    y = np.full(n, -1)
    count = min(n - 1, classes + rng.integers(0, 6))
    y[rng.choice(n, count, replace=False)] = np.arange(count) % classes
    return FAMILIES[family](n, rng), y


def sigma_for_span(graph, decades):
    """The σ at which the heaviest edge weighs 10^decades times the lightest."""
    lengths = graph.distances.data
    spread = lengths.max() ** 2 - lengths.min() ** 2
    return float(np.sqrt((spread or 1) / (decades * np.log(10))))


def topics(n, seed=0):
    """Unit rows in many dimensions, which are nearer to their mean than to each other."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % 4
    X = 4.5 * np.eye(4, 150)[truth] + rng.normal(size=(n, 150))
    return X / np.linalg.norm(X, axis=1, keepdims=True), hide(truth, 10, rng), truth


def _added(X, odd):
    return np.vstack([X, odd]), np.append(np.arange(len(X)), np.full(len(odd), -1))


def _repeated(X, counts, noise=0):
    source = np.repeat(np.arange(len(X)), counts)
    return X[source] + noise * np.random.default_rng(0).normal(
        size=(len(source), X.shape[1])
    ), source


# Each takes (X, rng) to a changed X and each new row's source in the old one, or -1.
DISTURBANCES = {
    "zero rows": lambda X, rng: _added(X, 0 * X[:30]),
    "imputed rows": lambda X, rng: _added(
        X, np.where(rng.random(X[:50].shape) < 0.9, X.mean(0), X[:50])
    ),
    "far outliers": lambda X, rng: _added(X, X.std() * 1e4 * rng.standard_cauchy(X[:15].shape)),
    "fill values": lambda X, rng: _added(
        X, np.where(rng.random(X[:10].shape) < 0.05, -9999, X[:10])
    ),
    "one row repeated": lambda X, rng: _repeated(X, np.r_[5000, np.ones(len(X) - 1, int)]),
    "rows repeated": lambda X, rng: _repeated(X, rng.zipf(2, len(X)).clip(1, 100)),
    "rows nearly repeated": lambda X, rng: _repeated(
        X, rng.zipf(2, len(X)).clip(1, 40), 1e-3 * X.std()
    ),
    "rows sorted": lambda X, rng: (X[order := np.argsort(X[:, 20])], order),
    "features made discrete": lambda X, rng: (np.round(X / (0.6 * X.std())), np.arange(len(X))),
}
