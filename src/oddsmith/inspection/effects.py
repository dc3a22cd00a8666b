"""What a predictor does with one feature: odds ratios between its values, or a curve along them.

A linear model's come from its equation. Any other's are partial dependence (Friedman 2001), the mean change
in typical rows that are given each value in turn, which for an additive model is its own term.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.inspection.equation import Equation, Term, level_counts, level_names
from oddsmith.inspection.explanation import centered
from oddsmith.learners.knots import learn_knots
from oddsmith.learners.predictor import Predictor
from oddsmith.metrics.intervals import Z
from oddsmith.metrics.variance import variance
from oddsmith.scoring import Probabilities

MOST_CLASSES = 6  # that a column's effects are given for: those that it moves most
FEWEST_POINTS, MOST_POINTS = 12, 40  # of a curve, unless the column has fewer values


@dataclass(frozen=True)
class Effect:
    term: str  # such as "per 1,000" or "rent against own"
    label: Any  # the class whose odds these are
    odds_ratio: float
    low: float | None = None  # of a 95% interval
    high: float | None = None


@dataclass(frozen=True)
class EffectCurve:
    """The odds at each of `values` over those at the column's median, with a list for each of `labels`."""

    column: str
    unit: str
    values: list[float]  # each is the mean of several rows'
    labels: list[Any]
    odds_ratios: list[list[float]]
    low: list[list[float]]  # of an approximate 95% band
    high: list[list[float]]
    rows: list[int]  # that lie nearest to each value
    dated: bool = False  # whether the values are days since 1970


