"""Turns the state of a version-1 pickle into the fields of today's schema."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from sigmapath._storage.schema import unpack_csr

State = dict[str, Any]


def upgraded(kind: str, state: State, build: Callable[..., Any]) -> State:
    """build(kind, **fields) makes an object of today's schema."""
    upgrade = _Upgrade(build)
    steps = {
        "GraphClassifier": upgrade.classifier,
        "NeighborGraph": upgrade.graph,
        "Instance": upgrade.instance,
        "LearnedGraph": upgrade.learned_graph,
        "OnlineHistory": upgrade.history,
        "Exp3Set": upgrade.learner,
    }
    return steps.get(kind, _fields)(state)


def _fields(state: State) -> State:
    return {name: value for name, value in state.items() if name != "format_version"}


class _Upgrade:
    def __init__(self, build: Callable[..., Any]) -> None:
        self.build = build

    def classifier(self, state: State) -> State:
        state = {**state, "classes": None, "labeler": self.labeler(state["labeler"])}
        if "_layout" not in state:
            return state
        layout, answers, settings = map(state.pop, ("_layout", "_answers", "_settings"))
        graph = self.graph(layout["graph"], layout["metric"]) | {"duplicate_of": layout["twin"]}
        rows, old = np.arange(len(layout["twin"])), answers["calibration"]
        balance = self.build("Balance", offset=old["floor"], class_weight=old["gain"])
        return state | {
            "feature_weights_": None,
            "part_weights_": {"graph": 1.0, "features": 0.0},
            "encoder_": self.build(
                "FeatureEncoder",
                metric=layout["metric"],
                n_columns=state["n_features_in_"],
                encodings=(),
                means=None,
            ),
            "labelled_": np.isin(rows, answers["labelled"]),
            "audits_": [],
            "graph_settings_": {
                **settings["options"],
                "robust": settings["lengths"]["by_chord"],
                "whiten": settings["lengths"]["whiten"],
            },
            "nodes_": self.build(
                "Nodes", graph=self.build("NeighborGraph", **graph), node_of=rows, vague=rows[:0]
            ),
            "posterior_": self.build(
                "Posterior",
                extension=self.build(
                    "NeighborMean",
                    sigma=answers["sigma"],
                    scores=answers["scores"],
                    balance=balance,
                ),
                calibration=self.build(
                    "Calibration",
                    inverse_temperature=old["power"],
                    class_weight=np.ones_like(old["gain"]),
                    floor=0.0,
                ),
                far=np.inf,
                **{name: answers[name] for name in ("probabilities", "unreachable", "labelled")},
            ),
        }

    def graph(self, state: State, metric: str | None = None) -> State:
        ruler, options, edges = state["ruler"], state["options"], unpack_csr(state["edges"])
        whitening = None
        if "matrix" in ruler:
            whitening = self.build(
                "Whitening",
                data=state["data"],
                scaling=self.build(
                    "LocalScaling", k=ruler["k"], local_scale=ruler["whitened_reach"]
                ),
                **{name: ruler[name] for name in ("share", "centre", "matrix")},
            )
        geometry = self.build(
            "Geometry",
            options=self.build("GraphOptions", **options),
            metric=metric or options["metric"],
            data=state["data"],
            scaling=self.build("LocalScaling", k=ruler["k"], local_scale=ruler["reach"]),
            whitening=whitening,
            hubs=None,
            radius=None,
            columns=None,
            length_unit=1.0,
        )
        # Version 1 did not record which edges were links, so joined components count as one.
        group = connected_components(edges, directed=False)[1]
        rows = np.arange(len(group))
        return {
            "edges": edges,
            "geometry": geometry,
            "component": np.unique(group, return_index=True)[1][group],
            "n_components": state["n_components"],
            "n_links": state["n_links"],
            "duplicate_of": rows,
            "counts": np.ones_like(rows),
            "from_weights": False,
            "shuffled": False,
        }

    def labeler(self, packed: Any) -> Any:
        if not isinstance(packed, dict):
            return packed
        return self.build(packed["kind"], **packed["settings"])

    def instance(self, state: State) -> State:
        graph = self.build("NeighborGraph", **self.graph(state["graph"]))
        return state | {"graph": graph, "labeler": self.labeler(state["labeler"])}

    def learned_graph(self, state: State) -> State:
        curves = {k: self.build("LossCurve", **_fields(c)) for k, c in state["curves"].items()}
        params = state["params"] | {"labeler": self.labeler(state["params"]["labeler"])}
        return _fields(state) | {"curves": curves, "params": params}

    def history(self, state: State) -> State:
        best = state["best"] and self.build("LearnedGraph", **self.learned_graph(state["best"]))
        return state | {"best": best}

    def learner(self, state: State) -> State:
        no_sets = {"sets": np.empty((0, state["bounds"].size + 1))}
        kind, more = ("Line", {}) if state["bounds"].size == 2 else ("Boxes", no_sets)
        fields = {name.removeprefix("_"): value for name, value in state.items()}
        fields["generator"] = fields.pop("rng")
        fields["weights"] = [
            self.build(kind, **_fields(part), **more) for part in fields["weights"]
        ]
        return fields | {"bounds_given": True}
