"""The registry of report sections, by the type of their data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any


@dataclass(frozen=True)
class Layout:
    """A section as it is shown. It opens with `lead`, a plain sentence that answers its `title`.

    The template `sections/<name>.html`, if there is one, lays out `content`, and also sees `helpers` and the
    page's own variables. The JSON of an audit has `content` under `name`.
    """

    name: str
    title: str
    lead: str
    content: Any = None
    helpers: Mapping[str, Any] = field(default_factory=dict)


@singledispatch
def layout(data: Any) -> Layout:
    """The section that shows `data`. `@layout.register` adds a function for the type in its annotation."""
    raise TypeError(f"No report section is registered for {type(data).__name__}.")
