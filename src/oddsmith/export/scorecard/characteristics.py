"""Each column's effect as attributes with whole points, and exactly how much the rounding leaves out."""

import math
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.calibrators.knots import rounded_into
from oddsmith.export.scorecard.additive import AdditiveScore
from oddsmith.tables.cells import Notation
from oddsmith.tables.columns.kinds import Category, Date, Quantity, Truth

EMPTY, OTHER = "empty", "anything else"
_EDGE_SLACK = 0.2  # of the narrower band beside an edge; rounding the edge moves it by under half of that


class Attribute(NamedTuple):
    attribute: str  # in words
    at_least: float | None  # of a band of numbers
    below: float | None
    points: int


class Characteristic(NamedTuple):
    name: str
    attributes: Sequence[Attribute]  # a row has the first that fits it
    left_out: tuple[float, float]  # the least and the most by which a row's exact points exceed those listed


class _Exact(NamedTuple):
    """An attribute, with the least and the most points that its rows have before rounding."""

    attribute: str
    least: float
    most: float
    at_least: float | None = None
    below: float | None = None


def characteristics(score: AdditiveScore, per_unit: float, bands: int | None) -> Iterator[Characteristic]:
    """In the order of the model's columns. `per_unit` turns an effect into points."""
    numbers, categories = count(), count()
    for column in score.encoder.columns:
        if isinstance(column, Category):
            points = per_unit * score.level_effects(next(categories))
            yield _rounded(column.name, _levels(column.levels, points, column.pooled))
        elif isinstance(column, Quantity):
            levels = [per_unit * score.level_effects(next(categories)) for _ in column.categories]
            special = levels.pop() if len(levels) > len(column.cycle_codes) else np.zeros(1)
            yield _rounded(column.name, _values(score, per_unit, next(numbers), special, bands))
            for (name, labels), points in zip(column.categories.items(), levels, strict=False):
                yield _rounded(name, _levels(labels, points, pooled=False))


def _rounded(name: str, exact: Sequence[_Exact]) -> Characteristic:
    """The worst attribute has no points, as is the custom."""
    middles = [(one.least + one.most) / 2 for one in exact]
    points = np.rint(np.subtract(middles, min(middles))).astype(int)
    left_out = np.array([(one.least, one.most) for one in exact]) - points[:, None]
    listed = [
        Attribute(one.attribute, one.at_least, one.below, own)
        for one, own in zip(exact, points.tolist(), strict=True)
    ]
    return Characteristic(name, listed, (float(left_out.min()), float(left_out.max())))


def _exactly(attribute: str, points: float) -> _Exact:
    return _Exact(attribute, points, points)


def _levels(levels: Sequence[str], points: Floats, pooled: bool) -> list[_Exact]:
    named = [f"is {level}" if level else EMPTY for level in levels[: len(levels) - pooled]]
    return [*map(_exactly, named, points), _exactly(OTHER, points[-1] if pooled else 0.0)]


def _values(
    score: AdditiveScore, per_unit: float, place: int, special: Floats, bands: int | None
) -> list[_Exact]:
    """`special` has the points of the column's special levels, of which the first is an ordinary cell's."""
    column, scaling = score.encoder.numbers[place], score.basis.scalings[place]

    def at(*values: float) -> Floats:
        return per_unit * score.number_effects(place, values)

    exact = [_exactly(EMPTY, at(math.nan)[0] + special[0])]
    if column.special and len(special) > 1:
        *_, (_, *labels) = column.categories.values()
        for label, points in zip(labels, special[1:], strict=True):
            limit = column.label_of(label, Notation("."))[1]
            number = column.special.stand_in if math.isnan(limit) else limit
            is_rare = column.special.pooled and len(exact) == len(labels)
            exact.append(_exactly("any other word" if is_rare else f"is {label}", at(number)[0] + points))
    knots = score.knots(place)
    if isinstance(column, Truth):
        return [*exact, *map(_exactly, ("is false", "is true"), at(0, 1) + special[0])]
    if scaling.scale == scaling.high - scaling.low == 1:  # the training rows had two values, such as 0 and 1
        ends = (f"is {column.shown(scaling.low)} or less", f"is {column.shown(scaling.high)} or more")
        return [*exact, *map(_exactly, ends, at(scaling.low, scaling.high) + special[0])]
    return exact + _bands(column, knots, at(*knots) + special[0], bands)


def _bands(column: Quantity, knots: Floats, heights: Floats, most: int | None) -> list[_Exact]:
    """Bands of the line through these points. Each is one point high, or as many as `most` requires."""
    step = 1.0
    while len(edges := _crossings(knots, (heights - heights.min()) / step)) >= (most or math.inf):
        step *= 1.05
    if isinstance(column, Date):
        edges = np.unique(edges.round())
    else:
        gaps = np.diff([knots[0], *edges, knots[-1]])
        edges = rounded_into(edges, _EDGE_SLACK * np.minimum(gaps[:-1], gaps[1:]))
    exact = []
    for low, high in pairwise([-math.inf, *edges.tolist(), math.inf]):
        inside = np.interp([low, *knots[(low < knots) & (knots < high)], high], knots, heights)
        at_least, below = (end if math.isfinite(end) else None for end in (low, high))
        words = [
            f"{word} {column.shown(end)}"
            for word, end in (("from", at_least), ("below", below))
            if end is not None
        ]
        exact.append(_Exact(", ".join(words) or "any value", inside.min(), inside.max(), at_least, below))
    return exact


def _crossings(knots: Floats, heights: Floats) -> Floats:
    """Where the line through these points passes a whole number above zero."""
    found = []
    for (left, right), (start, end) in zip(pairwise(knots), pairwise(heights), strict=True):
        passed = np.arange(math.floor(min(start, end)) + 1, math.ceil(max(start, end)))
        found += list(left + (passed - start) / (end - start) * (right - left))
    return np.unique(found)
