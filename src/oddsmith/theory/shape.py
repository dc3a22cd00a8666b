"""The facts about a loss on which its verdict rests."""

from dataclasses import dataclass
from decimal import Decimal

from oddsmith.losses import CATALOGUE, FAMILIES, Loss

Number = float | Decimal  # a proof gives enough digits to keep unequal numbers apart


@dataclass(frozen=True)
class LossShape:
    """Pairs are the limits at a margin of 0, from the left and from the right."""

    convex: bool
    decreasing: bool
    never_rewards: bool  # loss(u) >= loss(-u) for every u > 0
    at_zero: Number
    values: tuple[Number, Number]
    slopes: tuple[Number, Number]
    proved: bool


def is_declared(loss: Loss) -> bool:
    """Whether its facts are the catalogue's. A subclass may have changed the formula, so it is not."""
    return type(loss) in (*map(type, CATALOGUE.values()), *FAMILIES.values())


def observed_shape(loss: Loss) -> LossShape:
    """What the catalogue declares, which its tests prove from each formula, or else what a grid shows."""
    return LossShape(
        loss.convex,
        loss.decreasing,
        False,
        loss.value(0.0),
        *loss.limits_at_zero(),
        proved=is_declared(loss),
    )
