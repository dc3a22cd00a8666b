"""What drives a model: every input column by its importance, with its odds ratios or its curve."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith import views
from oddsmith.arrays import Floats
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.inspection.caveats import Caveats, separating
from oddsmith.inspection.effects import MOST_POINTS, Effect, EffectCurve, Prober
from oddsmith.inspection.equation import Equation, level_counts, linear_part
from oddsmith.inspection.explanation import explain_blocks
from oddsmith.learners.contributions import input_columns
from oddsmith.learners.predictor import Predictor
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.kinds import Date
from oddsmith.threads import serial_blas

# Bounds on the work, which keep it to about a second. So many rows give importances to a few per cent.
MOST_ROWS, EXPLAINED_ROWS, MOST_WORDS = 20_000, 1000, 200
PROBES, PROBED_CELLS = 30_000, 50_000_000  # rows that are scored for partial dependence, and their features
FEWEST_TYPICAL, MOST_TYPICAL = 4, 50  # of those rows for each value
FEWEST_COLUMNS = 12  # that are probed whatever it costs


@dataclass(frozen=True)
class Driver:
    column: str
    importance: float  # the standard deviation of its contribution to the log odds
    effects: list[Effect]
    curve: EffectCurve | None = None


@dataclass(frozen=True, repr=False)
class Drivers(views.Displayed):
    """What `Model.summary` gives, and the report shows.

    Attributes
    ----------
    columns : list of Driver
        Every input column, the most important first, with its `importance`, `effects` and `curve`.
    notes : list of str
        How to read them, and what was left out.

    Examples
    --------
    >>> import oddsmith
    >>> table = {"home": ["own", "own", "rent", "rent"], "bad": [0, 1, 0, 1], "n": [900, 100, 400, 600]}
    >>> model = oddsmith.fit(table, "bad", count="n", model="linear", report=False)
    >>> model.summary({"home": ["own", "rent"] * 10}).columns[0].column
    'home'
    """

    columns: list[Driver]
    classes: list[Any]
    caveats: Caveats
    is_linear: bool
    unprobed: int  # columns that were too many for their effects to be found
    rare_levels: int  # that too few rows have for their effects to be shown
    further_words: int  # past the strongest of each text

    @property
    def notes(self) -> list[str]:
        return [text for _, text in self.lines()]


@serial_blas()
def find_drivers(
    predictor: Predictor,
    encoder: Encoder,
    data: Dataset[Features],
    classes: list[Any],
    equation: Equation | None,
    *,
    labelled: bool = True,
    wanted: Collection[str] = (),
) -> Drivers:
    """`data` is like the training rows. The `wanted` columns get effects however wide the model is."""
    schema, labels = data.features.schema, classes[1:] if len(classes) == 2 else classes
    (names, owners), numbers = input_columns(schema), len(schema.numbers)
    importances = _importances(predictor, data)
    order = np.argsort(-importances, kind="stable")
    ranks = np.argsort(order) - len(names) * np.array([name in wanted for name in names])
    features = np.argsort(ranks[owners[: len(schema.sources)]], kind="stable").tolist()
    effects: list[list[Effect]] = [[] for _ in names]
    curves: dict[int, EffectCurve] = {}
    caveats = Caveats(many_classes=len(classes) > 2, recalibrated=predictor.calibrator is not None)
    prober = Prober(predictor, data, labels, labelled)
    if equation is not None:
        found, caveats = prober.from_equation(equation, features), equation.caveats
    else:
        features, rows = _affordable(predictor, features, len(labels), len(wanted))
        some = replace(prober, sample=data.take(slice(None, None, 1 + len(data) // MOST_ROWS)))
        probed = [(some if one < numbers else prober).by_probing(one, rows) for one in features]
        found = [own for own, _ in probed]
        for feature, (_, curve) in zip(features, probed, strict=True):
            if curve is not None:
                curves[owners[feature]] = replace(curve, dated=isinstance(encoder.numbers[feature], Date))
    for feature, own in zip(features, found, strict=True):
        effects[owners[feature]] += own
    further_words = _add_words(effects, predictor, data.features, labels)
    levels = zip(data.features.codes.T, predictor.basis.levels, strict=True)
    return Drivers(
        [
            Driver(names[one], float(importances[one]), effects[one], curves.get(one))
            for one in order.tolist()
        ],
        classes,
        replace(caveats, separating=separating(data.features, data.labels) if labelled else ()),
        is_linear=equation is not None,
        unprobed=len(set(schema.sources)) - len(set(owners[features].tolist())),
        rare_levels=sum(int((level_counts(*one) < FEWEST_ROWS).sum()) for one in levels),
        further_words=further_words,
    )


def _importances(predictor: Predictor, data: Dataset[Features]) -> Floats:
    """With more than two classes, the root of the mean of their variances."""
    rows = np.sort(np.random.default_rng(0).permutation(len(data))[:EXPLAINED_ROWS])
    weight, start = data.evidence[rows] / data.evidence[rows].sum(), 0
    mean: Floats = np.zeros((1, 1))
    square = mean
    for (_, values), _ in explain_blocks(predictor, data.features[rows]):
        own, start = weight[start : start + len(values)], start + len(values)
        mean = mean + np.einsum("r,rcs->cs", own, values)
        square = square + np.einsum("r,rcs,rcs->cs", own, values, values)
    return np.sqrt((square - mean**2).clip(0).mean(axis=1))


def _affordable(predictor: Predictor, features: list[int], scores: int, wanted: int) -> tuple[list[int], int]:
    """The first of these features that can be probed, and with how many typical rows."""
    basis = predictor.basis
    values = np.cumsum(np.array([MOST_POINTS] * len(basis.scalings) + basis.levels, int)[features])
    budget = min(PROBES, PROBED_CELLS // (len(features) + 10 * scores))
    within_budget = int(np.count_nonzero(FEWEST_TYPICAL * values <= budget))
    count = max(within_budget, FEWEST_COLUMNS + 4 * wanted)  # a date is up to four features
    rows = np.clip(budget // values[:count].max(initial=1), FEWEST_TYPICAL, MOST_TYPICAL)
    return features[:count], int(rows)


def _add_words(
    effects: list[list[Effect]], predictor: Predictor, features: Features, labels: list[Any]
) -> int:
    """The weightiest words of each text, or sparse features, in the linear terms. Gives how many are left."""
    if features.sparse is None:
        return 0
    basis, schema, left = predictor.basis, features.schema, 0
    coef = linear_part(predictor, len(labels)).coef[basis.starts[-1] : -1]
    counts = np.bincount(features.sparse.indices, minlength=len(coef))
    sizes = np.abs(coef).max(axis=1) * np.sqrt(counts) * (counts >= FEWEST_ROWS)
    owners = input_columns(schema)[1][len(schema.sources) :]
    for column in np.unique(owners):
        words = np.flatnonzero((owners == column) & (sizes > 0))
        for word in words[np.argsort(-sizes[words])[:MOST_WORDS]]:
            score = np.abs(coef[word]).argmax()
            ratio = np.exp(np.clip(coef[word, score] / basis.sparse_scales[word], -200, 200))
            effects[column].append(Effect(f'per "{schema.sparse[word][1]}"', labels[score], float(ratio)))
        left += max(len(words) - MOST_WORDS, 0)
    return left
