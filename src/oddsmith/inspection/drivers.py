"""What drives a model: the columns that matter most, each with its odds ratios or its curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.labels import listing
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.inspection.effects import Probe
from oddsmith.inspection.uncertainty import Uncertainty, separating, uncertainty_of
from oddsmith.learners.additive.learner import AdditiveModel
from oddsmith.learners.linear import LinearModel
from oddsmith.learners.predictor import Predictor
from oddsmith.threads import serial_blas

MOST_COLUMNS, MOST_WORDS, MOST_CLASSES, MOST_ROWS = 12, 16, 6, 100_000


@dataclass(frozen=True)
class Effect:
    term: str  # such as "per 1,000" or "rent against own"
    label: Any  # the class whose odds these are
    odds_ratio: float
    low: float | None = None  # of a 95% interval
    high: float | None = None


@dataclass(frozen=True)
class EffectCurve:
    column: str
    unit: str
    values: list[float]
    labels: list[Any]
    odds_ratios: list[list[float]]  # for each label, against the column's median


@dataclass(frozen=True)
class Driver:
    column: str
    importance: float  # the standard deviation of the log odds that it accounts for
    effects: list[Effect]
    curve: EffectCurve | None = None


@dataclass(frozen=True, repr=False)
class Drivers:
    columns: list[Driver]  # the most important first
    notes: list[str]

    def __repr__(self) -> str:
        lines = []
        for driver in self.columns:
            lines.append(f"{driver.column}  (importance {driver.importance:.2f})")
            if (curve := driver.curve) is not None:
                for label, ratios in zip(curve.labels, curve.odds_ratios, strict=True):
                    places = sorted({int(np.argmin(ratios)), int(np.argmax(ratios))})
                    ends = " and ".join(
                        f"x{ratios[place]:.3g} at {curve.values[place]:.6g}" for place in places
                    )
                    lines.append(f"  odds of {label}: a curve, between {ends}")
            for one in driver.effects:
                interval = "" if one.low is None else f" ({one.low:.3g} to {one.high:.3g})"
                lines.append(f"  odds of {one.label}: x{one.odds_ratio:.3g}{interval}, {one.term}")
        return "\n".join(lines + self.notes)


@serial_blas()
def find_drivers(
    predictor: Predictor, sample: Dataset[Features], classes: list[Any], rows: int, labelled: bool = True
) -> Drivers:
    """`sample` stands for the `rows` that were fitted. Its labels are read only if `labelled`."""
    sample = sample.take(slice(None, None, 1 + len(sample) // MOST_ROWS))
    probe = Probe(predictor, sample.features, sample.evidence)
    labels = classes[1:] if len(classes) == 2 else classes
    uncertainty, importances = uncertainty_of(predictor, sample, rows), probe.importances()
    drivers = [
        _driver(probe, int(feature), float(importances[feature]), labels, uncertainty)
        for feature in np.argsort(-importances, kind="stable")[:MOST_COLUMNS]
    ]
    drivers = sorted(drivers + _words(predictor, sample, labels), key=lambda driver: -driver.importance)
    collinear = [] if uncertainty is None else [probe.names[feature] for feature in uncertainty.collinear]
    separated = [probe.names[feature] for feature in separating(probe, sample.labels)] if labelled else []
    kernel = not all(isinstance(one, LinearModel | AdditiveModel) for one in predictor.components)
    log_odds = predictor.margin_loss.score_is_log_odds
    notes = {
        "These are associations with the other columns held fixed, and need not be causes.": True,
        "In this model columns act together, so each effect is an average over typical rows.": kernel,
        "The penalty pulls effects towards none, so the intervals are approximate.": uncertainty
        and uncertainty.penalised,
        "Intervals are given only for a linear logistic model of up to 1,000 coefficients.": not uncertainty,
        "Under this loss, each effect is an average over typical rows.": not log_odds,
        "The effects and intervals were worked out on a sample of the rows.": len(sample) < rows,
        "The effects are those before recalibration.": predictor.calibrator,
        f"Collinear, so the data do not fix their separate effects: {listing(collinear)}.": collinear,
        f"Separating, so the penalty alone limits their effects: {listing(separated)}.": separated,
        "Each class's odds are against the geometric mean of all the classes.": len(classes) > 2,
        f"Each column shows the {MOST_CLASSES} classes that it moves most.": len(classes) > MOST_CLASSES,
        f"These are the {MOST_COLUMNS} most important of {len(importances):,} columns.": len(importances)
        > MOST_COLUMNS,
    }
    return Drivers(drivers, [note for note, applies in notes.items() if applies])


def _driver(
    probe: Probe, feature: int, importance: float, labels: list[Any], uncertainty: Uncertainty | None
) -> Driver:
    name, contrasts, curve = probe.names[feature], probe.contrasts(feature), None
    curved = not all(isinstance(one, LinearModel) for one in probe.predictor.components)
    if curved and probe.is_number(feature) and len(grid := probe.grid(feature)) > 2:
        del contrasts[0]  # a slope, which the curve replaces
        heights = probe.dependence(
            feature, np.append(grid, np.nanmedian(probe.column(probe.features, feature)))
        )
        shown = _most_moved(heights := heights[:-1] - heights[-1])
        ratios, unit = _exp(heights.T[shown]), probe.features.schema.units[feature]
        curve = EffectCurve(name, unit, grid.tolist(), [labels[place] for place in shown], ratios)
    if not contrasts:
        return Driver(name, importance, [], curve)
    ends = np.array([(one.before, one.after) for one in contrasts]).T.ravel()
    factors = np.array([[one.factor] for one in contrasts])
    before, after = np.split(probe.dependence(feature, ends), 2)
    changes = factors * (after - before)
    figures = [changes]
    if uncertainty is not None and (uncertainty.penalised or feature not in uncertainty.collinear):
        errors = factors * uncertainty.errors(
            probe.changed(probe.features[np.zeros(len(ends), int)], feature, ends)
        )
        figures += [changes - uncertainty.quantile * errors, changes + uncertainty.quantile * errors]
    table = _exp(np.stack(figures, axis=-1))
    effects = [
        Effect(contrast.term, labels[place], *row[place])
        for contrast, row in zip(contrasts, table, strict=True)
        for place in _most_moved(changes)
    ]
    return Driver(name, importance, effects, curve)


def _words(predictor: Predictor, sample: Dataset[Features], labels: list[Any]) -> list[Driver]:
    """The weightiest words of each text column, or sparse features, in the model's linear terms."""
    basis, features = predictor.basis, sample.features
    straight = [(one.share, one.component) for one in predictor.members]
    straight = [(share, one) for share, one in straight if isinstance(one, LinearModel | AdditiveModel)]
    if features.sparse is None or not straight or not predictor.margin_loss.score_is_log_odds:
        return []
    coef = np.sum([share * one.matrix[basis.starts[-1] : basis.width] for share, one in straight], axis=0)
    coef, sources = coef / np.array(basis.sparse_scales)[:, None], np.array(features.schema.sparse)
    counts = np.bincount(features.sparse.indices, minlength=len(coef))
    sizes = np.abs(coef).max(axis=1) * basis.sparse_scales * np.sqrt(counts) * (counts >= FEWEST_ROWS)
    drivers = []
    for name in dict.fromkeys(sources[:, 0].tolist()):
        own = np.flatnonzero(sources[:, 0] == name)
        top = [word for word in own[np.argsort(-sizes[own])[:MOST_WORDS]] if sizes[word]]
        effects = [
            Effect(f'per "{sources[word, 1]}"', labels[place], _exp(coef[word, place]))
            for word in top
            for place in [np.abs(coef[word]).argmax()]
        ]
        drivers.append(
            Driver(name, float((features.sparse[:, own] @ coef[own]).var(axis=0).mean() ** 0.5), effects)
        )
    return drivers


def _most_moved(changes: Floats) -> list[int]:
    return sorted(np.argsort(-np.abs(changes).max(axis=0))[:MOST_CLASSES].tolist())


def _exp(log_odds: Floats) -> Any:
    return np.exp(np.clip(log_odds, -200, 200)).tolist()
