import itertools
import json
import random
from pathlib import Path

import attrs
import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import (
    Decoder,
    Edits,
    ParameterOperator,
    PlainOperator,
    discovery,
    parameter_operator,
)
from mutatis.testing import audit, checks
from mutatis_plugins.encodings.flat import Flat

BUILT_IN = [p for kind in ("operator", "encoding", "decoder") for p in discovery.built_in(kind)]
GRAPH = mt.encoding("graph", inputs=2, outputs=1, dtype="float64")
TICKS = itertools.count(1)


@pytest.mark.parametrize("plugin", BUILT_IN, ids=lambda plugin: plugin.name)
def test_every_built_in_passes(plugin):
    assert [str(failure) for failure in audit(plugin.load(), examples=6)] == []


class Nudge(PlainOperator):
    def moves(self, genome):
        return genome.mutable_edges

    def edit(self, draft, move, rng):
        draft.set_weight(*move, self.weight(rng))

    def weight(self, rng):
        return rng.uniform(-1, 1)


class Reverse(Nudge):
    def edit(self, draft, move, rng):
        draft.add_edge(*move[::-1], 0.5)


class Vandal(Nudge):
    def moves(self, genome):
        weights = genome.population.tables["edges"]["weight"]
        weights.setflags(write=True)
        weights /= 2
        return []


class Clocked(Nudge):
    def weight(self, rng):
        return 1 / next(TICKS)


class Global(Nudge):
    def weight(self, rng):
        return rng.random() + 0 * random.random()


class Sociable(Nudge):
    def edit(self, draft, move, rng):
        draft.set_weight(*move, rng.random() / len(draft.parent.population))


class Boastful(Nudge):
    def moves(self, genome):
        return [*genome.mutable_edges, (0, 99)]


class Idle(Nudge):
    def edit(self, draft, move, rng):
        draft.set_weight(*move, draft.weight(*move))


class Partial(Nudge):
    def moves(self, genome):
        return genome.mutable_edges + genome.mutable_edges[:1]


class Thawing(Nudge):
    def moves(self, genome):
        return [(edge.source, edge.target) for edge in genome.edges]


@attrs.frozen
class Column(ParameterOperator):
    change: object

    def apply(self, batch, moves):
        weights = self.change(batch.population.tables["edges"]["weight"])
        return Edits().replace("edges", "weight", weights).count(batch.genomes, 1)


@parameter_operator
def narrowing(values, rng):
    return values.astype(np.float32)


FAULTY = [
    ("legality", Reverse, "edge-into-input"),
    ("parents_untouched", Vandal, "wrote into a parent"),
    ("repeatability", Clocked, "different children"),
    ("no_global_random_state", Global, "use the generator"),
    ("independence_from_batching", Sociable, "depends on the others"),
    ("candidates_apply", Boastful, "no edge 0→99"),
    ("no_silent_no_op", Idle, "changes nothing"),
    ("uniform_draws", Partial, "listed 2 times"),
    ("bounds", Column(change=lambda w: w * 1.01), "outside the bounds"),
    ("frozen_genes", Thawing, "frozen gene must not change"),
    ("frozen_genes", Column(change=lambda w: w / 2), "it changed Edge"),
    ("dtype", narrowing, "rounds float64"),
    ("dtype", Column(change=lambda w: w.astype(np.float32)), "but the column is float64"),
    ("pickling", Column(change=lambda w: w), "does not pickle"),
]


def test_every_check_has_a_faulty_operator_and_a_sound_one_passes():
    assert {name for name, _, _ in FAULTY} == set(map(str, checks(Nudge)))
    assert audit(Nudge) == []


@pytest.mark.parametrize(
    ("name", "operator", "message"), FAULTY, ids=[name for name, _, _ in FAULTY]
)
def test_each_check_catches_its_fault_with_a_shrunk_genome(name, operator, message):
    (check,) = (check for check in checks(operator, encodings=[GRAPH]) if str(check) == name)
    failure = check.run()
    assert message in failure.message
    assert len(failure.genome[0].nodes) == 3
    assert f"seed: {failure.seed}" in str(failure)


def test_a_failure_can_be_reproduced_from_its_genome_and_seed():
    failure = checks(Reverse)[0].run()
    with pytest.raises(mt.IllegalGenomeError):
        mt.Mutator(Reverse).mutate(failure.genome, np.random.default_rng(failure.seed))
    with pytest.raises(AssertionError, match="legality: "):
        checks(Reverse)[0]()


class Unseeded(Flat):
    def founders(self, count, rng):
        return super().founders(count, np.random.default_rng())


class Centred(Decoder):
    def decode(self, population):
        return mt.decode(population) - mt.decode(population).mean()


def test_encodings_and_decoders_are_audited_too():
    (check,) = (check for check in checks(Unseeded(genes=2)) if str(check) == "founders")
    assert "different founders" in check.run().message
    assert [f.check for f in audit(Centred, encodings=[Flat(genes=2)])] == [
        "independence_from_batching"
    ]


def test_the_command_reports_every_failure_and_exits_with_one(cli):
    Path("mine.py").write_text(
        "import random\nfrom mutatis.extension import PlainOperator\n"
        "class Mine(PlainOperator):\n"
        "    def moves(self, genome): return [*genome.mutable_edges] * 2\n"
        "    def edit(self, draft, move, rng): draft.set_weight(*move, random.random())\n"
    )
    result = cli("audit", "mine:Mine", "--json", "--examples", 5)
    failed = [entry for entry in json.loads(result.stdout) if not entry["passed"]]
    assert result.returncode == 1
    assert [entry["check"] for entry in failed] == [
        "repeatability",
        "no_global_random_state",
        "independence_from_batching",
        "uniform_draws",
    ]
    assert len(mt.from_payload(failed[0]["genome"])) == 1
