"""Writes the reference pages from the code: `python -m tests.reference`."""

import inspect
import json
import re

import mutatis as mt
from mutatis.evolution.settings import LoopSettings
from mutatis.extension import catalogue, discovery
from tests import ROOT

MADE_BY_USERS = ("Evaluator", "Evolution", "FromContext", "Shared", "Mutator", "Run", "Schedule")
METHODS = {
    "Evolution": ("ask", "tell", "replay", "rescore", "inject", "save", "restore"),
    "Gesmr": ("draw", "update"),
    "Mutator": ("mutate", "mutate_array", "replay"),
    "OneFifthRule": ("draw", "update"),
    "Population": ("digest",),
    "Result": ("decode",),
    "Run": ("log",),
    "SelfAdaptation": ("draw",),
    "Statistics": ("of", "to_dict"),
}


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


def _signature(value):
    """The arguments and their defaults; the types are left to an editor."""
    signature = inspect.signature(value)
    kept = [
        p.replace(annotation=p.empty)
        for p in signature.parameters.values()
        if p.name not in ("self", "context")
    ]
    return signature.replace(parameters=kept, return_annotation=signature.empty)


def _explained(value):
    """A docstring, with its `name: meaning` lines as a list."""
    text = re.sub(r"\n {4}", " ", inspect.getdoc(value))
    return re.sub(r"^(\w+(?:, \w+)*): ", r"- `\1`: ", _escaped(text), flags=re.MULTILINE).replace(
        ".\n- ", ".\n\n- "
    )


def api():
    lines = ["# API", "", "Every name in `mutatis`. Generated from the docstrings.", ""]
    for name in sorted(mt.__all__, key=str.lower):
        value = getattr(mt, name)
        lines += [f"## `{name}`", ""]
        if not inspect.isclass(value) or name in MADE_BY_USERS:
            lines += [f"`{name}{_signature(value)}`", ""]
        lines += [_explained(value), ""]
        for method in METHODS.get(name, ()):
            function = getattr(value, method)
            lines += [f"**`.{method}{_signature(function)}`** {_explained(function)}", ""]
    return "\n".join(lines)


PAGES = {ROOT / "docs/components.md": components, ROOT / "docs/api.md": api}

if __name__ == "__main__":
    for page, render in PAGES.items():
        page.write_text(render(), "utf-8")
