"""An audit as one offline, printable HTML page, with inline pictures and no row-level data."""

from oddsmith.display.report.page import render

__all__ = ["render"]
