"""The one seam through which a result reaches its wording, which lives above it in `display/`.

A result inherits `Displayed`, and `display/` registers a `View` of its type. The package root names the
module that does the registering, and that is imported when the first result is shown.
"""

import math
from collections.abc import Callable
from functools import singledispatch
from html import escape
from importlib import import_module
from typing import Any, Generic, TypeVar

import msgspec

from oddsmith.files import FilePath, write_whole

Result = TypeVar("Result")
ViewType = TypeVar("ViewType", bound=type["View[Any]"])

_registries: dict[str, str] = {}  # by the package whose results each has views of


class View(Generic[Result]):
    """How one type of result reads. A subclass gives `headline`, and overrides what else it needs."""

    def __init__(self, result: Result) -> None:
        self.result = result

    def headline(self) -> str:
        raise NotImplementedError

    def lines(self) -> list[tuple[str, str]]:
        return []

    def text(self) -> str:
        return "\n".join([self.headline(), *(f"{label:<14} {text}" for label, text in self.lines())])

    def to_dict(self) -> dict[str, Any]:
        return to_builtins(self.result)

    def page(self, command: str | None = None) -> str:
        raise NotImplementedError(f"A {type(self.result).__name__} has no report.")

    def to_table(self, path: FilePath | None = None) -> list[dict[str, Any]]:
        raise NotImplementedError(f"A {type(self.result).__name__} has no table of figures.")

    def notebook(self) -> str | None:
        """The page in a frame, which keeps its styles and the notebook's apart. None shows the text."""
        title, style = type(self.result).__name__, "width:100%;height:44rem;border:0"
        return f'<iframe title="{title}" sandbox style="{style}" srcdoc="{escape(self.page())}"></iframe>'


class Displayed:
    """What every result offers its reader. A dataclass needs `repr=False` to inherit the text."""

    @property
    def headline(self) -> str:
        """The main finding, in one sentence."""
        return view(self).headline()

    def lines(self) -> list[tuple[str, str]]:
        """The summary below the headline, as pairs of a label and its text."""
        return view(self).lines()

    def to_dict(self) -> dict[str, Any]:
        """Every figure in plain Python types, as `--json` prints them.

        Returns
        -------
        dict
            A figure that the rows cannot determine is None.
        """
        return view(self).to_dict()

    def to_html(self, path: FilePath | None = None, *, command: str | None = None) -> str:
        """The report, as one HTML page that needs no network.

        Parameters
        ----------
        path : str or Path, optional
            Where to write it too.
        command : str, optional
            A command line to quote at the foot of the page.

        Returns
        -------
        str
        """
        page = view(self).page(command)
        if path is not None:
            write_whole(path, page)
        return page

    def _repr_html_(self) -> str | None:
        return view(self).notebook()

    def __repr__(self) -> str:
        return view(self).text()


@singledispatch
def _view(result: Any) -> View[Any]:
    raise TypeError(f"No view of {type(result).__name__} is registered.")


def connect(registry: str, results_in: str = "") -> None:
    """Name a module that registers views when it is imported: of all results, or of one package's."""
    _registries[results_in] = registry


def register(result_type: type) -> Callable[[ViewType], ViewType]:
    """A class decorator: this `View` shows results of that type."""

    def registering(view_type: ViewType) -> ViewType:
        _view.register(result_type, view_type)
        return view_type

    return registering


def view(result: Result) -> View[Result]:
    package = max((one for one in _registries if type(result).__module__.startswith(one)), key=len)
    import_module(_registries[package])
    return _view(result)


def to_builtins(value: Any) -> Any:
    """Dataclasses, structs, enums and arrays as dictionaries, lists and numbers, with None for NaN."""
    return _nan_as_none(msgspec.to_builtins(value, enc_hook=_as_builtin))


def _as_builtin(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _nan_as_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _nan_as_none(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_nan_as_none(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
