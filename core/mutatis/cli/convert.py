"""`mutatis convert`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback
from mutatis.errors import MutatisError, counted


def convert(
    source: Annotated[
        Path,
        typer.Argument(help="Our .json or .npz, neat-python's .json, or SharpNEAT's .net."),
    ],
    target: Annotated[
        Path,
        typer.Argument(help="Its suffix chooses: .json, .npz, .py, .c, .onnx, .dot or .graphml."),
    ],
    reader: Annotated[
        str | None, typer.Option("--from", metavar="FORMAT", help="The source's format.")
    ] = None,
    writer: Annotated[
        str | None,
        typer.Option("--to", metavar="FORMAT", help="The target's format, such as neat-python."),
    ] = None,
    genome: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Take only this genome; the first is 0.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write the genomes of one file in another format. What that cannot hold is refused."""
    from mutatis.files.foreign import writer_for

    options.require_writable(target, force=force)
    with feedback():
        chosen = writer_for(target, writer)
        population = mt.load(source, format=reader)
        if genome is not None:
            if genome >= len(population):
                raise MutatisError(
                    f"there is no genome {genome}: {source} has {len(population):,}, and the "
                    "first is 0."
                )
            population = population[[genome]]
        mt.save(population, target, format=writer)
    if as_json:
        print(json.dumps({"genomes": len(population), "out": str(target)}))
        return
    count = counted(len(population), "genome")
    print(f"Wrote {count} to {target}{f', as {chosen.name}' if chosen else ''}.")
