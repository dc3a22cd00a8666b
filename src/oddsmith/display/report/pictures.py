"""Pictures from `oddsmith.plots` as SVG that can stand inside a page."""

import io
import re
import threading
import warnings
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from oddsmith.display import plots

WIDTH = 5.0  # inches

# Text stays text, and a fixed salt gives the same page each time. A user's own settings are set aside.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "oddsmith"}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_drawing = threading.Lock()  # matplotlib's settings belong to the whole process


def picture(
    name: str,
    result: Any,
    alt: str,
    *,
    height: float = 3.7,
    left: float = 0.72,
    top: float = 0.34,
    **options: Any,
) -> Markup:
    """`plots.<name>(result, **options)`. Margins are set, in inches, as a layout engine draws twice."""
    figure, drawn = Figure(figsize=(WIDTH, height)), io.StringIO()
    with _drawing, matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has the fonts
        figure.subplots_adjust(left / WIDTH, 0.5 / height, 1 - 0.25 / WIDTH, 1 - top / height)
        getattr(plots, name)(result, figure.add_subplot(), **options)
        FigureCanvasSVG(figure).print_svg(drawn, metadata=_NO_METADATA)
    body = drawn.getvalue().partition("<svg")[2].partition(">")[2]
    body = re.sub(r'<g id="[^"]*"', "<g", body)  # each picture numbers its groups from 1, and ids must differ
    opening = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    return opening.format(72 * WIDTH, 72 * height, alt) + Markup(body)
