import json
import os
import pickle
import subprocess
import sys
from typing import get_origin

import attrs
import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import Candidates, Edits, Operator, discovery
from tests.samples import graph

NEGATE = '''
import attrs
from mutatis.extension import Candidates, Edits, Operator

@attrs.frozen
class Negate(Operator):
    """Flip the sign of one weight.

    factor: what to multiply it by.
    """

    factor: float = -1.0

    def candidates(self, batch):
        marks = batch.population.encoding.mutable(batch.population, "edges")
        return Candidates.of_rows(batch, "edges", marks)

    def apply(self, batch, moves):
        weights = batch.population.tables["edges"].read("weight", batch.genomes, moves[:, 0])
        return Edits().set("edges", batch.genomes, moves[:, 0], weight=self.factor * weights)
'''


def weight_after(step, rng):
    return mt.Mutator(step).mutate(graph((0, 1, 2.0)), rng).children[0].edges[0].weight


def test_importing_mutatis_loads_nothing_heavy():
    heavy = "numba", "structlog", "mutatis_plugins"
    script = f"import sys, mutatis; print([m for m in {heavy} if m in sys.modules])"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.strip() == b"[]"
    )


@pytest.mark.parametrize("package", [mt, mt.extension])
def test_the_public_names_are_exactly_those_listed(package):
    assert dir(package) == sorted(package.__all__)
    offered = [getattr(package, name) for name in package.__all__]
    assert all(each.__doc__ for each in offered if get_origin(each) is None)  # But type aliases.


def test_an_installed_operator_is_found_and_loads_only_when_named(install, rng):
    install("signs", {"operators": {"negate": "signs:Negate"}}, signs=NEGATE)
    mt.preset("basic").mutate(graph((0, 1)), rng)
    assert "signs" not in sys.modules
    assert weight_after("negate", rng) == -2
    assert weight_after(mt.operator("negate", factor=9), rng) == 5
    with pytest.raises(mt.MutatisError, match="negate: factor must be a finite number"):
        mt.operator("negate", factor="big")


def test_a_plugin_that_raises_on_import_spoils_nothing_else(install, cli, rng):
    install("bad", {"operators": {"broken": "bad:Broken"}}, bad="raise RuntimeError('no licence')")
    assert weight_after("gaussian", rng)
    listing = cli("plugins")
    assert listing.returncode == 0
    assert "RuntimeError: no licence" in listing.stdout
    with pytest.raises(mt.PluginError, match=r"'broken' from bad 1.2 failed to load.*no licence"):
        mt.operator("broken")


def test_a_built_in_keeps_its_name_in_a_clash(install, rng):
    install(
        "signs", {"operators": {"gaussian": "signs:Negate", "basic": "signs:Negate"}}, signs=NEGATE
    )
    assert type(mt.operator("gaussian")).__name__ == "Gaussian"
    assert mt.Mutator("basic") == mt.preset("basic")
    assert weight_after("signs:gaussian", rng) == -2


@pytest.mark.parametrize("order", [("one", "two"), ("two", "one")])
def test_a_clash_between_packages_names_both_in_any_order(order, install, rng):
    for name in order:
        install(name, {"operators": {"negate": f"{name}:Negate"}}, folder=name, **{name: NEGATE})
    with pytest.raises(mt.PluginError, match="Write 'one:negate' or 'two:negate'"):
        mt.operator("negate")
    assert (
        mt.Mutator("two:negate").mutate(graph((0, 1)), rng).records[0].steps[0].operator
        == "two:negate"
    )


def test_a_distribution_that_is_on_the_path_twice_loads_once(install, rng):
    for folder in ("first", "second"):
        install("signs", {"operators": {"negate": "signs:Negate"}}, folder=folder, signs=NEGATE)
    assert [plugin.name for plugin in discovery.installed()].count("negate") == 1
    assert weight_after("negate", rng) == -2


def test_every_built_in_setting_is_explained(cli):
    entries = json.loads(cli("plugins", "--json").stdout)
    assert len(entries) >= 18
    for entry in entries:
        assert entry["summary"], entry
        assert [setting["name"] for setting in entry["settings"] if not setting["help"]] == []


