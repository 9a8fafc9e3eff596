"""Pickles. `python tests/test_stored.py` writes the samples of a new format version."""

import inspect
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sigmapath import (
    Delalleau,
    Exp3Set,
    FeedbackSet,
    GraphClassifier,
    GraphRegressor,
    Harmonic,
    Instance,
    LossCurve,
    learn_graph,
    learn_online,
    neighbor_graph,
)
from sigmapath._storage.schema import FIELDS, FORMAT_VERSION
from sigmapath._storage.stored import Stored

SAMPLES = Path(__file__).parent / "stored"
X = np.column_stack([np.sin(np.arange(16) * 2.4), np.arange(16) / 3])
TRUTH = np.repeat(["a", "b"], 8)
Y = [label if i % 5 == 0 else None for i, label in enumerate(TRUTH.tolist())]
WIDE = sparse.csr_array(np.pad(X, ((0, 0), (0, 70))))


def trained(learner, *feedback):
    for item in feedback:
        learner.sample()
        learner.update(item)
    return learner


# Each kind of object: how to make one, and how to use it.
KINDS = {
    "classifier": (
        lambda: GraphClassifier(n_neighbors=3).fit(X, Y),
        lambda m: m.predict_proba(X + 0.2)[:, 0],
    ),
    "sparse classifier": (
        lambda: GraphClassifier(labeler=Harmonic(1)).fit(WIDE, Y),
        lambda m: m.predict_proba(WIDE * 1.1),
    ),
    "projected classifier": (
        lambda: GraphClassifier(projection=[[2, 0], [1, 1]]).fit(X, Y),
        lambda m: m.predict_proba(X + 0.2)[:, 0],
    ),
    "regressor": (
        lambda: GraphRegressor().fit(X, np.where(np.arange(16) % 2, X[:, 0] * X[:, 1], np.nan)),
        lambda m: m.predict_interval(X + 0.2),
    ),
    "unfitted classifier": (lambda: GraphClassifier(0.5), lambda m: [m.get_params()["sigma"]]),
    "instance": (
        lambda: Instance(neighbor_graph(X, 3), Y, TRUTH, Delalleau("greedy", 4)),
        lambda t: [*t.scores(1)[:, 0], t.loss(1)],
    ),
    "graph": (lambda: neighbor_graph(X, 2), lambda g: g.distances.toarray()),
    "curve": (lambda: LossCurve([1, 2, 7], [0.5, 0.25]), lambda c: c([1.5, 3])),
    "learner": (
        lambda: trained(
            Exp3Set(n_neighbors=[3, 4], random_state=0),
            FeedbackSet(1, 2, 0.5),
            LossCurve([1, 3, 7], [0, 1]),
        ),
        lambda learner: [learner.sample() for _ in range(4)],
    ),
    "box learner": (
        lambda: trained(
            Exp3Set([(0, 1), (0, 2)], random_state=0), FeedbackSet([0, 0], [0.5, 1], 1)
        ),
        lambda b: b.sample(),
    ),
    "learned graph": (
        lambda: learn_graph([(X, Y, TRUTH)], [2, 3]),
        lambda best: [best.loss, GraphClassifier(**best.params).sigma],
    ),
    "history": (
        lambda: learn_online([(X, Y, TRUTH)] * 2, Exp3Set(random_state=0)),
        lambda h: [*h.sigmas, *h.regret, h.best.sigma],
    ),
}


class PlainUnpickler(pickle.Unpickler):
    """Records what a pickle needs besides NumPy."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.needed = set()

    def find_class(self, module, name):
        if not module.startswith("numpy") or "random" in module:
            self.needed.add(name)
        return super().find_class(module, name)


@pytest.mark.parametrize("kind", KINDS)
def test_pickles_hold_only_arrays_and_plain_values(kind):
    make, use = KINDS[kind]
    item = make()
    reader = PlainUnpickler(pickle.dumps(item))
    copy = reader.load()
    assert reader.needed == {"stored_object"}
    assert_allclose(use(copy), use(item), rtol=0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_samples_still_open(kind, version):
    samples = pickle.loads((SAMPLES / f"version{version}.pickle").read_bytes())
    if kind not in samples and version < FORMAT_VERSION:
        pytest.skip("this kind is newer than that version")
    item, expected = samples[kind]
    found = KINDS[kind][1](item)
    # Version 1's classifier also recorded `suggest` and `refit`, which follow the rule of the day.
    assert_allclose(found, expected[: len(found)], atol=1e-6)
    assert_allclose(KINDS[kind][1](pickle.loads(pickle.dumps(item))), KINDS[kind][1](item))
    if isinstance(item, GraphClassifier) and hasattr(item, "classes_"):
        assert np.mean(item.refit(Y).transduction_ == TRUTH) > 0.8
        assert len(item.suggest(2)) == 2


@pytest.mark.parametrize("kind", KINDS)
def test_the_schema_states_every_field(kind):
    seen = []

    class Recorder(pickle.Pickler):
        def reducer_override(self, item):
            if isinstance(item, Stored):
                seen.append((type(item).__name__, set(item.__getstate__()) - {"format_version"}))
            return NotImplemented

    Recorder(io.BytesIO()).dump(KINDS[kind][0]())
    assert seen
    assert [
        (name, extra) for name, fields in seen if (extra := fields - set(FIELDS[name].split()))
    ] == []
    assert not any(field[0] == "_" for fields in FIELDS.values() for field in fields.split())


class Mine(Harmonic):
    pass


def test_a_subclass_of_a_labeler_loads():
    model = pickle.loads(pickle.dumps(GraphClassifier(labeler=Mine(1)).fit(X, Y)))
    assert type(model.labeler) is Mine
    assert model.labeler.class_mass == 1
    assert_allclose(model.predict_proba(X), model.refit(Y).label_distributions_)


def test_source_can_be_found():
    assert inspect.getsource(GraphClassifier).startswith("class GraphClassifier")


@pytest.mark.parametrize("kind", KINDS)
def test_a_newer_version_is_refused(kind, monkeypatch):
    item = KINDS[kind][0]()
    with monkeypatch.context() as patch:
        patch.setattr("sigmapath._storage.stored.FORMAT_VERSION", FORMAT_VERSION + 1)
        data = pickle.dumps(item)
    with pytest.raises(ValueError, match=f"format version {FORMAT_VERSION + 1}.*newer sigmapath"):
        pickle.loads(data)


if __name__ == "__main__":
    SAMPLES.mkdir(exist_ok=True)
    with open(SAMPLES / f"version{FORMAT_VERSION}.pickle", "xb") as file:
        pickle.dump({kind: (make(), use(make())) for kind, (make, use) in KINDS.items()}, file, 4)
