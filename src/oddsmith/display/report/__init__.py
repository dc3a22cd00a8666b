"""Results as offline, printable HTML pages, with inline pictures and no row-level data."""

from typing import TYPE_CHECKING

from oddsmith.display.report.sections import Layout, layout
from oddsmith.lazy import exports

if TYPE_CHECKING:
    from oddsmith.display.report.page import render

__all__ = ["Layout", "layout", "render"]

__getattr__ = exports(__name__, {"render": "page"})
