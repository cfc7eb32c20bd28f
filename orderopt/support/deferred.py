"""Modules that load slowly, and that many jobs do without. Each is imported when it is first used.

One of our own is also imported under `TYPE_CHECKING`, so that mypy and the import contract see it.
"""

from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

from orderopt.support.compiling import start_up


class Deferred:
    """Stands for a module, whose import is no part of a time limit."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _module(self) -> ModuleType:
        with start_up():
            return import_module(self._name)

    def __getattr__(self, name: str) -> Any:
        # Tools such as doctest probe every global for special names.
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._module, name)


csgraph = Deferred("scipy.sparse.csgraph")
joblib = Deferred("joblib")
scipy_io = Deferred("scipy.io")
sparse_linalg = Deferred("scipy.sparse.linalg")
special = Deferred("scipy.special")
