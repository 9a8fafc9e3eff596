"""Pickles that hold only arrays, plain values, public names and a format version."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from scipy import sparse

from sigmapath._storage.schema import FIELDS, FORMAT_VERSION, pack_csr, unpack_csr
from sigmapath._storage.version1 import upgraded


class Stored:
    """A pickle holds its attributes. One that has private attributes says how to pack them."""

    def _pack(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _unpack(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Our own classes go by their names in the schema, so that their modules are free to move.
        if _is_ours(type(self)):
            return stored_object, (type(self).__name__,), self.__getstate__()
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        fields = {
            name: pack_csr(value) if sparse.issparse(value) else value
            for name, value in self._pack().items()
        }
        return {"format_version": FORMAT_VERSION, **fields}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"this {type(self).__name__} was stored in format version {version}, and this "
                f"sigmapath reads up to version {FORMAT_VERSION}. Upgrade to a newer sigmapath"
            )
        if version == 1:
            kind = next(kind.__name__ for kind in type(self).__mro__ if _is_ours(kind))
            state = upgraded(kind, state, _built)
        self._unpack({name: unpack_csr(value) for name, value in state.items()})


def stored_object(kind: str) -> Any:
    """An empty object of one of the schema's kinds, for pickle to fill."""
    if kind not in FIELDS:
        raise ValueError(
            f"this pickle holds a {kind} from a format version after {FORMAT_VERSION}. "
            "Upgrade to a newer sigmapath"
        )
    return object.__new__(_class_named(kind))


# The only name that a pickle needs from this package.
stored_object.__module__ = "sigmapath"


def _built(kind: str, **fields: Any) -> Any:
    item = object.__new__(_class_named(kind))
    item.__setstate__({"format_version": FORMAT_VERSION, **fields})
    return item


@cache
def _class_named(name: str) -> Any:
    """Ours, or else a user's subclass, which version 1 also stored by its bare name."""
    named = [kind for kind in _descendants(Stored) if kind.__name__ == name]
    if not named:
        raise ValueError(f"this pickle needs the class {name}: define or import it first")
    return max(named, key=_is_ours)


def _descendants(kind: type[object]) -> Iterator[type]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("sigmapath.")
