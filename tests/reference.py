"""Writes the page of components from the code: `python -m tests.reference`."""

import json

from mutatis.evolution.settings import LoopSettings
from mutatis.extension import catalogue, discovery
from tests import ROOT


def _escaped(text):
    return text.replace("|", "\\|").replace("*", "\\*")


def _section(name, cls, explained):
    entry = catalogue.describe_class(cls)
    lines, rows, shared = [f"### `{name}`", "", _escaped(entry["summary"]), ""], [], {}
    for setting in entry["settings"]:
        default = "required" if setting["required"] else f"`{json.dumps(setting['default'])}`"
        row = f"| `{setting['name']}` | {default} | {_escaped(setting['help'])} |"
        if explained.setdefault(row, name) == name:
            rows.append(row)
        else:
            shared.setdefault(explained[row], []).append(f"`{setting['name']}`")
    if rows:
        lines += ["| Setting | Default | Meaning |", "| --- | --- | --- |", *rows, ""]
    for other, settings in shared.items():
        lines += [f"As in [`{other}`](#{other}): {', '.join(settings)}.", ""]
    return lines


def components():
    lines = [
        "# Components",
        "",
        "Generated from the classes. `mutatis plugins NAME` shows the same.",
        "",
    ]
    for kind in filter(discovery.built_in, discovery.KINDS):
        lines, explained = [*lines, f"## {kind.title()}s", ""], {}
        if kind in ("activation", "aggregation"):
            entries = map(catalogue.describe, discovery.built_in(kind))
            rows = (f"| `{entry['name']}` | {_escaped(entry['summary'])} |" for entry in entries)
            lines += ["| Name | Computes |", "| --- | --- |", *rows, ""]
            continue
        # The plainest of each kind come first, since the others refer to them.
        for plugin in sorted(
            discovery.built_in(kind), key=lambda p: p.name not in ("graph", "gaussian")
        ):
            lines += _section(plugin.name, plugin.load(), explained)
    lines += ["## The loop", ""]
    lines += _section(LoopSettings.name, LoopSettings, {})
    return "\n".join(lines)


PAGES = {ROOT / "docs/components.md": components}

if __name__ == "__main__":
    for page, render in PAGES.items():
        page.write_text(render(), "utf-8")
