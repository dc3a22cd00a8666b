"""Fit a chosen predictor's coefficients again on more rows, in a few passes. Every other choice stands."""

from collections.abc import Callable

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.design import ArrayDesign, Design, KernelDesign
from oddsmith.learners.basis import Basis
from oddsmith.learners.candidate import TOLERANCE, advice, coefficients, jittered
from oddsmith.learners.centers import Centers
from oddsmith.learners.component import LARGEST, Component, Map
from oddsmith.learners.linear import fit_design
from oddsmith.learners.predictor import Predictor
from oddsmith.progress import announce

DesignFor = Callable[[Map], Design]  # whose blocks are the map of their rows' features


def refit(predictor: Predictor, design_for: DesignFor) -> Predictor:
    refitted = [_refit(one, predictor.basis, predictor.loss, design_for) for one in predictor.components]
    notes = dict.fromkeys([*predictor.notes, *(note for _, notes in refitted for note in notes)])
    return msgspec.structs.replace(predictor, components=[one for one, _ in refitted], notes=list(notes))


def in_memory(features: Features, labels: Ints, weight: Floats | None, memory: int) -> DesignFor:
    """A dense matrix that is past the budget of `memory` bytes is computed afresh in every pass."""

    def design_for(columns: Map) -> Design:
        if columns.sparse:
            return ArrayDesign(columns(features), labels, weight)
        numbered = ArrayDesign(np.arange(len(labels), dtype=np.float64)[:, None], labels, weight)
        design = KernelDesign(numbered, lambda rows: columns(features[rows[:, 0].astype(int)]), columns.width)
        if len(labels) * columns.width * (4 if columns.single else 8) > memory:
            return design
        return ArrayDesign(design.sample(design.rows).x, labels, weight)

    return design_for


def _refit(
    component: Component, basis: Basis, loss: str, design_for: DesignFor
) -> tuple[Component, list[str]]:
    announce(f"Fitting the {component.name} model to every row")
    terms, linear = component.terms, component.terms is None
    # To whiten a kernel's values would cost more than the few passes that are left, so they go as they are.
    columns = Map(basis, terms, single=not linear)
    ridge = jittered(terms.between()) if isinstance(terms, Centers) else component.penalty
    start = np.column_stack([component.coef, component.intercept])
    fit = fit_design(
        design_for(columns),
        loss=loss,
        C=component.C if component.C < LARGEST else np.inf,
        ridge=ridge,
        start=start[0] if len(start) == 1 else start,
        tolerance=None if linear else TOLERANCE,
    )
    coef, intercept = coefficients(fit, columns)
    return msgspec.structs.replace(component, coef=coef, intercept=intercept), advice(fit)
