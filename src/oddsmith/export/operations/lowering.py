"""Walk the scoring steps, and translate each operation by the function that is registered for its type."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any, NamedTuple

from oddsmith.errors import InputError
from oddsmith.export.backend import Backend, Values
from oddsmith.export.pipeline import Pipeline
from oddsmith.scoring import Step


class Chosen(NamedTuple):
    """As `Decisions`: a row gets the action at its code."""

    actions: Sequence[Any]
    codes: Values


class Scored(NamedTuple):
    probabilities: Values  # of the second of two classes, or of each of more
    decisions: Chosen
    refused: Values | None  # the rows that `predict` would stop at, if there can be any


@singledispatch
def lower(operation: Any, *inputs: Any) -> Any:
    """Takes what the operation takes, with `Values` for each matrix and the backend for the table."""
    raise unknown(operation)


def unknown(part: Any) -> InputError:
    return InputError(
        f"An export cannot express {type(part).__name__}, which this model uses. "
        "Score with oddsmith predict, or export a model that is fitted without it."
    )


def lowered(pipeline: Pipeline, backend: Backend) -> Scored:
    known: dict[Step, Any] = {pipeline.table: backend}
    for step in (*pipeline.probabilities.in_order(), *pipeline.decisions.in_order()):
        if step not in known:
            known[step] = lower(step.operation, *(known[one] for one in step.inputs))
    prob = known[pipeline.probabilities]
    return Scored(prob[1] if prob.width == 2 else prob, known[pipeline.decisions], backend.refused())
