"""`mutatis candidates`."""

import json
from typing import Any

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import feedback
from mutatis.display import spell_move
from mutatis.errors import counted


def candidates(
    file: options.GenomeFile,
    operator: options.OperatorName,
    settings: options.Settings = None,
    mate: options.Mate = None,
    as_json: options.Json = False,
) -> None:
    """List an operator's legal moves on each genome in a file."""
    with feedback():
        chosen = mt.operator(operator, **options.nested_settings(settings))
        moves = mt.candidates(mt.load(file), chosen, mates=mt.load(mate) if mate else None)
        if as_json:
            print(json.dumps(list(moves)))
            return
        for genome, own in enumerate(moves):
            listed = ", ".join(map(_spelt, own)) if own else moves.explain(genome)
            print(f"genome {genome}: {counted(len(own), 'move')}: {listed}")


def _spelt(move: Any) -> str:
    return spell_move(move) or "change its values"
