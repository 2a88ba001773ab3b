"""`mutatis diff`."""

import json

import attrs

import mutatis as mt
from mutatis.cli import options
from mutatis.display import TextTable

_STAGES = {
    "founding": "it is a founder, and was drawn differently",
    "selection": "selection gave it other parents",
    "chance": "it has the same parents, but another key or strength",
    "values": "its parents, key and moves are the same, but its genes are not: an operator's "
    "code differs, or evaluation trained it differently",
    "evaluation": "it is the same genome, with another fitness",
    "survival": "the same genomes were scored alike, but others were kept",
}


def diff(
    first: options.RunFolder, second: options.RunFolder, as_json: options.Json = False
) -> None:
    """Find the first generation, genome and step at which two runs part."""
    found = mt.diff(first, second)
    if as_json:
        print(json.dumps({"same": found.generation is None, **attrs.asdict(found)}))
        return
    if found.generation is None:
        longer = f" that both have; one has {max(found.lengths):,}" * (len(set(found.lengths)) > 1)
        print(f"The runs agree in all {found.shared:,} generations{longer}.")
    else:
        genome = "" if found.genome is None else f", at genome {found.genome}"
        cause = _STAGES.get(found.stage or "", "a trace is missing, so the genome is unknown")
        if found.step is not None:
            names = dict.fromkeys(_step_name(mt.Run(each), found.step) for each in (first, second))
            cause = f"step {found.step} ({' against '.join(names)}) moved differently"
        print(f"The runs part in generation {found.generation}{genome}: {cause}.")
    for title, changes in (("Settings", found.settings), ("Versions", found.versions)):
        rows = [[key, *(f"{json.dumps(v):.60}" for v in pair)] for key, pair in changes.items()]
        sheet = TextTable(f"{title} that differ", ["", str(first), str(second)], rows)
        print(f"\n{sheet.text()}" if rows else f"{title} are the same.")


def _step_name(run: mt.Run, place: int) -> str:
    step = run.settings["steps"][place] if place < len(run.settings["steps"]) else {}
    return ascii(step.get("operator") or step.get("preset") or next(iter(step), "none"))[1:-1]
