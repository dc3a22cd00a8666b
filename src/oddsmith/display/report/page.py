"""Fill the templates. Everything a user wrote is escaped on the way in."""

import math
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from oddsmith import __version__
from oddsmith.display.plots.groups import LONGEST_NAME, layout
from oddsmith.display.report.pictures import picture
from oddsmith.metrics.catalogue import METRICS
from oddsmith.workflow.audit import Audit, sentences, summary, verdict, wording
from oddsmith.workflow.audit.subgroups import Subgroup, most_urgent
from oddsmith.workflow.calibrate import summary as calibration

_FILTERS = ("counted", "decimals", "listed", "name", "number", "per_thousand", "percent", "span", "threshold")


def render(audit: Audit, command: str | None = None) -> str:
    return _environment().get_template("audit.html").render(audit=audit, command=command)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("oddsmith.display.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(wording, name) for name in _FILTERS}
    environment.tests["finite"] = math.isfinite
    environment.globals.update(
        METRICS=METRICS,
        calibration=calibration,
        gauge=_gauge,
        groups_size=_groups_size,
        most_urgent=most_urgent,
        picture=picture,
        sentences=sentences,
        summary=summary,
        tolerances=verdict,
        version=__version__,
        wording=wording,
    )
    return environment


def _gauge(check: verdict.Check) -> list[float]:
    """Where the tolerance's ends, then the interval's and the value, lie along a bar, in per cent of it."""
    marks = [*check.tolerated, check.figure.low, check.figure.high, check.figure.value]
    start, stop = min(marks), max(marks)
    return [round(5 + 90 * (mark - start) / (stop - start or 1), 1) for mark in marks]


def _groups_size(groups: list[Subgroup]) -> dict[str, float]:
    """The inches that a picture of these groups needs for its lines and their labels."""
    labels = layout(groups)[1]
    return {
        "height": 0.9 + 0.24 * len(labels),
        "left": 0.25 + 0.078 * min(max(map(len, labels)), LONGEST_NAME),
    }
