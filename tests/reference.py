"""Writes the component reference from the classes: `python -m tests.reference`."""

import json

from mutatis.evolution.control import CONTROLS
from mutatis.evolution.restarts import Restart
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.shares import AdaptiveShares
from mutatis.evolution.species import Speciation
from mutatis.extension import catalogue, discovery
from tests.kernel_cache import ROOT

PAGE = ROOT / "docs" / "components.md"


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


def render():
    lines = [
        "# Components",
        "",
        "Generated from the classes. `mutatis plugins NAME` shows the same.",
        "",
    ]
    for kind in discovery.KINDS:
        lines, explained = [*lines, f"## {kind.title()}s", ""], {}
        # The plainest of each kind come first, since the others refer to them.
        for plugin in sorted(
            discovery.built_in(kind), key=lambda p: p.name not in ("graph", "gaussian")
        ):
            lines += _section(plugin.name, plugin.load(), explained)
    lines += ["## The loop", ""]
    for cls in (LoopSettings, *CONTROLS.values(), AdaptiveShares, Restart, Speciation):
        lines += _section(cls.name, cls, {})
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
