"""The `oddsmith` command: parse, call, print. Each subcommand is the `command` of one module."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from oddsmith import __version__
from oddsmith.cli.options import Panel
from oddsmith.cli.output import print_note
from oddsmith.cli.process import ending_cleanly
from oddsmith.errors import noting

COMMANDS = ("demo", "fit", "predict", "audit", "calibrate", "compare", "certify", "export", "monitor", "loss")


class _Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Show the groups of options in one order, and --help last, as a flag that takes no value."""
        own: Any = self.get_help_option(ctx)
        own.metavar, own.rich_help_panel = "", Panel.OTHER
        places: dict[Any, int] = {panel: place for place, panel in enumerate(Panel)}
        self.params.sort(key=lambda option: places.get(getattr(option, "rich_help_panel", None), -1))
        super().format_help(ctx, formatter)


class _Commands(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.get_help_option(ctx).metavar = ""  # type: ignore[union-attr]
        super().format_help(ctx, formatter)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"oddsmith {__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False,
        "--version",
        metavar="",
        callback=_show_version,
        is_eager=True,
        help="Show the version and exit.",
    ),
) -> None:
    """Probabilities you can trust, the cheapest decision, and how much is left to gain.

    Start with: oddsmith demo
    For a command's example and options: oddsmith fit --help
    """


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    atexit.register(gc.freeze)  # collecting what Numba and SciPy leave would only delay the exit
    app = typer.Typer(
        cls=_Commands,
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    asked_for = [name for name in COMMANDS if arguments[:1] == [name]]
    for name in asked_for or COMMANDS:
        module = import_module(f"oddsmith.cli.{name}")
        app.command(name, cls=_Command, context_settings=getattr(module, "SETTINGS", None))(module.command)
    with ending_cleanly(), noting(print_note):
        app(arguments, prog_name="oddsmith")
