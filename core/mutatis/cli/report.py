"""`mutatis report`."""

import json
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import attrs
import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback
from mutatis.extension.extras import require_extra


def page_writer(name: str) -> Any:
    """The function that draws a page. Those lie in contrib, which the core does not import."""
    require_extra("report", f"the page of a {name}", "matplotlib")
    return metadata.distribution("mutatis").entry_points.select(group="mutatis-pages")[name].load()


def report(
    folder: options.RunFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default report.html in the folder.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write one HTML file that shows a run and its diagnosis, and opens offline."""
    with feedback():
        run = mt.Run(folder)
        if out:
            options.require_writable(out, force=force)
        path = page_writer("run")(run, out or folder / "report.html")
    findings = list(map(attrs.asdict, run.diagnosis))
    print(json.dumps({"report": str(path), "diagnosis": findings}) if as_json else f"Wrote {path}.")
