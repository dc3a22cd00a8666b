"""A points scorecard: whole points for each attribute of each column, and a probability for each total."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, logit
from oddsmith.errors import InputError
from oddsmith.export.pipeline import Pipeline
from oddsmith.export.scorecard.additive import AdditiveScore
from oddsmith.export.scorecard.characteristics import Attribute, Characteristic, characteristics
from oddsmith.tables.cells import spell

_MOST_TOTALS = 100_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # of a cell that a spreadsheet would run


class Total(NamedTuple):
    points: int
    probability: float
    decision: Any  # None where it depends on costs in the row's own columns


@dataclass(frozen=True)
class Scorecard:
    """A row's total is `base` plus the points of one attribute of each characteristic. As text it is CSV."""

    base: int
    characteristics: Sequence[Characteristic]
    totals: Sequence[Total]  # every one that a row can reach, rising
    largest_error: float  # for any row, between its total's probability and the model's own
    notes: Sequence[str]

    def __str__(self) -> str:
        rows: list[tuple[Any, ...]] = [("(note)", note) for note in self.notes]
        rows.append(("(base)", "every row", None, None, self.base))
        rows += [(_as_text(one.name), *own) for one in self.characteristics for own in one.attributes]
        rows += [
            ("(total)", None, None, None, points, probability, _as_text(spell(decision)))
            for points, probability, decision in self.totals
        ]
        header = ("characteristic", *Attribute._fields, "probability", "decision")
        text = io.StringIO()
        padded = (row + (None,) * (len(header) - len(row)) for row in rows)
        csv.writer(text, lineterminator="\n").writerows([header, *padded])
        return text.getvalue()


def write(
    pipeline: Pipeline, *, points: float = 600, odds: float = 50, pdo: float = 20, bands: int | None = None
) -> Scorecard:
    if not (
        math.isfinite(points) and 0 < odds < math.inf and 0 < pdo < math.inf and (bands is None or bands > 1)
    ):
        raise InputError(
            "A scorecard needs odds and pdo above zero and two bands or more, as in 50, 20 and 10."
        )
    score = AdditiveScore(pipeline)
    slope, intercept, is_straight = _final_log_odds(score)
    per_unit = -slope * pdo / math.log(2)  # points for each unit of the score
    at_zero = points - (intercept + math.log(odds)) * pdo / math.log(2)
    if abs(per_unit) * np.ptp(score.extremes) > _MOST_TOTALS:
        raise InputError(f"The card would have over {_MOST_TOTALS:,} different totals. Give a smaller pdo.")

    rounded = list(characteristics(score, per_unit, bands))
    left_out = at_zero + per_unit * score.reference + np.sum([one.left_out for one in rounded], axis=0)
    base = round(left_out.mean())
    listed = [[attribute.points for attribute in one.attributes] for one in rounded]
    totals = base + np.arange(sum(map(min, listed)), sum(map(max, listed)) + 1)

    def scores(shift: float) -> Floats:
        return (totals + shift - at_zero) / per_unit

    # The probability never falls as the score rises, so its largest change is at an end of what was left out.
    prob = score.probability(scores(0))
    error = max(float(np.abs(score.probability(scores(end - base)) - prob).max()) for end in left_out)
    notes = [
        f"Add the base to the points of the first attribute that fits in each characteristic. The total "
        f"gives the probability of {spell(pipeline.classes[1])}, which falls as the total rises.",
        f"{points:g} points are odds of {odds:g} to 1 against, and {pdo:g} more points double the odds."
        + " That is approximate, because the calibration is curved: use the table of totals."
        * (not is_straight),
        f"Rounding moves a total by at most {_rounded_up(np.abs(left_out - base).max(), 1)} points, and a "
        f"probability by at most {_rounded_up(error, 4)}. "
        + ("More bands make both smaller." if bands else "A larger pdo makes the second smaller."),
    ]
    table = list(map(Total, totals.tolist(), prob.tolist(), score.decisions(scores(0))))
    return Scorecard(base, rounded, table, error, notes)


def _final_log_odds(score: AdditiveScore) -> tuple[float, float, bool]:
    """The line in the score that best gives the log odds after calibration and any change of base rate."""
    scores = np.linspace(score.extremes[0] - 0.1, score.extremes[1] + 0.1, 1001)
    prob = score.probability(scores).clip(1e-300, 1 - 1e-16)
    weight = prob * (1 - prob)  # by which an error in the log odds moves the probability
    slope, intercept = np.polyfit(scores, logit(prob), 1, w=weight)
    if np.ptp(prob) < 1e-9 or slope <= 0:
        raise InputError("This model gives every row the same probability, so there are no points to award.")
    return slope, intercept, bool((weight * np.abs(slope * scores + intercept - logit(prob))).max() < 1e-4)


def _rounded_up(bound: float, decimals: int) -> str:
    return f"{math.ceil(bound * 10**decimals) / 10**decimals:g}"


def _as_text(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
