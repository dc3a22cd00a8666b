"""The `oddsmith` command: parse, call, print. Each subcommand is the `command` of one module."""

import atexit
import gc
import sys
from importlib import import_module

import typer

from oddsmith import __version__
from oddsmith.cli.output import print_note
from oddsmith.cli.process import ending_cleanly
from oddsmith.errors import noting

COMMANDS = ("demo", "fit", "predict", "audit", "calibrate", "compare", "certify", "export", "monitor", "loss")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"oddsmith {__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version and exit."
    ),
) -> None:
    """Probabilities you can trust, the cheapest decision, and how much is left to gain."""


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    atexit.register(gc.freeze)  # collecting what Numba and SciPy leave would only delay the exit
    app = typer.Typer(
        callback=_options, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    asked_for = [name for name in COMMANDS if arguments[:1] == [name]]
    for name in asked_for or COMMANDS:
        module = import_module(f"oddsmith.cli.{name}")
        app.command(name, context_settings=getattr(module, "SETTINGS", None))(module.command)
    with ending_cleanly(), noting(print_note):
        app(arguments, prog_name="oddsmith")
