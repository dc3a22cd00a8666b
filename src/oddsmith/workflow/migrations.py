"""From each released format of a saved file to the next. A migration changes the decoded JSON in place."""

from collections.abc import Callable
from typing import Any

import msgspec

from oddsmith import losses
from oddsmith.errors import InputError

VERSION = 2

Document = dict[str, Any]


def _start_from_the_population(calibrator: Document) -> None:
    """A map speaks of the population, and its policy used to start from the rows as they were sampled."""
    policy = calibrator["policy"]
    policy["shares"] = policy.get("base_rate") or policy["shares"]


_REASONS_1 = {
    "an id": "id",
    "free text, which --text would use": "free_text",
    "no word is in two rows": "no_words",
    "constant": "constant",
    "empty": "empty",
    "not numbers, labels or dates": "nested",
}


def _one_struct_a_column(model: Document) -> None:
    """Version 1 listed numbers, categories and texts apart. It read times in UTC, and years from 1969."""
    encoder = model["encoder"]
    day_first, columns = encoder.pop("day_first", None), {}
    for number in encoder.pop("numbers"):
        columns[number["name"]] = number
        del number["sizes"]
        if number["kind"] != "number":
            number.pop("unit", None)
        if number["kind"] == "date":
            number.update(cycles={}, day_first=day_first, first_year=1969, zone="UTC")
    for category in encoder.pop("categories"):
        if cycle := category.pop("cycle", None):
            columns[category["name"]]["cycles"][cycle] = category["levels"]
        else:
            columns[category["name"]] = category | {"kind": "category"}
    columns |= {text["name"]: text | {"kind": "text"} for text in encoder.pop("texts")}
    encoder["columns"] = [columns[name] for name in encoder["offered"] if name in columns]
    encoder["dropped"] = {name: _REASONS_1[reason] for name, reason in encoder["dropped"].items()}


def _components_by_kind(model: Document) -> None:
    """Version 1 had one type of component, told apart by its `terms`, and snapped extreme numbers back."""
    predictor = model["predictor"]
    for scaling in predictor["basis"]["scalings"]:
        del scaling["least"], scaling["most"]
    model["notes"], model["rows_held"], predictor["members"] = predictor.pop("notes", []), 0, []
    for component in predictor.pop("components"):
        member = {name: component.pop(name) for name in ("share", "calibrator") if name in component}
        terms, ridge = component.pop("terms"), component.pop("ridge")
        if terms is None:
            component["kind"] = "linear"
        elif terms["type"] == "curves":
            curves = {"knots": _knots(terms["ruler"]), "waves": terms["waves"]}
            ridge = ridge * len(component["coef"][0]) if len(ridge) == 1 else ridge
            component |= {"kind": "additive", "curves": curves, "ridge": ridge}
        else:
            inputs = {"columns": terms["inputs"]["columns"], "knots": _knots(terms["inputs"]["ruler"])}
            own = {"inputs": inputs, "scales": terms["scales"], "centers": terms["points"]}
            component |= {"kind": f"{terms['texture']} kernel"} | own
            model["rows_held"] += len(terms["points"])
        predictor["members"].append(member | {"component": component})


def _keep_classes_against_the_rest(model: Document) -> None:
    """Version 1 used softmax only for the name "logistic". Twice that loss has its link, and is not it."""
    predictor = model["predictor"]
    loss = predictor["loss"]
    if len(model["classes"]) > 2 and loss != "logistic" and losses.get(loss).score_is_log_odds:
        predictor["loss"] = f"2*({loss})"


def _knots(ruler: Document) -> Document:
    return {"columns": ruler["columns"], "values": ruler["knots"]}


# For each kind of file and each past version, the changes that lead to the next version.
MIGRATIONS: dict[tuple[str, int], list[Callable[[Document], None]]] = {
    ("model", 1): [_one_struct_a_column, _components_by_kind, _keep_classes_against_the_rest],
    ("calibrator", 1): [_start_from_the_population],
}


def migrated(kind: str, version: int, content: msgspec.Raw) -> msgspec.Raw:
    """`content` in today's format. It is checked afterwards, like any other file's."""
    if version == VERSION:
        return content
    document = msgspec.json.decode(content)
    try:
        for past in range(version, VERSION):
            for change in MIGRATIONS[kind, past]:
                change(document)
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(f"it is not laid out as version {version} was") from error
    return msgspec.Raw(msgspec.json.encode(document))
