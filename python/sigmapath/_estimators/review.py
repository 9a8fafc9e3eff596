"""The classifier's part in the labelling loop: what to label, what to check, and why."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sigmapath._graph.nodes import Nodes
from sigmapath._inputs.arguments import allow_underflow, generator, thread_count, whole_number
from sigmapath._inputs.labels import UNLABELLED, encode
from sigmapath._labelers.posterior import Posterior
from sigmapath._review.audit import Certificate, certify, read_drawn_rows
from sigmapath._review.explanation import NEGLIGIBLE_SHARE, Explanation, walk_shares
from sigmapath._review.ranking import ranked_answers
from sigmapath._review.report import Report, make_report
from sigmapath._review.suggest import suggest_rows
from sigmapath._types import Bools, Floats, Ints, Seed, Values


class ReviewMixin:
    unlabeled: Any
    classes: Any
    n_jobs: int | None

    nodes_: Nodes
    posterior_: Posterior
    classes_: Values
    transduction_: Values
    label_distributions_: Floats
    sigma_: float
    part_weights_: dict[str, float]
    labelled_: Bools
    unreachable_: Bools
    audits_: list[Ints]

    @allow_underflow
    def suggest(self, n: int = 10) -> Ints:
        """The positions of the unlabelled rows that are most worth labelling next.

        Parameters
        ----------
        n : int
            How many, at most. No two are copies of each other or of a labelled row.
        """
        check_is_fitted(self)
        count, posterior = whole_number(n, "n", 0), self.posterior_
        picks = suggest_rows(self.nodes_.graph, posterior.probabilities, posterior.labelled, count)
        return self.nodes_.first_row[picks].astype(np.intp)

    def audit(self, n: int = 200, random_state: Seed = None) -> Ints:
        """Draw a random sample of the model's answers, to check by hand for :meth:`certify`.

        The model notes the draw in ``audits_``, and nothing else changes.

        Parameters
        ----------
        n : int
            How many, at most. Showing 95% precision with 90% confidence takes 45 at the very least.
        random_state : int or generator, optional
            With the same int, a larger audit starts with the rows of a smaller one.

        Returns
        -------
        ndarray of int
            Positions of rows that have an answer and no given label.
        """
        check_is_fitted(self)
        count, answered = whole_number(n, "n"), np.flatnonzero(~self.labelled_ & ~self.unreachable_)
        if not answered.size:
            raise ValueError("there is nothing to audit: every row is labelled or unreachable")
        rows = generator(random_state).permutation(answered)[:count]
        self.audits_.append(rows.copy())
        return rows.copy()

    @allow_underflow
    def certify(
        self, rows: Any, answers: Any, precision: float = 0.95, confidence: float = 0.9
    ) -> Certificate:
        """Find the largest set of the surest answers that an audit shows to be right often enough.

        The tests are exact, and do not rely on the model's probabilities being right. They assume
        that `answers` are true, and that neither they nor other checks of these rows have shaped
        the model, `precision` or `confidence`. Each call takes its own risk of 1 − `confidence`.

        Parameters
        ----------
        rows : array-like of int
            All that :meth:`audit` returned, since the last fit or refit, in any order. Several
            audits may be joined.
        answers : array-like
            The true label of each of `rows`. A class that the model does not know counts as wrong.
        precision : float
            The least share of the accepted rows that must be right.
        confidence : float
            The least chance, over the draw, that what the certificate says is true.
        """
        check_is_fitted(self)
        for name, value in (("precision", precision), ("confidence", confidence)):
            if not (isinstance(value, Real) and 0 < float(value) < 1):
                raise ValueError(f"{name} must be above 0 and below 1, such as 0.9, not {value!r}")
        rows = read_drawn_rows(rows, self.audits_, len(self.labelled_))
        if np.shape(answers)[:1] != rows.shape:
            raise ValueError(f"answers must hold one label for each of the {len(rows)} rows")
        truth = encode(answers, len(rows), self.classes_, self.unlabeled, "answers", self.classes)
        if (blank := rows[truth == UNLABELLED]).size:
            raise ValueError(
                f"answers is blank for rows {blank[:10].tolist()}. Skipping hard rows would bias "
                "the audit: where you cannot tell, give any label other than the model's"
            )
        mistaken = truth != self.label_distributions_[rows].argmax(axis=1)
        checked, wrong = np.zeros((2, len(self.labelled_)), dtype=bool)
        checked[rows], wrong[rows[mistaken]] = True, True
        if (torn := rows[wrong[rows] != mistaken]).size:
            raise ValueError(f"row {torn[0]} is listed twice, with different answers")
        return certify(ranked_answers(self)[0], checked, wrong, float(precision), float(confidence))

    @allow_underflow
    def explain(self, row: int, n: int | None = None) -> Explanation:
        """The labelled rows that bear most on a row's answer, with their shares.

        A share is a label's exact weight in the row's harmonic scores on the graph at ``sigma_``,
        before classes are balanced. For other labelers it tells which labels are near along the
        graph. A labelled row, or a copy of one, is explained by that label alone.

        Parameters
        ----------
        row : int
            A position in the X of :meth:`fit`.
        n : int, optional
            Keep only the n largest shares. By default they sum to 1.
        """
        check_is_fitted(self)
        nodes, size = self.nodes_, len(self.labelled_)
        if isinstance(row, bool) or not isinstance(row, Integral) or not -size <= row < size:
            raise ValueError(f"row must be a position from 0 to {size - 1}, not {row!r}")
        row, count = int(row) % size, None if n is None else whole_number(n, "n")
        given = np.array([row]) if self.labelled_[row] else np.flatnonzero(self.labelled_)
        labelled, place, copies = np.unique(
            nodes.node_of[given], return_inverse=True, return_counts=True
        )
        threads = thread_count(self.n_jobs)
        shares = walk_shares(nodes.graph, labelled, nodes.node_of[row], self.sigma_, threads)
        shares = (shares / copies)[place]
        order = np.lexsort((place, -shares))
        order = order[shares[order] > NEGLIGIBLE_SHARE][:count]
        return Explanation(
            row,
            self.transduction_[row : row + 1].tolist()[0],
            float(self.label_distributions_[row].max()),
            given[order],
            self.transduction_[given[order]],
            shares[order],
            self.part_weights_["graph"],
        )

    def report(self) -> Report:
        """One look at the fit, and what to do next. Print it, or let a notebook show it."""
        check_is_fitted(self)
        if not hasattr(self, "accuracy_interval_"):
            raise ValueError(
                "this model was fitted by sigmapath 0.1, which kept too little for a report: "
                "call refit(y) first"
            )
        return make_report(self)
