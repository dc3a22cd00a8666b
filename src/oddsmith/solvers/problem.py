"""Minimise the weighted sum of the rows' losses plus a penalty."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.design import ArrayDesign, Block, Design
from oddsmith.design.sampling import thinned
from oddsmith.solvers.criteria import Criterion, Margin
from oddsmith.solvers.penalty import L1Bounds, Penalty

_FEW_PRODUCTS = 1_500_000  # in one class's Gram matrix, which then takes less time than a call for it


class Point(NamedTuple):
    """The smooth part of an objective at some coefficients: all of it but the bounds."""

    value: float
    gradient: Floats


Line = Callable[[float], tuple[float, float]]  # from a step's length to the value and slope there


class Objective:
    """What Newton's method needs to know. A small problem of another form subclasses this."""

    bounds: L1Bounds | None = None
    rounding: float = 1e-14  # the relative error of a value

    def evaluate(self, coef: Floats) -> Point:
        raise NotImplementedError

    def hessian(self, coef: Floats) -> Floats:
        """Positive semi-definite, over the flattened coefficients."""
        raise NotImplementedError

    def line(self, coef: Floats, step: Floats) -> Line | None:
        """A way to try lengths of `step` that is cheaper than `evaluate`, if there is one."""
        return None

    def shows_gain(self, gradient: Floats, value: float, share: float) -> bool:
        """Whether the gradient shows this share of `value` left to gain, whatever the Hessian says."""
        return False


@dataclass(frozen=True)
class Problem(Objective):
    design: Design
    criterion: Criterion
    penalty: Penalty = field(default_factory=Penalty)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.criterion.shape, self.design.width)

    @cached_property
    def bounds(self) -> L1Bounds | None:  # type: ignore[override]
        return self.penalty.bounds(self.shape, self.design.columns)

    @cached_property
    def rounding(self) -> float:  # type: ignore[override]
        return 1e-8 if self.design.is_single else 1e-14

    @property
    def convex(self) -> bool:
        return not isinstance(self.criterion, Margin) or self.criterion.loss.convex

    @property
    def kinked(self) -> bool:
        return isinstance(self.criterion, Margin) and bool(self.criterion.loss.kinks)

    def at(self, C: float) -> "Problem":
        return replace(self, penalty=self.penalty.times(1 / C))

    def sampled(self, size: int) -> "Problem":
        return self if size >= self.design.rows else replace(self, design=self.design.subset(size))

    def compacted(self) -> "Problem":
        """Without the rows that have no weight, if the rows are in memory."""
        if not self.design.resident:
            return self
        rows = self.design.gather(lambda block: block.take(block.weighted(1) > 0))
        return replace(self, design=ArrayDesign.of(rows))

    def cost(self, coef: Floats) -> float:
        """The penalty's part of the objective."""
        quadratic = float(np.vdot(self.penalty.gradient(coef, self.design.columns), coef)) / 2
        return quadratic + (self.bounds.value(coef) if self.bounds else 0.0)

    def shows_gain(self, gradient: Floats, value: float, share: float) -> bool:
        """One wild cell can be nearly all of a column's curvature, for a step, and hide a distant optimum.

        So each column is also judged by the curvature that its ordinary cells could have, at the very most.
        """
        if self.penalty.is_coupled or not value:
            return False
        columns = self.design.columns
        unexplained = gradient**2 / (share * abs(value)) - self.penalty.diagonal(columns, self.design.width)
        squares = unexplained / (100 * value)  # that a column's cells must have, to account for its gradient
        if (squares[..., columns:] > 1).any():
            return True
        return bool(
            (squares[..., :columns] > 0).any() and (squares[..., :columns] > self._typical_squares).any()
        )

    @cached_property
    def _typical_squares(self) -> Floats:
        probe = self.design.probe
        return probe.take(slice(None, None, max(1, len(probe) // 100))).typical_squares()

    def value(self, coef: Floats) -> float:
        """The whole objective, bounds included."""
        return self.evaluate(coef).value + (self.bounds.value(coef) if self.bounds else 0.0)

    def evaluate(self, coef: Floats) -> Point:
        criterion = self.criterion

        def fused(block: Block) -> tuple[float, Floats]:
            # A trial step may overflow. The line search sees that in the value, and steps back.
            with np.errstate(over="ignore", invalid="ignore"):
                value, slopes = criterion.value_and_slopes(block, block.scores(coef))
                return value, block.column_sums(slopes)

        with np.errstate(over="ignore", invalid="ignore"):
            value, gradient = self.design.total(fused)
        pull = self.penalty.gradient(coef, self.design.columns)
        return Point(value + float(np.vdot(pull, coef)) / 2, gradient + pull)

    def hessian(self, coef: Floats, single: bool = False) -> Floats:
        """`single` multiplies in float32, which takes half the time and may overflow."""
        criterion, design = self.criterion, self.design

        def part(block: Block) -> tuple[Floats]:
            with np.errstate(over="ignore", invalid="ignore"):
                return (criterion.hessian(block, block.scores(coef), single),)

        return self.penalty.add_to(design.total(part)[0], design.columns, design.width)

    def class_hessians(self, coef: Floats, single: bool = False) -> list[Floats]:
        """The Hessian's diagonal blocks, one a class: far cheaper than the whole when classes are many.

        At zero they are all the same, and only one is given.
        """
        criterion, design = self.criterion, self.design
        # Most rows are far from any one class, and add next to nothing to its block.
        share = max(3 / criterion.shape[0], 3 * design.width / design.rows)

        def grams(block: Block) -> tuple[Floats, ...]:
            with np.errstate(over="ignore", invalid="ignore"):
                curvatures = criterion.curvatures(block, block.scores(coef))
                if not coef.any():
                    return (block.gram(curvatures[0], single),)
                if design.cells_per_row is None and len(block) * design.width**2 <= _FEW_PRODUCTS:
                    return tuple(block.class_grams(curvatures))
                return tuple(block.gram(thinned(own, share), single) for own in curvatures)

        return [self.penalty.add_to(own, design.columns, design.width) for own in design.total(grams)]

    def line(self, coef: Floats, step: Floats) -> Line | None:
        if not self.design.resident:
            return None
        (ends,) = self.design.total(lambda block: ([(block.scores(coef), block.scores(step), _bare(block))],))
        pull, bend = (self.penalty.gradient(each, self.design.columns) for each in (coef, step))
        cost, rise, curve = np.vdot(pull, coef) / 2, np.vdot(pull, step), np.vdot(bend, step)

        def at(length: float) -> tuple[float, float]:
            value, slope = cost + length * (rise + length * curve / 2), rise + length * curve
            with np.errstate(over="ignore", invalid="ignore"):
                for scores, change, block in ends:
                    loss, slopes = self.criterion.value_and_slopes(block, scores + length * change)
                    value, slope = value + loss, slope + float((slopes * change).sum())
            return float(value), float(slope)

        return at


def _bare(block: Block) -> Block:
    """Labels and weights alone, so that a computed block's memory is not held."""
    return Block(block.labels, block.labels, block.weight)
