"""Loads the build of the C++ core that suits this processor."""

import os
from importlib import import_module

from sigmapath._cpu import usable

instruction_set = os.environ.get("SIGMAPATH_ISA") or usable[-1]
if instruction_set not in usable:
    raise ImportError(f"SIGMAPATH_ISA is {instruction_set!r}; this processor runs {usable}")

_module = import_module(f"._core_{instruction_set}", __package__)
globals().update({name: item for name, item in vars(_module).items() if name[0] != "_"})
