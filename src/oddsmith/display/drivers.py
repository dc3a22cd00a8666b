"""What drives a model, in words: its importances and odds ratios, its equation, and their caveats."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from oddsmith import views
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.display import report, wording
from oddsmith.display.audit.figures import write_table
from oddsmith.files import FilePath
from oddsmith.inspection.caveats import Caveats
from oddsmith.inspection.coefficients import CoefficientTable
from oddsmith.inspection.drivers import MOST_WORDS, Driver, Drivers
from oddsmith.inspection.effects import MOST_CLASSES, Effect
from oddsmith.inspection.stand_ins import STRONG, StandIns
from oddsmith.solvers.solution import ADVICE

COLUMNS_SHOWN, EFFECTS_SHOWN, CURVES_SHOWN, INPUTS_SHOWN = 12, 12, 6, 300


@views.register(Caveats)
class CaveatsView(views.View[Caveats]):
    def headline(self) -> str:
        """Why a fit did not converge, with the columns at fault."""
        caveats = self.result
        blamed = f" The separation is along {names(caveats.separating)}." * bool(caveats.separating)
        return "" if caveats.status is None else ADVICE[caveats.status] + blamed

    def lines(self) -> list[tuple[str, str]]:
        caveats = self.result
        notes = {
            self.headline(): caveats.status,
            f"Collinear, so the data do not fix their separate effects: {names(caveats.collinear)}.": (
                caveats.collinear
            ),
            f"Separating, so the penalty alone limits their effects: {names(caveats.separating)}.": (
                caveats.status is None and caveats.separating
            ),
            "This loss does not give log odds, so there are no odds ratios.": caveats.not_log_odds,
            "The optimum gives the training rows the same class. Try a larger C or the logistic loss.": (
                caveats.one_sided
            ),
            "There are too many coefficients for intervals.": caveats.too_many,
            "The penalty pulls effects towards none, so intervals are approximate. "
            "To remove it, give --penalty none, or C=inf in Python.": caveats.penalized,
            "Standard errors may come from a sample of the rows.": caveats.sampled,
            "Each class's odds are against the geometric mean of all the classes.": caveats.many_classes,
            "The effects are those before recalibration.": caveats.recalibrated,
            "The intercept is for the stated base rate.": caveats.base_rate,
        }
        return [("Note", note) for note, applies in notes.items() if applies]


@views.register(CoefficientTable)
class CoefficientView(views.View[CoefficientTable]):
    def lines(self) -> list[tuple[str, str]]:
        return views.view(self.result.caveats).lines()

    def headline(self) -> str:
        return f"{wording.counted(len(self.result.effects), 'coefficient')} of a linear model."

    def text(self) -> str:
        table = self.result
        by_class = len({effect.label for effect in table.effects}) > 1
        terms = [
            wording.name(f"{one.label}: {one.name}" if by_class else one.name, 100) for one in table.effects
        ]
        width = max(map(len, terms))
        titles = "coefficient", "std error", "odds ratio", f"{table.confidence:.0%} low", "high"
        lines = [" " * width + "".join(f"{title:>13}" for title in titles)]
        for term, one in zip(terms, table.effects, strict=True):
            figures = one.coefficient, one.standard_error, one.odds_ratio, one.low, one.high
            cells = ("-" if math.isnan(figure) else f"{figure:.5g}" for figure in figures)
            lines.append(f"{term:<{width}}" + "".join(f"{cell:>13}" for cell in cells))
        return "\n".join(lines + table.notes)

    def to_dict(self) -> dict[str, Any]:
        table = self.result
        return {
            "effects": list(map(asdict, table.effects)),
            "notes": table.notes,
            "confidence": table.confidence,
        }

    def to_table(self, path: FilePath | None = None) -> list[dict[str, Any]]:
        rows = [
            {"term": one.name, "class": str(one.label)} | dict(list(vars(one).items())[2:])
            for one in self.result.effects
        ]
        rows = views.to_builtins(rows)
        if path is not None:
            write_table(rows, path)
        return rows

    def notebook(self) -> None:
        return None


@views.register(Drivers)
class DriversView(views.View[Drivers]):
    def headline(self) -> str:
        leading = [wording.name(one.column) for one in self.result.columns[:3] if one.importance]
        return (
            f"The predictions depend most on {wording.listed(leading)}."
            if leading
            else "No column stands out."
        )

    def lines(self) -> list[tuple[str, str]]:
        drivers = self.result
        notes = {
            "These are associations with the other columns held fixed, and need not be causes.": True,
            "Where columns act together, each effect is an average over typical rows. "
            "Only a linear logistic model's odds ratios have intervals.": not drivers.is_linear,
            f"Each column shows the {MOST_CLASSES} classes that it moves most.": len(drivers.classes)
            > MOST_CLASSES,
            f"The effects of the {drivers.unprobed:,} least important columns were not worked out. "
            "Ask for any with model.summary(rows, columns=...).": drivers.unprobed,
            f"Levels in fewer than {FEWEST_ROWS} rows are left out: {drivers.rare_levels:,} of them.": (
                drivers.rare_levels
            ),
            f"A text gives its {MOST_WORDS} weightiest words, which leaves out {drivers.further_words:,}. "
            "--coefficients writes them all.": drivers.further_words,
        }
        own = [("Note", note) for note, applies in notes.items() if applies]
        return own + views.view(drivers.caveats).lines()

    def text(self) -> str:
        drivers = self.result
        lines = [line for driver in drivers.columns[:COLUMNS_SHOWN] for line in _driver_lines(driver)]
        if (more := len(drivers.columns) - COLUMNS_SHOWN) > 0:
            lines.append(f"and {wording.counted(more, 'less important column')}, all of them in .columns")
        return "\n".join(lines + drivers.notes)

    def to_dict(self) -> dict[str, Any]:
        return views.to_builtins({"columns": self.result.columns, "notes": self.result.notes})

    def notebook(self) -> None:
        return None


def _driver_lines(driver: Driver) -> Iterator[str]:
    yield f"{wording.name(driver.column)}  (importance {driver.importance:.2f})"
    if (curve := driver.curve) is not None:
        for label, ratios in zip(curve.labels, curve.odds_ratios, strict=True):
            places = sorted({int(np.argmin(ratios)), int(np.argmax(ratios))})
            ends = (f"x{ratios[at]:.3g} at {_value(curve.values[at], curve.dated)}" for at in places)
            yield f"  odds of {wording.name(label)}: a curve, between {' and '.join(ends)}"
    for one in strongest(driver.effects):
        interval = "" if one.low is None else f" ({one.low:.3g} to {one.high:.3g})"
        label, term = wording.name(one.label), wording.name(one.term, 100)
        yield f"  odds of {label}: x{one.odds_ratio:.3g}{interval}, {term}"
    if len(driver.effects) > EFFECTS_SHOWN:
        yield f"  and {len(driver.effects) - EFFECTS_SHOWN:,} weaker effects"


def _value(value: float, dated: bool) -> str:
    return str(np.datetime64(math.floor(value), "D")) if dated else wording.trimmed(value, 4)


def strongest(effects: list[Effect]) -> list[Effect]:
    """Those that are furthest from no effect, from the highest odds ratio down."""
    furthest = sorted(effects, key=lambda one: -abs(math.log(one.odds_ratio)))[:EFFECTS_SHOWN]
    return sorted(furthest, key=lambda one: -one.odds_ratio)


def names(columns: Sequence[str], most: int = 12) -> str:
    listed = ", ".join(map(wording.name, columns[:most]))
    return listed if len(columns) <= most else f"{listed} and {len(columns) - most:,} more"


@report.layout.register
def _drivers(drivers: Drivers) -> report.Layout:
    shown = drivers.columns[:COLUMNS_SHOWN]
    helpers = {
        "drivers": drivers,
        "shown": shown,
        "strongest": strongest,
        "CURVES_SHOWN": CURVES_SHOWN,
        "inputs": names([one.column for one in drivers.columns], INPUTS_SHOWN),
    }
    content = {"columns": drivers.columns, "notes": drivers.notes}
    return report.Layout("drivers", "What drives it?", drivers.headline, content, helpers)


def stand_in_sentences(stand_ins: StandIns) -> list[str]:
    sentences = []
    for protected in stand_ins.protected:
        own = [wording.name(one.column) for one in stand_ins.found if one.protected == protected]
        verb = "stands" if len(own) == 1 else "stand"
        found = (
            f"but {wording.listed(own, 5)} {verb} in for it"
            if own
            else "and no single input stands in for it"
        )
        sentences.append(f"{wording.name(protected)} is not an input, {found}.")
    return sentences


@report.layout.register
def _stand_ins(stand_ins: StandIns) -> report.Layout:
    lead, title = " ".join(stand_in_sentences(stand_ins)), "Which inputs stand in for protected columns?"
    return report.Layout("stand_ins", title, lead, stand_ins.found, {"STRONG": STRONG})