@attrs.frozen
class Scripted(Operator):
    edit: object

    def candidates(self, batch):
        return Candidates.one_where(batch.genomes == 1)

    def apply(self, batch, moves):
        return self.edit(Edits(), batch.genomes)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda e, g: e.add("edges", g, source=0, target=77),
            r"genome 1, edge 0→\(row 77\).*\[missing-node\]",
        ),
        (lambda e, g: e.add("edges", g, source=-3, target=1), "missing-node"),
        (lambda e, g: e.add("edges", g, source=0, target=2**32 + 1), "cannot hold"),
        (lambda e, g: e.drop("nodes", g, [2]), "missing-node"),
        (lambda e, g: e.drop("nodes", g, [0]), "its source is not a node of the genome"),
        (lambda e, g: e.drop("nodes", g, [0]).drop("edges", g, [1]), "node-id"),
        (lambda e, g: e.add("edges", g, source=1, target=2), "cycle 5→1→5"),
        (lambda e, g: e.add("edges", g, source=0, target=2), "duplicate-edge"),
        (lambda e, g: e.add("edges", g, source=0, target=1), "past max_edges = 2"),
        (lambda e, g: e.add("nodes", g, id=5), "duplicate-node"),
        (lambda e, g: e.set("edges", g, [1], weight=np.nan), "weight is nan"),
        (lambda e, g: e.set("edges", g, [0], weight=1), r"edge 5→1: a frozen gene must not change"),
        (lambda e, g: e.drop("edges", g, [2]), "no such row"),
        (lambda e, g: e.drop("edges", g - 1, [1]), "not in `batch.genomes`"),
        (lambda e, g: e.drop("edges", g + 9, [1]), "not in `batch.genomes`"),
        (lambda e, g: e.set("edges", g, [1], target=1), "Drop the row and add one"),
        (lambda e, g: e.set("edges", g, [1], wieght=1), "Did you mean 'weight'"),
        (lambda e, g: e.set("edges", g, [1], weight=np.ones(3)), "3 values"),
        (lambda e, g: e.add("edges", g, source=0), "with no target"),
        (
            lambda e, g: e.replace("edges", "weight", np.full(4, 9, np.float32)),
            "outside the bounds",
        ),
        (lambda e, g: e.replace("edges", "weight", np.zeros(4)), "but the column is float32"),
        (lambda e, g: "edits", "must return Edits"),
    ],
)
def test_a_faulty_operator_is_named_with_its_genome_and_rule(edit, message, rng):
    parents = graph((0, 5), (5, 1, {"frozen": True}), max_edges=2)[[0, 0]]
    with pytest.raises(mt.MutatisError, match=f"(?s)Scripted' from module .*{message}"):
        mt.Mutator(Scripted(edit), "remove_edge").mutate(parents, rng)


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("api_version = 2", "written for plugin API 2, not 1"),
        (
            "@hookimpl\n    def mutatis_apply(operator, batch, moves=None): ...",
            "gives moves a default",
        ),
        ("@hookimpl\n    def mutatis_aply(operator): ...", "Did you mean 'mutatis_apply'"),
        ("@hookimpl\n    def mutatis_apply(parents): ...", "unknown argument 'parents'"),
        ("def mutatis_check(population): ...", "never called without @hookimpl"),
    ],
)
def test_a_plugin_that_would_misbehave_is_refused_at_load(addition, message, install, cli):
    source = f"from mutatis.extension import hookimpl\n{NEGATE}\n    {addition}\n"
    install("signs", {"operators": {"negate": "signs:Negate"}}, signs=source)
    with pytest.raises(mt.PluginError, match=f"'negate' from signs 1.2.*{message}"):
        mt.operator("negate")
    assert message in cli("plugins").stdout


def test_the_listing_shows_clashes_and_damaged_packages(install, cli, rng):
    install(
        "signs",
        {
            "operators": {"gaussian": "signs:Negate", "odd": "os:sep"},
            "operator": {"typo": "signs:Negate"},
        },
        signs=NEGATE,
    )
    site = install("torn", {"operators": {}}, folder="torn")
    next(site.glob("*/entry_points.txt")).write_text("[mutatis.operators]\nno equals sign")
    listing = cli("plugins").stdout
    assert "mutatis offers this name too; write 'signs:gaussian'" in listing
    assert "Did you mean 'mutatis.operators'" in listing
    assert "os:sep is no operator" in listing
    assert "[torn] ERROR" in listing
    assert weight_after("gaussian", rng)


def test_installing_a_package_changes_no_result(install):
    before = mt.evolve("xor", seed=1, generations=3).digest
    groups = {
        kind: {"max_depth": "bad:It", "extra": "bad:It"}
        for kind in ("constraints", "formats", "operators")
    }
    install("bad", groups, bad="raise SystemExit")
    assert mt.evolve("xor", seed=1, generations=3).digest == before


def test_a_third_partys_operator_runs_in_a_spawned_process_or_names_what_is_missing(install, rng):
    site = install("signs", {"operators": {"negate": "signs:Negate"}}, signs=NEGATE)
    job = pickle.dumps(
        (
            mt.Mutator("negate", constraints=[mt.constraint("max_depth", limit=2)]),
            graph((0, 1, 2.0)),
            rng,
        )
    )
    script = (
        "import pickle, sys; mutator, *arguments = pickle.load(sys.stdin.buffer);"
        "print(mutator.mutate(*arguments).children.digest())"
    )

    def worker(path):
        environment = os.environ | {"PYTHONPATH": path}
        return subprocess.run(
            [sys.executable, "-c", script], input=job, env=environment, capture_output=True
        )

    assert (
        worker(str(site)).stdout.decode().strip()
        == mt.Mutator("negate").mutate(graph((0, 1, 2.0)), rng).children.digest()
    )
    assert b"No module named 'signs'" in worker("").stderr
