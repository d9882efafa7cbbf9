"""The commands as one program, and how it ends on a user's mistake."""

import sys
from typing import Annotated

import typer

from jaxlearn import __version__
from jaxlearn.cli import console
from jaxlearn.cli.commands import (
    evaluate,
    export,
    label,
    loo,
    merge,
    predict,
    report,
    run,
    status,
    verify,
)
from jaxlearn.cli.commands.list import list_experiments

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(list_experiments)
app.command()(run.run)
app.command()(status.status)
app.command()(verify.verify)
app.command()(report.report)
app.command()(export.export)
app.command()(merge.merge)
app.command()(loo.loo)
app.command()(label.label)
app.command()(evaluate.evaluate)
app.command()(predict.predict)


def _print_version(asked: bool) -> None:
    if asked:
        console.show(f"jaxlearn {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learning-theory experiments, swept over many seeds."""


def main(args: list[str] | None = None) -> None:
    """Run the command line. A user's mistake exits with status 2 and one message."""
    with console.opened():
        try:
            app(args, prog_name="jaxlearn")
        except (ValueError, TypeError, OSError, ModuleNotFoundError, MemoryError) as error:
            named = isinstance(error, OSError) and error.filename
            message = f"{error.filename}: {error.strerror}" if named else str(error)  # type: ignore[union-attr]
            console.say(f"jaxlearn: {message or type(error).__name__}")
            sys.exit(2)
