"""One function a picture. Each takes a result and `ax=None`, returns the axes, and leaves settings alone."""

from oddsmith.display.plots import __all__
from oddsmith.lazy import exports

__getattr__ = exports(__name__, dict.fromkeys(__all__, "oddsmith.display.plots"))
