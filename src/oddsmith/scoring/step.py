"""One step of scoring: an operation, and the earlier steps whose results it takes."""

from collections.abc import Callable
from typing import Any


class Step:
    """An operation is a small value whose fields say all that it does, so that an export can translate it.

    A step without one stands for what is given from outside, such as the table.
    """

    def __init__(self, operation: Callable[..., Any] | None = None, *inputs: "Step") -> None:
        self.operation, self.inputs = operation, inputs

    def then(self, operation: Callable[..., Any]) -> "Step":
        return Step(operation, self)

    def run(self, known: dict["Step", Any]) -> Any:
        """The result, from those that are `known`. Each result on the way is added to them."""
        if self not in known:
            assert self.operation is not None
            for step in self.inputs:
                if step not in known:
                    step.run(known)
            known[self] = self.operation(*map(known.get, self.inputs))
        return known[self]

    def in_order(self) -> list["Step"]:
        """Every step that this one needs, each after its own inputs, and last itself."""
        return list(dict.fromkeys([*(one for step in self.inputs for one in step.in_order()), self]))

    def __repr__(self) -> str:
        return "given" if self.operation is None else type(self.operation).__name__
