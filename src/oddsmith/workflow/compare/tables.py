"""Several models' predictions from one table: its columns, or saved models that score it as it is read."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from oddsmith.data.labels import listing, places
from oddsmith.errors import InputError
from oddsmith.tables.cost_file import read_costs
from oddsmith.tables.source import Source
from oddsmith.workflow.compare import models
from oddsmith.workflow.predict import Servable
from oddsmith.workflow.seen import refuse_seen_rows
from oddsmith.workflow.tabular import takes_tables
from oddsmith.workflow.using import ScoredSource, keywords_from, notes_on

_BROUGHT = ("positive", "classes", "cost_miss", "cost_false_alarm", "costs")


def from_table(
    function: Callable[..., Any], data: Any, kind: str, named: Any, using: Any, **given: Any
) -> Any:
    """Call `function` with each model's values. Those that are `named` columns come before saved ones."""
    saved = {} if using is None else models.opened(using)
    if saved and kind != "prob":
        raise InputError(f"Saved models give probabilities, so set them against prob (--prob), not {kind}.")
    reading, remote = given["reading"], given["scheduler"] is not None
    inputs = list(dict.fromkeys(name for model in saved.values() for name in model.inputs))
    source = Source.of(
        data, reading, inputs or [given["y"]] * isinstance(given["y"], str), given["memory"], remote
    )
    columns = {} if named is None else models.named_in_table(source.head, named, alone=not saved)
    models.check_how_many(models.distinct([*columns, *saved]))
    decided: dict[str, str] = {}
    if saved:
        if any(len(own) > 1 for own in columns.values()):
            raise InputError("Beside saved models, give each other model as one column, of P(positive).")
        source = ScoredSource.scoring(source, saved)
        columns |= {name: source.columns_of(name) for name in saved}
        decided = source.decision_columns(given)
        given = source.with_declared_groups(_with_policies(saved, decided, given))

    @takes_tables
    def with_values(*, logits: Any = None, scores: Any = None, notes: Any = (), **values: Any) -> Any:
        read = scores if logits is None else logits
        if kind == "prob" and read.num_columns == len(columns) and not saved:
            remedy = "Give a pattern for each model, as in 'old_*,new_*'."
            models.refuse_one_model(np.asarray(read), listing(read.column_names, 3), remedy)
        if isinstance(source, ScoredSource):
            for name, model in saved.items():
                refuse_seen_rows(model, source.unscored, given["y"], given.get("count"), repr(name))
            notes = [
                *notes,
                *(f"{name}: {note}" for name in saved for note in notes_on(source, name, values)),
            ]
        outputs = {name: read.select(own) for name, own in columns.items()}
        flags = {name: np.asarray(read[column]) == 1 for name, column in decided.items()}
        return function(outputs, kind, own_decisions=flags, notes=notes, **values)

    # Side by side, several models' probabilities do not add up to 1, so they are read as plain numbers.
    every = list(dict.fromkeys(name for own in columns.values() for name in own))
    every += decided.values()
    return with_values(data=source, **{"logits" if kind == "logits" else "scores": every}, **given)


def _with_policies(
    saved: dict[str, Servable], decided: Collection[str], given: dict[str, Any]
) -> dict[str, Any]:
    """The first model's classes and costs serve all. Each keeps its thresholds."""
    (leader, first), notes = next(iter(saved.items())), list(given["notes"])
    stated = [key for key in _BROUGHT[2:] if given[key] is not None]
    for name, model in saved.items():
        policy, order = model.policy, places(model.classes, first.classes)
        if order != list(range(len(first.classes))):
            raise InputError(
                f"{name!r} predicts the classes {listing(model.classes)}, and {leader!r} predicts "
                f"{listing(first.classes)}. Fit both with the same outcomes and positive class."
            )
        if not stated and any(getattr(policy, key) != getattr(first.policy, key) for key in _BROUGHT[2:]):
            notes.append(f"{name} was saved with other costs than {leader}, whose costs are used for both.")
        if policy.rule is not None and policy.threshold is None and name not in decided:
            notes.append(
                f"The rule saved with {name} is not one threshold, so the costs decide in its place."
            )
    thresholds = {name: model.policy.threshold for name, model in saved.items()}
    given = given | {"notes": notes, "costs": read_costs(given["costs"], given["reading"])}
    return keywords_from(first, given, _BROUGHT) | {"own_thresholds": thresholds}
