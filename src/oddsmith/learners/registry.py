"""Every learner. `auto` tries them in this order, which is from the simplest to the richest."""

from typing import Any, Union

import msgspec

from oddsmith.learners.additive.learner import AdditiveLearner
from oddsmith.learners.base import Component, Learner
from oddsmith.learners.kernel.learner import KernelLearner
from oddsmith.learners.linear import LinearLearner
from oddsmith.learners.trees.learner import TreeLearner

LEARNERS: dict[str, Learner] = {}


def register(learner: Learner) -> None:
    """Offer a learner to `--model` and to `auto`, and let files that hold its components be read."""
    LEARNERS[learner.name] = learner


def read_component(saved: Any) -> Component:
    """From its decoded JSON, checked field by field."""
    kinds = tuple(kind for learner in LEARNERS.values() for kind in learner.components)
    return msgspec.convert(saved, Union[kinds])  # noqa: UP007


for builtin in (LinearLearner(), AdditiveLearner(), KernelLearner(), TreeLearner()):
    register(builtin)
