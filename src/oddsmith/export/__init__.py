"""A model or a calibrator for use where Oddsmith is not installed: as SQL, an ONNX graph or a scorecard.

To add a target, write a module with `write(pipeline, **options)` and name it in `TARGETS`.
"""

import inspect
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, overload

from oddsmith.errors import InputError
from oddsmith.export.pipeline import Pipeline

if TYPE_CHECKING:
    from oddsmith.export.scorecard import Scorecard

# Each is imported when it is asked for, so that `predict` loads none of their libraries.
TARGETS = {
    "sql": "oddsmith.export.sql",
    "onnx": "oddsmith.export.onnx",
    "scorecard": "oddsmith.export.scorecard",
}

__all__ = ["TARGETS", "Exportable", "Pipeline"]


class Exportable:
    def pipeline(self) -> Pipeline:
        """The steps from raw cells to the decision."""
        raise NotImplementedError

    @overload
    def export(
        self, to: Literal["sql"], *, dialect: str = ..., table: str = ..., keep: str | Sequence[str] = ...
    ) -> str: ...
    @overload
    def export(self, to: Literal["onnx"]) -> bytes: ...
    @overload
    def export(
        self,
        to: Literal["scorecard"],
        *,
        points: float = ...,
        odds: float = ...,
        pdo: float = ...,
        bands: int | None = ...,
    ) -> "Scorecard": ...
    @overload
    def export(self, to: str, **options: Any) -> Any: ...

    def export(self, to: str, **options: Any) -> Any:
        """Everything that `predict` does, from raw columns to probability and decision, in another form.

        Parameters
        ----------
        to : "sql", "onnx" or "scorecard"
        dialect, table, keep
            For SQL: "duckdb", "sqlite" or "postgres"; the table to score, by default "input"; and any of its
            columns to give as well, such as its key.
        points, odds, pdo, bands
            For a scorecard: a total of `points` means `odds` to one against the positive class, and `pdo`
            more points double the odds. They are 600, 50 and 20 by default. `bands` is the most for a column.

        Returns
        -------
        The text of one SELECT, the bytes of an ONNX model, or a `Scorecard`.

        Examples
        --------
        >>> import oddsmith, sqlite3
        >>> counts = {"home": ["own", "own", "rent", "rent"], "bad": [0, 1, 0, 1], "n": [900, 100, 400, 600]}
        >>> model = oddsmith.fit(counts, "bad", count="n", model="linear", report=False)
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE loans AS SELECT 'Rent' AS home")
        >>> query = model.export("sql", dialect="sqlite", table="loans")
        >>> probability, decision = database.execute(query).fetchone()
        >>> round(probability, 1), decision
        (0.6, 1)
        """
        if to not in TARGETS:
            raise InputError(f"Nothing can be exported to {str(to)[:40]!r}. Use {', '.join(TARGETS)}.")
        write = import_module(TARGETS[to]).write
        if foreign := options.keys() - inspect.signature(write).parameters.keys():
            raise InputError(f"An export to {to} takes no {min(foreign)}. Leave that option out.")
        return write(self.pipeline(), **options)
