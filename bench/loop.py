"""The labelling loop: how true its figures are, and how much its picks help.

python -m bench.loop --data FOLDER [estimate] [audits] [picks] [novelty] [suspects] [speed]

`estimate` and `speed` also run with sigmapath 0.1.0 installed.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import KFold

import sigmapath

from .data import Array, features, hide_labels, parser
from .report import seconds, timed, write_table
from .suites import OTHERS, YARDSTICK, Dataset, datasets

LABELS, START, BATCH, DRAWS = 100, 20, 20, 4
AUDITS_A_SET = 80
Rows = Iterator[list[Any]]


class Session:
    """One data set and its graph. The true labels stand in for the person who labels."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.truth = data, data.truth
        self.rng = np.random.default_rng([zlib.crc32(data.name.encode()), 12])
        self.count = min(LABELS, len(data.truth) // 2)
        self.model = sigmapath.GraphClassifier(unlabeled=None)
        self.model.fit(data.X, self.labels_at(self.random_rows(START)))

    def random_rows(self, count: int) -> Array:
        return self.rng.permutation(len(self.truth))[:count]

    def labels_at(self, rows: Array) -> Array:
        y = np.full(len(self.truth), np.nan)
        y[rows] = self.truth[rows]
        return y

    def fit(self, rows: Array) -> Array:
        """Returns the mask of the other rows."""
        self.model.refit(y := self.labels_at(rows))
        return np.isnan(y)

    def rows(self, design: str) -> Array:
        if design == "random":
            return self.random_rows(self.count)
        if design == "equal numbers":
            each = max(2, round(self.count / (self.truth.max() + 1)))
            return np.flatnonzero(hide_labels(self.truth, each, self.rng) >= 0)
        rows = self.random_rows(START)
        while len(rows) < self.count:
            self.fit(rows)
            rows = np.append(rows, self.model.suggest(min(BATCH, self.count - len(rows))))
        return rows

    def error(self, rows: Array) -> float:
        others = self.fit(rows)
        return float(np.mean((self.model.transduction_ != self.truth)[others]))

    def honesty(self, design: str) -> list[float]:
        others, model = self.fit(self.rows(design)), self.model
        chances, truth = model.label_distributions_[others], self.truth[others]
        right, sure = model.transduction_[others] == truth, chances.max(axis=1) >= 0.95
        gap = model.estimated_accuracy_ - right.mean()
        low, high = getattr(model, "accuracy_interval_", (np.nan, np.nan))
        own = (chances * (model.classes_ == truth[:, None])).sum(axis=1)
        return [
            abs(gap),
            gap > 0.1,
            np.nan if np.isnan(low) else low <= right.mean() <= high,
            high - low,
            sure.mean(),
            sure.any() and right[sure].mean() < 0.9,
            np.mean(np.square(chances).sum(axis=1) - 2 * own + 1),
        ]


def sessions(folder: Path | None, names: tuple[str, ...] = YARDSTICK) -> Iterator[Session]:
    return map(Session, datasets(names, folder))


def percent(share: float) -> str:
    return "–" if np.isnan(share) else f"{share:.1%}"


def estimate(folder: Path | None) -> Rows:
    yield [
        *("sets", "labels", "fits", "off by", "over 10 points high", "covered", "width"),
        *("rows at p ≥ 0.95", "fits where those are under 90% right", "Brier score"),
    ]
    designs = "random", "equal numbers", "suggested"
    for names in (YARDSTICK, OTHERS):
        fits = np.array(
            [
                [session.honesty(design) for design in designs]
                for session in sessions(folder, names)
                for _ in range(DRAWS)
            ]
        )
        for design, (*shares, brier) in zip(designs, fits.mean(axis=0), strict=True):
            yield [len(fits) // DRAWS, design, len(fits), *map(percent, shares), f"{brier:.3f}"]


def audits(folder: Path | None) -> Rows:
    yield [
        *("checks", "precision", "audits", "promise failed", "on the worst set"),
        *("interval missed", "accepted", "best possible"),
    ]
    results: dict[tuple[int, float], list[Array]] = {
        (200, 0.95): [],
        (200, 0.9): [],
        (500, 0.95): [],
    }
    for session in sessions(folder):
        others, model = session.fit(session.rows("random")), session.model
        right = model.transduction_ == session.truth
        ranked = right[others][np.argsort(-model.label_distributions_[others].max(axis=1))]
        for (checks, precision), found in results.items():
            enough = np.cumsum(ranked) >= precision * np.arange(1, len(ranked) + 1)
            best, trials = (np.flatnonzero(enough).max(initial=-1) + 1) / len(ranked), []
            for _ in range(AUDITS_A_SET):
                rows = model.audit(checks, session.rng)
                check = model.certify(rows, session.truth[rows], precision, confidence=0.9)
                low, high = check.accuracy_interval
                failed = right[check.accepted].sum() < precision * check.accepted.sum()
                missed = not low - 1e-12 <= ranked.mean() <= high + 1e-12
                trials.append([failed, missed, check.share, best])
            found.append(np.mean(trials, axis=0))
    for (checks, precision), found in results.items():
        failed, *rest = np.mean(found, axis=0)
        shares = failed, np.max(found, axis=0)[0], *rest
        yield [checks, f"{precision:.0%}", len(found) * AUDITS_A_SET, *map(percent, shares)]


def picks(folder: Path | None) -> Rows:
    """Errors are means over draws, floored at 0.5%."""
    yield ["labels", "errors over those of random rows", "sets with fewer errors"]
    errors: dict[str, list[list[Any]]] = {}
    for session in sessions(folder):
        for count in (30, LABELS):
            size = min(count, session.count)
            random = np.mean([session.error(session.random_rows(size)) for _ in range(2 * DRAWS)])
            first = session.error(sigmapath.first_rows(session.data.X, size))
            errors.setdefault(f"{count} from `first_rows`", []).append([first, random])
        suggested = np.mean([session.error(session.rows("suggested")) for _ in range(DRAWS)])
        name = f"{START} random, then `suggest({BATCH})` up to {LABELS}"
        errors.setdefault(name, []).append([suggested, random])
    for name, pairs in errors.items():
        own, random = np.transpose(pairs)
        ratio = np.exp(np.log(own.clip(0.005) / random.clip(0.005)).mean())
        yield [name, f"{ratio:.2f}", f"{np.sum(own < random)} of {len(pairs)}"]


def novelty(folder: Path | None) -> Rows:
    """Five folds of CLINC150's queries, each against its out-of-scope queries."""
    yield ["AUC", "ordinary rows at p ≤ 0.05", "out-of-scope rows at p ≤ 0.05"]
    if folder is None:
        return
    with np.load(folder / "text_clinc150.npz") as arrays:
        X, truth, strange = arrays["X"], arrays["y"], arrays["X_oos"]
    results = []
    for train, test in KFold(5).split(X):
        y = np.where(np.arange(len(train)) < LABELS, truth[train], -1)
        model = sigmapath.GraphClassifier().fit(X[train], y)
        usual, odd = model.novelty_pvalue(X[test]), model.novelty_pvalue(strange)
        area = roc_auc_score(np.arange(len(usual) + len(odd)) < len(usual), np.append(usual, odd))
        results.append([area, np.mean(usual <= 0.05), np.mean(odd <= 0.05)])
    area, *shares = np.mean(results, axis=0)
    yield [f"{area:.3f}", *map(percent, shares)]


def _cleanlab_scores(X: Array, y: Array) -> Array:
    from cleanlab.rank import get_label_quality_scores

    classes, codes = np.unique(y, return_inverse=True)
    chances = np.zeros((len(y), len(classes)))
    for train, test in KFold(5).split(X):
        model = LogisticRegression(max_iter=1000).fit(X[train], codes[train])
        chances[np.ix_(test, model.classes_)] = model.predict_proba(X[test])
    return -get_label_quality_scores(codes, chances)


def suspects(folder: Path | None) -> Rows:
    yield ["", "AUC", "average precision"]
    results = []
    for session in sessions(folder):
        X, classes = session.data.X - session.data.X.mean(axis=0), session.truth.max() + 1
        X /= np.sqrt(X.var(axis=0).mean())
        for _ in range(DRAWS):
            rows = session.rows("random")
            y, flipped = session.labels_at(rows), session.rng.permutation(rows)[: len(rows) // 10]
            y[flipped] = (y[flipped] + session.rng.integers(1, classes, len(flipped))) % classes
            both = session.model.refit(y).suspect_scores_[rows], _cleanlab_scores(X[rows], y[rows])
            wrong, measures = np.isin(rows, flipped), (roc_auc_score, average_precision_score)
            results.append([[measure(wrong, scores) for measure in measures] for scores in both])
    names = "`suspect_scores_`", "cleanlab on logistic regression"
    for name, means in zip(names, np.mean(results, axis=0), strict=True):
        yield [name, *(f"{mean:.3f}" for mean in means)]


def speed(folder: Path | None) -> Rows:
    yield ["on all of MNIST", "time"]
    X, truth = features("mnist", folder)
    y = np.where(np.arange(len(X)) < LABELS, truth, -1)
    model = sigmapath.GraphClassifier().fit(X, y)
    calls = {"refit(y)": lambda: model.refit(y), "suggest(10)": lambda: model.suggest(10)}
    if hasattr(model, "audit"):
        calls |= {
            "first_rows(X, 100)": lambda: sigmapath.first_rows(X, 100),
            "explain(row)": lambda: model.explain(LABELS),
            "audit(200) and certify": lambda: model.certify(r := model.audit(200, 0), truth[r]),
            "novelty_pvalue(1,000 rows)": lambda: model.novelty_pvalue(X[:1000] + 0.1),
            "report()": model.report,
        }
    for name, call in calls.items():
        yield [f"`{name}`", seconds(timed(call, most=5)[0])]


if __name__ == "__main__":
    tables = {each.__name__: each for each in (estimate, audits, picks, novelty, suspects, speed)}
    arguments = parser(__doc__)
    arguments.add_argument("tables", nargs="*", help="the default is all")
    options = arguments.parse_args()
    for table in options.tables or tables:
        lines = tables[table](options.data)
        write_table(f"loop_{table}", next(lines), lines)