class Contrast(NamedTuple):
    """A change in one feature, and the same as a term of a linear equation."""

    term: Term
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class Prober:
    """Features are counted as in `Basis.sources`: the numbers, then the categories."""

    predictor: Predictor
    sample: Dataset[Features]
    labels: list[Any]  # of each score
    labelled: bool  # whether the sample's outcomes are real

    def is_number(self, feature: int) -> bool:
        return feature < len(self.predictor.basis.scalings)

    def contrasts(self, feature: int) -> list[Contrast]:
        """A number's step and its empty cell, or each level that enough rows have against the commonest."""
        return self._steps(feature) if self.is_number(feature) else self._levels(feature)

    def _steps(self, feature: int) -> list[Contrast]:
        basis, (whole, empty) = self.predictor.basis, self._wholeness
        scaling, unit = basis.scalings[feature], self.sample.features.schema.units[feature]
        step = max(10.0 ** math.floor(math.log10(scaling.scale / 2)), float(whole[feature]))
        term = Term(f"per {step:,.15g} {unit}".strip(), feature, scale=scaling.scale / step)
        start = max(scaling.low, min(scaling.center - step / 2, scaling.high - step))
        found = [Contrast(term, start, start + step)]
        if scaling.flagged and empty[feature] >= FEWEST_ROWS:
            flag = len(basis.scalings) + int(np.searchsorted(basis.flagged, feature))
            found.append(Contrast(Term("empty against the mean", flag), scaling.center, math.nan))
        return found

    @cached_property
    def _wholeness(self) -> tuple[Any, Any]:
        """Whether each number is always whole, and how often it is empty."""
        numbers = self.sample.features.numbers
        return (~(numbers > np.floor(numbers)).any(axis=0)).tolist(), np.isnan(numbers).sum(axis=0).tolist()

    def _levels(self, feature: int) -> list[Contrast]:
        basis, features = self.predictor.basis, self.sample.features
        schema, place = features.schema, feature - len(basis.scalings)
        levels, start = level_names(schema.levels[place]), int(basis.starts[place])
        counts = level_counts(features.codes[:, place], len(levels))
        base, *others = np.argsort(-counts, kind="stable").tolist()
        return [
            Contrast(Term(f"{levels[code]} against {levels[base]}", start + code, start + base), base, code)
            for code in others
            if counts[code] >= FEWEST_ROWS
        ]

    def from_equation(self, equation: Equation, features: list[int]) -> list[list[Effect]]:
        terms = [[contrast.term for contrast in self.contrasts(feature)] for feature in features]
        changes, errors = equation.estimates([term for own in terms for term in own])
        figures = _exp(changes[..., None] + equation.quantile * errors[..., None] * [0, -1, 1])
        figures[..., 0], ends = _exp(changes), np.cumsum([0, *map(len, terms)]).tolist()
        return [
            self._effects(own, figures[end : end + len(own)]) for own, end in zip(terms, ends, strict=False)
        ]

    def _effects(self, terms: list[Term], figures: Floats) -> list[Effect]:
        """From odds ratios and any interval, as (terms, scores, 1 or 3)."""
        shown = range(len(self.labels)) if len(self.labels) <= MOST_CLASSES else _most_moved(figures[..., 0])
        return [
            Effect(term.name, self.labels[place], *(one for one in own[place] if not math.isnan(one)))
            for term, own in zip(terms, figures.tolist(), strict=True)
            for place in shown
        ]

    def by_probing(self, feature: int, rows: int) -> tuple[list[Effect], EffectCurve | None]:
        """From so many typical rows."""
        typical = self.sample.features[self._typical[:rows]]
        contrasts, curve = self.contrasts(feature), None
        if self.is_number(feature) and (curve := self._curve(feature, typical)):
            del contrasts[0]  # a slope, which the curve replaces
        if not contrasts:
            return [], curve
        values, places = np.unique([(one.before, one.after) for one in contrasts], return_inverse=True)
        before, after = self._dependence(feature, values, typical)[places.reshape(-1, 2).T]
        return self._effects([one.term for one in contrasts], _exp(after - before)[..., None]), curve

    @cached_property
    def _typical(self) -> Ints:
        chances = self.sample.evidence / self.sample.effective_size
        return np.random.default_rng(0).choice(len(chances), 100, p=chances)

    def _dependence(self, feature: int, values: Floats, typical: Features) -> Floats:
        """(values, scores): the mean log odds, had every typical row that value."""
        rows = typical[np.tile(np.arange(len(typical)), len(values))]
        numbers = rows.numbers.shape[1]
        column = rows.numbers[:, feature] if feature < numbers else rows.codes[:, feature - numbers]
        column[:] = np.repeat(values, len(typical))
        return centered(self.predictor.log_odds(rows).reshape(len(values), len(typical), -1).mean(axis=1))

    def _curve(self, feature: int, typical: Features) -> EffectCurve | None:
        features, scaling = self.sample.features, self.predictor.basis.scalings[feature]
        present = np.flatnonzero(~np.isnan(features.numbers[:, feature]))
        held = features.numbers[present, feature].clip(scaling.low, scaling.high)
        values = (held - scaling.center) / scaling.scale
        most = int(np.clip(len(values) ** 0.5 / 1.5, FEWEST_POINTS, MOST_POINTS))
        if not len(values) or not (knots := learn_knots(values[:, None], None, np.arange(1), most).values):
            return None
        points = np.array(knots[0])
        nearest = _nearest(points, values)
        # A column of a few values is shown at those very values.
        smoother = _smoother(len(points), passes=2 * (len(np.unique(values)) > FEWEST_POINTS))
        places = smoother @ points
        against_median = np.eye(len(places)) - _interpolator([np.median(values)], places)
        heights = self._dependence(feature, scaling.center + scaling.scale * points, typical)
        shown = _most_moved(_exp(changes := against_median @ smoother @ heights))
        # Smoothing and a penalty both flatten a curve, so the band is set round the curve without either.
        weights = against_median @ _interpolator(places, points)
        found = [self._evidence(weights, present, nearest, score) for score in shown]
        steps, margins = np.transpose(found, (1, 2, 0))
        changes, unbiased = changes[:, shown], weights @ heights[:, shown] + against_median @ smoother @ steps
        low, high = (smoother @ one for one in (unbiased - changes - margins, unbiased - changes + margins))
        low, high = changes + np.minimum(low, 0), changes + np.maximum(high, 0)
        decimals = 6 - math.floor(math.log10(scaling.scale))
        return EffectCurve(
            features.schema.numbers[feature],
            features.schema.units[feature],
            (scaling.center + scaling.scale * places).round(decimals).tolist(),
            [self.labels[place] for place in shown],
            _exp(changes.T).tolist(),
            _exp(low.T).tolist(),
            _exp(high.T).tolist(),
            np.bincount(_nearest(places, values), minlength=len(places)).tolist(),
        )

    @cached_property
    def _risks(self) -> Floats:
        """(rows, scores): the probability of each score's class."""
        return Probabilities()(self.predictor.log_odds(self.sample.features))[:, -len(self.labels) :]

    def _evidence(self, weights: Floats, rows: Ints, nearest: Ints, score: int) -> tuple[Floats, Floats]:
        """Newton's step for each point's log odds from the rows nearest to it, and half the curve's band.

        `weights` turn the points' log odds into the curve. The band is from Fisher's information, widened for
        rows that come in groups.
        """
        sample, risk, weight = self.sample, self._risks[rows, score], self.sample.evidence[rows]
        residuals = (sample.labels[rows] == score + sample.classes - len(self.labels)) - risk
        # The quarter is one further row at even odds, and keeps an empty stretch's band finite.
        information = np.bincount(nearest, weight * risk * (1 - risk), len(weights)) + 0.25
        spread = np.bincount(nearest, weight**2 * risk * (1 - risk), len(weights)) + 0.25
        variances = weights**2 @ (spread / information**2)
        if self.labelled and sample.group is not None:
            influence = (weights / information).T[nearest] * residuals[:, None]
            variances *= variance(sample.numbered().take(rows), influence).design_effect
        steps = self.labelled * np.bincount(nearest, weight * residuals, len(weights)) / information
        return steps, Z * np.sqrt(variances)


def _nearest(points: Floats, values: Floats) -> Ints:
    """The place of the nearest of the rising `points` to each value."""
    return np.searchsorted((points[1:] + points[:-1]) / 2, values)


def _interpolator(wanted: Any, points: Floats) -> Floats:
    """The matrix that turns heights at `points` into those at the `wanted` places between them."""
    return np.column_stack([np.interp(wanted, points, own) for own in np.eye(len(points))])


def _smoother(size: int, passes: int) -> Floats:
    """Each inner point goes half way to the mean of its neighbours, along both axes.

    So a straight line stays straight, one that only rises still does, and none gains a turn.
    """
    matrix = (2 * np.eye(size) + np.eye(size, k=1) + np.eye(size, k=-1)) / 4
    matrix[[0, -1]] = np.eye(size)[[0, -1]]
    return np.linalg.matrix_power(matrix, passes)


def _most_moved(odds_ratios: Floats) -> list[int]:
    return sorted(np.argsort(-np.abs(np.log(odds_ratios)).max(axis=0, initial=0))[:MOST_CLASSES].tolist())


def _exp(log_odds: Floats) -> Floats:
    return np.exp(np.clip(log_odds, -200, 200))
