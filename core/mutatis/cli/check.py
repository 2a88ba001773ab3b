"""`mutatis check`."""

import json

import attrs
import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback
from mutatis.errors import IllegalGenomeError, counted


def check(file: options.GenomeFile, as_json: options.Json = False) -> None:
    """List every rule that the genomes in a file break, and exit with 1 if there is any."""
    with feedback():
        try:
            count, violations = len(mt.load(file)), []
        except IllegalGenomeError as error:
            count, violations = 0, error.violations
    if as_json:
        print(
            json.dumps({"legal": not violations, "violations": list(map(attrs.asdict, violations))})
        )
    elif violations:
        print(*violations, sep="\n")
    else:
        print(f"{file}: {counted(count, 'legal genome')}.")
    if violations:
        raise typer.Exit(1)
