"""Exports that are imported on first use, so that a command pays only for what it calls."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def exports(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A module-level `__getattr__` that finds each name in its home, and any submodule by its own name.

    A home is a submodule of `package`, or a full name that starts with "oddsmith.". The module also gets
    a `__dir__` that lists its `__all__`, so that editors and notebooks complete the names.
    """
    module = sys.modules[package]

    def find(name: str) -> Any:
        if home := homes.get(name):
            found = getattr(
                import_module(home if home.startswith("oddsmith.") else f"{package}.{home}"), name
            )
        elif "__path__" in vars(module) and name.isidentifier() and find_spec(f"{package}.{name}"):
            found = import_module(f"{package}.{name}")
        else:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        setattr(module, name, found)
        return found

    vars(module)["__dir__"] = lambda: module.__all__
    return find
