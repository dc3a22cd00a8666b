"""Why each row has the log odds that it has: a baseline, and a contribution from each input column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec
import numpy as np

from oddsmith import views
from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.labels import listing
from oddsmith.errors import InputError
from oddsmith.inspection.rules import knots_in
from oddsmith.learners.background import even_background, learn_background
from oddsmith.learners.contributions import Contributions, Explainer, input_columns
from oddsmith.learners.knots import QuantileKnots
from oddsmith.learners.predictor import Predictor, as_log_odds
from oddsmith.scoring import LogOdds, Probabilities, Step, WeightedSum
from oddsmith.tables.table import Table
from oddsmith.threads import row_blocks

BLOCK_CELLS = 1 << 22  # rows times features times scores that are explained at once
NEGLIGIBLE = 1e-9  # log odds that are only rounding, and no reason


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(views.Displayed):
    """What `Model.explain` gives. Always, `base + contributions.sum(axis=1)` is `log_odds`.

    Attributes
    ----------
    columns : list of str
        The model's input columns.
    classes : list
        Of two, the log odds are the second's. With more, the three arrays have a last axis with an entry for
        each class, whose odds are against the geometric mean of them all.
    base : float or array
        The log odds of a typical training row.
    contributions : array of shape (rows, columns) or (rows, columns, classes)
        What each cell adds to them.
    log_odds : array of shape (rows,) or (rows, classes)
        Of the probabilities that `predict_proba` gives.

    Examples
    --------
    >>> import oddsmith
    >>> table = {"home": ["own", "own", "rent", "rent"], "bad": [0, 1, 0, 1], "n": [900, 100, 400, 600]}
    >>> model = oddsmith.fit(table, "bad", count="n", model="linear", report=False)
    >>> why = model.explain({"home": ["rent"]})
    >>> why.columns, why.reasons()
    (['home'], [['home = rent']])
    """

    columns: list[str]
    classes: list[Any]
    base: Any
    contributions: Floats
    log_odds: Floats
    table: Table = field(repr=False)  # the rows as they were given, for their own words

    def __len__(self) -> int:
        return len(self.log_odds)

    @property
    def probabilities(self) -> Floats:
        """A column for each class."""
        return Probabilities()(self.log_odds.reshape(len(self), np.size(self.base)))

    @property
    def base_probabilities(self) -> Floats:
        """Of each class, for a typical training row."""
        return Probabilities()(np.reshape(self.base, (1, -1)))[0]

    def reasons(self, count: int = 4, towards: Any = None) -> list[list[str]]:
        """For each row, the cells that push hardest towards a class, the strongest first.

        Parameters
        ----------
        count : int, default 4
            The most to give. A row has fewer if fewer of its cells push that way.
        towards : label, optional
            By default the positive one of two classes, and otherwise each row's likeliest.

        Returns
        -------
        list of list of str
            Such as "duration_months = 48".
        """
        gains = np.eye(len(self.classes))[self.class_codes(towards)]
        texts, index = views.view(self).cells(self.strongest(gains, count))  # type: ignore[attr-defined]
        return [[texts[place] for place in row if place] for row in index.tolist()]

    def class_codes(self, label: Any = None) -> Ints:
        """For each row, the place of this class, or by default of the positive or the likeliest one."""
        if label is None:
            return np.ones(len(self), np.intp) if self.log_odds.ndim == 1 else self.log_odds.argmax(axis=1)
        if label not in self.classes:
            raise InputError(f"No class is called {label!r}. Choose from {listing(self.classes)}.")
        return np.full(len(self), self.classes.index(label))

    def strongest(self, gains: Floats, count: int) -> Ints:
        """(rows, count): the columns that do most to raise a row's expected gain, and then -1.

        `gains` has what each row would gain from being of each class.
        """
        if count < 1:
            raise InputError(f"Ask for 1 or more reasons, not {count}.")
        if self.log_odds.ndim == 1:
            pushes = self.contributions * np.sign(gains[:, 1:] - gains[:, :1])
        else:
            prob = self.probabilities
            slopes = prob * (gains - np.vecdot(prob, gains)[:, None])
            slopes /= np.abs(slopes).max(axis=1, keepdims=True) + 1e-300
            pushes = np.vecdot(self.contributions, slopes[:, None])
        order = np.argsort(-pushes, axis=1, kind="stable")[:, :count]
        order[np.take_along_axis(pushes, order, axis=1) <= NEGLIGIBLE] = -1
        return np.pad(order, ((0, 0), (0, count - order.shape[1])), constant_values=-1)


def with_background(predictor: Predictor, data: Dataset[Features]) -> Predictor:
    """With what its contributions are measured from: the means of the rows that it was fitted to."""
    background = learn_background(predictor.basis, _knots(predictor), data)
    return msgspec.structs.replace(predictor, background=background)


def explain(
    predictor: Predictor,
    features: Features,
    finish: Callable[[Floats], Floats],
    classes: list[Any],
    table: Table,
) -> Explanation:
    """`features` are those of `table`. `finish` gives final probabilities from the predictor's log odds."""
    found, log_odds = zip(*explain_blocks(predictor, features, finish), strict=True)
    figures = [found[0].base, np.concatenate([one.values for one in found]), np.concatenate(log_odds)]
    base, contributions, final = (one[..., 0][()] if len(classes) == 2 else one for one in figures)
    return Explanation(input_columns(features.schema)[0], classes, base, contributions, final, table)


def explain_blocks(
    predictor: Predictor, features: Features, finish: Callable[[Floats], Floats] | None = None
) -> Iterator[tuple[Contributions, Floats]]:
    """For a block of rows at a time, the contributions to their log odds, and those log odds.

    Without `finish`, they are the predictor's own, before any recalibration.
    """
    basis = predictor.basis
    background = predictor.background or even_background(basis, _knots(predictor))
    outputs = predictor.log_odds(features[:1]).shape[1]
    cells = (int(basis.starts[0]) + len(basis.levels) + 1) * outputs
    for block in row_blocks(len(features), BLOCK_CELLS // cells):
        found, log_odds = _blended(predictor, Explainer(basis, background, features[block]))
        if finish is None:
            yield Contributions(*map(centered, found)), centered(log_odds)
        else:
            final = partial(_final_log_odds, finish)
            yield found.through(final, log_odds), final(log_odds)


def centered(log_odds: Floats) -> Floats:
    """With more than two classes, each class's against the geometric mean of them all."""
    return log_odds if log_odds.shape[-1] == 1 else log_odds - log_odds.mean(axis=-1, keepdims=True)


def _final_log_odds(finish: Callable[[Floats], Floats], log_odds: Floats) -> Floats:
    return centered(LogOdds()(finish(log_odds)))


def _blended(predictor: Predictor, explainer: Explainer) -> tuple[Contributions, Floats]:
    parts = []
    for member in predictor.members:
        found = member.component.contributions(explainer)
        scores = found.base + found.values.sum(axis=1)
        linked = as_log_odds(given := Step(), predictor.margin_loss, member.calibrator)
        parts.append(found if linked is given else found.through(partial(_run, linked, given), scores))
    blend = WeightedSum([member.share for member in predictor.members])
    found = Contributions(*(blend(*each) for each in zip(*parts, strict=True)))
    return found, predictor.log_odds(explainer.rows)


def _run(step: Step, given: Step, values: Floats) -> Floats:
    return step.run({given: values})


def _knots(predictor: Predictor) -> list[QuantileKnots]:
    return knots_in(predictor.steps(Step())[0].in_order())
