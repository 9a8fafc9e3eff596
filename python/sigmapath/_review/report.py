"""One look at a fit, as text and as HTML."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints, Values

_SHOWN_CLASSES, _SHOWN_COLUMNS, _SHOWN_ROWS, _LONGEST_NAME = 20, 5, 5, 40
# Past these, more labels are the next step.
_WIDE_INTERVAL, _MUCH_UNSEEN, _LOW_ACCURACY = 0.25, 0.05, 0.8
_FEW_LABELS = 3


@dataclass(frozen=True, repr=False, eq=False)
class Report(Stored):
    """A summary of a fit, from :meth:`GraphClassifier.report`. Print it, or show it in a notebook.

    Attributes
    ----------
    summary : dict of str
        The headline figures, by name.
    classes : ndarray
        The model's ``classes_``.
    label_counts, recall, predicted_share : ndarray
        For each class: its given labels, the estimated share of its rows that the model finds, and
        the share of all rows that is put in it.
    advice : list of str
        What to do next.
    """

    summary: dict[str, str]
    classes: Values
    label_counts: Ints
    recall: Floats
    predicted_share: Floats
    advice: list[str]

    def __repr__(self) -> str:
        table, width = self._table(), max(map(len, self.summary))
        first = max(len(row[0]) for row in table)
        lines = [f"{name:{width}}  {text}" for name, text in self.summary.items()]
        lines += ["", *(f"{a:{first}}  {b:>7}  {c:>6}  {d:>9}" for a, b, c, d in table)]
        return "\n".join([*lines, "", "Next", *(f"- {step}" for step in self.advice)])

    def _repr_html_(self) -> str:
        def line(cells: Any, tags: list[str], sides: list[str]) -> str:
            parts = (
                f'<{tag} style="text-align:{side};padding:2px 10px">{escape(cell)}</{tag}>'
                for cell, tag, side in zip(cells, tags, sides, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>"

        (header, *rows), sides = self._table(), ["left", "right", "right", "right"]
        summary = "".join(line(pair, ["th", "td"], ["left"] * 2) for pair in self.summary.items())
        body = "".join(line(row, ["td"] * 4, sides) for row in rows)
        steps = "".join(f"<li>{escape(step)}</li>" for step in self.advice)
        # The classes keep notebooks from reading text between dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table>{summary}</table>'
            f'<table style="margin-top:1em"><thead>{line(header, ["th"] * 4, sides)}</thead>'
            f"<tbody>{body}</tbody></table><p><b>Next</b></p><ul>{steps}</ul></div>"
        )

    def _table(self) -> list[tuple[str, str, str, str]]:
        order = np.argsort(-self.predicted_share, kind="stable")
        shown, rest = np.split(order, [_SHOWN_CLASSES])
        rows = [("class", "labels", "recall", "predicted")]
        for at in shown:
            recall = "?" if np.isnan(self.recall[at]) else _percent(self.recall[at])
            count, share = self.label_counts[at], self.predicted_share[at]
            rows.append((short_name(self.classes[at]), f"{count:,}", recall, f"{share:.1%}"))
        if rest.size:
            count, share = self.label_counts[rest].sum(), self.predicted_share[rest].sum()
            rows.append((f"({len(rest):,} more)", f"{count:,}", "", f"{share:.1%}"))
        return rows


def short_name(name: Any) -> str:
    """A user's text on one line, with nothing that a terminal would obey."""
    text = "".join(each if each.isprintable() else " " for each in str(name)[: _LONGEST_NAME + 1])
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "..."


def make_report(model: Any) -> Report:
    codes, classes = model.label_distributions_.argmax(axis=1), len(model.classes_)
    counts = np.bincount(codes[model.labelled_], minlength=classes)
    shares = np.bincount(codes[~model.unreachable_], minlength=classes) / len(codes)
    interval, parts = " to ".join(map(_percent, model.accuracy_interval_)), model.part_weights_
    summary = {
        "Rows": f"{len(codes):,}, of which {counts.sum():,} have a label",
        "Accuracy": f"about {_percent(model.estimated_accuracy_)} (90% interval: {interval})",
        "Unseen classes": f"about {model.unseen_share_:.0%} of the rows",
        "Evidence": f"graph {parts['graph']:.0%}, features {parts['features']:.0%}",
    }
    if (weights := model.feature_weights_) is not None:
        names = getattr(model, "feature_names_in_", range(len(weights)))
        heaviest = np.argsort(-weights, kind="stable")[:_SHOWN_COLUMNS]
        summary["Heaviest columns"] = ", ".join(
            f"{short_name(names[at])} ({weights[at]:.1%})" for at in heaviest if weights[at]
        )
    advice = _advice(model, counts)
    return Report(summary, model.classes_, counts, model.estimated_recall_, shares, advice)


def _advice(model: Any, counts: Ints) -> list[str]:
    (low, high), steps = model.accuracy_interval_, []
    if (suspects := model.suspect_rows_).size:
        steps.append(f"Check the labels that the others contradict: rows {_listed(suspects)}.")
    if model.labelled_.all():
        return steps or ["Every row has a label. Use predict(X) on new rows."]
    if stranded := int(model.unreachable_.sum()):
        steps.append(f"{stranded:,} rows have no path to a label. suggest(n) picks those first.")
    if (scarce := model.classes_[counts < _FEW_LABELS]).size:
        steps.append(f"Add labels to classes with under {_FEW_LABELS}: {_listed(scarce)}.")
    reasons = {
        "some classes seem to have no label yet": model.unseen_share_ > _MUCH_UNSEEN,
        "the accuracy is still uncertain": high - low > _WIDE_INTERVAL,
        "many answers are wrong": model.estimated_accuracy_ < _LOW_ACCURACY,
    }
    if reason := next((text for text, holds in reasons.items() if holds), None):
        batch = max(10, int(counts.sum()) // 40 * 10)
        steps.append(f"Label the rows from suggest({batch}) and refit: {reason}.")
    lead = "When that stops helping, check" if reason else "Check"
    return [*steps, f"{lead} the rows from audit(200); certify then says which answers to accept."]


def _percent(share: float) -> str:
    """An estimate never rounds up to 100%."""
    return f"{share:.0%}" if share < 0.985 else f"{min(share, 0.999):.1%}"


def _listed(items: Values) -> str:
    more = f" and {len(items) - _SHOWN_ROWS:,} more" if len(items) > _SHOWN_ROWS else ""
    return ", ".join(map(short_name, items[:_SHOWN_ROWS])) + more
