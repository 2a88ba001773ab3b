"""`mutatis mutate`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import attrs
import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback, progress, say
from mutatis.errors import MutatisError

_CHILDREN_AT_A_TIME = 10_000
_MOST_BYTES = 16 << 30


def mutate(
    file: options.GenomeFile,
    operator: options.OperatorName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="For the children, as in a.json.")],
    settings: options.Settings = None,
    mate: options.Mate = None,
    children: Annotated[int, typer.Option(min=1, help="How many of each parent.")] = 1,
    seed: options.Seed = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Make children of the genomes in a file, with an operator or a preset."""
    import numpy as np

    from mutatis.extension import Encoding, discovery
    from mutatis.files.foreign import writer_for
    from mutatis.mutation.parents import pair_up
    from mutatis.settings import fresh_seed

    writer_for(out, None)
    options.require_writable(out, force=force)
    with feedback(), progress("mutate") as report:
        is_preset = discovery.first_claim(operator, "operator", "preset") == "preset"
        make = mt.preset if is_preset else mt.operator
        mutator = mt.Mutator(make(operator, **options.nested_settings(settings)))
        parents = mt.load(file)
        if mutator.needs_mates(Encoding.of(parents.encoding)) and mate is None:
            raise MutatisError(f"{operator} needs mates. Pass --mate FILE.")
        mates, mate_of = pair_up(parents, mt.load(mate)) if mate else (None, None)
        if not len(parents) or parents.nbytes * children > _MOST_BYTES:
            raise MutatisError(
                f"{children:,} children each of the {len(parents):,} genomes in {file} must come "
                f"to at least one genome and at most {_MOST_BYTES >> 30} GiB."
            )
        if seed is None:
            seed = fresh_seed()
            say(f"Drew seed {seed}. To repeat this, pass --seed {seed}.")

        rng, parent_of = np.random.default_rng(seed), np.arange(len(parents)).repeat(children)
        parts, records, reasons = [], [], Counter[str]()
        for start in range(0, len(parent_of), _CHILDREN_AT_A_TIME):
            chosen = parent_of[start : start + _CHILDREN_AT_A_TIME]
            offspring = mutator.mutate(parents[chosen], rng, mates=mates and mates[chosen])
            parts.append(offspring.children)
            for child in np.flatnonzero(offspring.records.changed == 0).tolist():
                steps = offspring.records[child].steps
                reasons[steps[0].reason or "chance changed no gene"] += 1
            if as_json:
                for record, parent in zip(offspring.records, chosen.tolist(), strict=True):
                    own_mate = None if mate_of is None else int(mate_of[parent])
                    records.append(attrs.asdict(attrs.evolve(record, parent=parent, mate=own_mate)))
            report((start + len(chosen)) / len(parent_of), f"{start + len(chosen):,} children")
        result = mt.concatenate(parts)
        mt.save(result, out)

    summary: dict[str, Any] = {"children": len(result), "unchanged": reasons.total(), "seed": seed}
    if as_json:
        print(
            json.dumps(summary | {"digest": result.digest(), "out": str(out), "records": records})
        )
        return
    print(f"Wrote {len(result):,} legal {'child' if len(result) == 1 else 'children'} to {out}.")
    for reason, count in reasons.most_common():
        print(f"{count:,} unchanged: {reason}.")
