"""Pickles that hold only arrays, plain values and a format version."""

from typing import Any

from scipy import sparse

from sigmapath._types import Matrix

FORMAT_VERSION = 1


class Stored:
    """Subclasses with more than plain attributes say how to pack and unpack them."""

    def _pack(self) -> dict[str, Any]:
        return dict(vars(self))

    def _unpack(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **self._pack()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"this {type(self).__name__} was stored in format version {version}, and this "
                f"sigmapath reads up to version {FORMAT_VERSION}. Upgrade to a newer sigmapath"
            )
        self._unpack(state)


def restore(kind: type[Any], state: dict[str, Any]) -> Any:
    """Rebuilds a `Stored` object from the state that its owner kept."""
    item = object.__new__(kind)
    item.__setstate__(state)
    return item


def pack_matrix(matrix: Matrix) -> Any:
    if not sparse.issparse(matrix):
        return matrix
    return {
        "data": matrix.data,
        "indices": matrix.indices,
        "indptr": matrix.indptr,
        "shape": matrix.shape,
    }


def unpack_matrix(packed: Any) -> Matrix:
    if not isinstance(packed, dict):
        return packed
    return sparse.csr_array((packed["data"], packed["indices"], packed["indptr"]), packed["shape"])
