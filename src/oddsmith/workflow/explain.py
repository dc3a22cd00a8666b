"""The sections that a fit adds to its report: what drives the model, and how it was chosen."""

from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.learners.sample import Sample
from oddsmith.progress import announce
from oddsmith.threads import serial_blas
from oddsmith.workflow.audit import Section
from oddsmith.workflow.drivers import Drivers, find_drivers

if TYPE_CHECKING:
    from oddsmith.workflow.model import Record
    from oddsmith.workflow.training import Rows

MOST_ROWS = 100_000


def sections(record: "Record", rows: "Rows") -> list[Section]:
    """`rows` are those that the model was fitted to, or a sample of them."""
    announce("Finding what drives the model")
    found = drivers(record, rows.features, rows.labels, rows.weight)
    leading = ", ".join(driver.column for driver in found.columns[:3])
    lead = f"The predictions depend most on {leading}." if leading else "No column stands out."
    explained = [Section("drivers", "What drives it?", lead, found)]
    if (comparison := record.predictor.comparison) is not None:
        first, chosen = comparison.entries[0].model, comparison.chosen
        lead = f"The simplest of the best models that clearly beat the {first} one: {chosen}."
        if chosen == first:
            lead = f"The {first} model, since no richer one was clearly better."
        content: dict[str, Any] = msgspec.to_builtins(comparison)
        explained.append(Section("comparison", "Which model was chosen?", lead, content))
    return explained


def drivers(
    record: "Record", features: Features, labels: Ints | None = None, weight: Floats | None = None
) -> Drivers:
    known = np.zeros(len(features), int) if labels is None else labels
    sample = Sample(features, known, weight, record.predictor.basis, None)
    if len(sample) > MOST_ROWS:
        sample = sample.take(np.sort(np.random.default_rng(0).choice(len(sample), MOST_ROWS, replace=False)))
    with serial_blas():
        return find_drivers(record.predictor, sample, record.classes, record.rows, labels is not None)
