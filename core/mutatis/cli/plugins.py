"""`mutatis plugins`."""

import json
import textwrap
from typing import Annotated, Any

import typer

from mutatis.cli import options
from mutatis.errors import MutatisError, unknown


def plugins(
    name: Annotated[str | None, typer.Argument(help="Show this component's settings.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the installed components, or describe one."""
    from mutatis.extension import catalogue, discovery

    installed = discovery.installed()
    wanted = [p for p in installed if name in (None, p.name, f"{p.distribution}:{p.name}")]
    if not wanted:
        raise MutatisError(unknown("component", name, {plugin.name for plugin in installed}))
    entries = [catalogue.describe(plugin) for plugin in wanted]
    if as_json:
        print(json.dumps(entries, default=repr))
    elif name:
        print("\n\n".join(map(_page, entries)))
    else:
        width = max(len(entry["name"]) for entry in entries)
        for kind in (*discovery.kinds(), "kind"):
            if own := [entry for entry in entries if entry["kind"] == kind]:
                print(f"{kind}s", *(f"  {e['name']:{width}}  {_line(e)}" for e in own), sep="\n")


def _line(entry: dict[str, Any]) -> str:
    origin = "" if entry["distribution"] == "mutatis" else f"[{entry['distribution']}] "
    problems = " ".join(filter(None, (entry["error"], entry["clash"])))
    return origin + (f"ERROR: {problems}" if problems else entry["summary"].partition("\n")[0])


def _page(entry: dict[str, Any]) -> str:
    lines = ["{name}: {kind} from {distribution} {version}".format(**entry), ""]
    lines += filter(None, (entry["error"], entry["clash"], entry["summary"]))
    for setting in entry["settings"]:
        default = (
            "(required)"
            if setting["required"]
            else f"= {json.dumps(setting['default'], default=repr)}"
        )
        lines += ["", f"  {setting['name']} {default}"]
        lines += textwrap.wrap(
            setting["help"], 100, initial_indent=" " * 6, subsequent_indent=" " * 6
        )
    return "\n".join(lines)
