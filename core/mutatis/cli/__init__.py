"""The `mutatis` command. Results go to stdout; progress, logs and errors go to stderr."""

import signal
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from mutatis.cli import (
    audit,
    candidates,
    check,
    compare,
    convert,
    diff,
    mutate,
    new,
    play,
    plugins,
    report,
    resume,
    run,
    simplify,
)
from mutatis.errors import MutatisError

app = typer.Typer(
    help="The mutation engine for neuroevolution.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.run,
    resume.resume,
    report.report,
    play.play,
    simplify.simplify,
    diff.diff,
    compare.compare,
    mutate.mutate,
    candidates.candidates,
    check.check,
    convert.convert,
    plugins.plugins,
    new.new,
    audit.audit,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mutatis {version('mutatis')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    modules: Annotated[
        list[str] | None,
        typer.Option(
            "--import",
            metavar="MODULE",
            help="Import a module first, for the activations or the encoding that a file names.",
        ),
    ] = None,
) -> None:
    sys.path.append(str(Path.cwd()))  # For `module:object` names.
    for module in modules or ():
        try:
            import_module(module.removesuffix(".py"))
        except Exception as error:  # It runs the user's own code.
            raise MutatisError(f"--import {module}: {type(error).__name__}: {error}") from error


def main() -> None:
    """Run a command. A user's error exits with 2, and shows no traceback."""
    # Whatever asks the process to end stops it as Ctrl-C does, with a checkpoint and no orphans.
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    endings = [each for each in endings if signal.getsignal(each) == signal.SIG_DFL]
    for ending in endings:
        signal.signal(ending, signal.default_int_handler)
    try:
        app()
    except MutatisError as error:
        print(f"error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(2)
    finally:
        for ending in endings:
            signal.signal(ending, signal.SIG_DFL)
