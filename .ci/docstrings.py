"""Fails unless every public function, class and method describes exactly its parameters."""

import inspect
import sys
from collections.abc import Iterator
from typing import Any

from numpydoc.docscrape import NumpyDocString

import sigmapath


def public_callables() -> Iterator[tuple[str, Any]]:
    for name in sigmapath.__all__:
        item = getattr(sigmapath, name)
        yield name, item
        for member, method in inspect.getmembers(item, inspect.isroutine):
            ours = (getattr(method, "__module__", None) or "").startswith("sigmapath")
            if ours and (member == "__call__" or not member.startswith("_")):
                yield f"{name}.{member}", method


def described(docstring: str, *sections: str) -> set[str]:
    parsed = NumpyDocString(docstring)
    entries = [entry for section in sections for entry in parsed[section] if entry.desc]
    return {name.strip(" *\\") for entry in entries for name in entry.name.split(",")}


def faults(item: Any) -> Iterator[str]:
    docstring = inspect.getdoc(item)
    if not docstring:
        yield "has no docstring"
    elif not (isinstance(item, type) and issubclass(item, BaseException)):
        taken = set(inspect.signature(item).parameters) - {"self"}
        listed = described(docstring, "Parameters", "Other Parameters")
        # A result describes its fields as attributes.
        if missing := taken - listed - described(docstring, "Attributes"):
            yield f"does not describe {', '.join(sorted(missing))}"
        if unknown := listed - taken:
            yield f"does not take {', '.join(sorted(unknown))}"


report = [f"{name} {fault}" for name, item in public_callables() for fault in faults(item)]
sys.exit("\n".join(report) or 0)
