"""Fill the templates. Everything a user wrote is escaped on the way in."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from oddsmith import __version__
from oddsmith.display import wording
from oddsmith.display.audit.sentences import VERDICTS
from oddsmith.display.plots import groups
from oddsmith.display.report.pictures import picture
from oddsmith.display.report.sections import layout
from oddsmith.workflow.audit.subgroups import Subgroup

_FILTERS = ("counted", "decimals", "listed", "name", "number", "per_thousand", "percent", "span", "threshold")


def render(template: str, **variables: Any) -> str:
    """A page, from a template that extends `frame.html`."""
    return _environment().get_template(template).render(variables)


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
    environment.filters["verdict"] = VERDICTS.get
    environment.tests["finite"] = math.isfinite
    environment.globals.update(
        groups_size=_groups_size, picture=picture, show=_show, version=__version__, wording=wording
    )
    return environment


@pass_context
def _show(context: Context, data: Any) -> Markup:
    """The section that is registered for the type of `data`."""
    part = layout(data)
    return Markup(
        render("section.html", **{**context.get_all(), **part.helpers, "part": part, "content": part.content})
    )


def _groups_size(drawn: Sequence[Subgroup]) -> dict[str, float]:
    """The inches that a picture of these groups needs for its lines and their labels."""
    labels = groups.layout(drawn)[1]
    return {
        "height": 0.9 + 0.24 * len(labels),
        "left": 0.25 + 0.078 * min(max(map(len, labels)), groups.LONGEST_NAME),
    }
