"""Domains: how they are written, what they refuse, and what follows from them."""

import json
import pickle
import tomllib

import numpy as np
import pytest

import mutatis as mt

GENES = {
    "depth": mt.Integer(1, 8),
    "rate": mt.Real(1e-5, 1, log=True),
    "width": mt.Choice([64, 1, 0, True, "Wide"]),
}
NAMED = mt.encoding("flat", genes=GENES)
ONE = {"depth": 3, "rate": 0.01, "width": 64}


def test_tables_in_toml_stand_for_the_same_domains_in_any_order():
    text = """
    width = {choice = [64, 1, 0, true, "Wide"]}
    rate = {real = [1e-5, 1], log = true}
    depth = {integer = [1, 8]}
    """
    assert mt.encoding("flat", genes=tomllib.loads(text)) == NAMED
    assert hash(pickle.loads(pickle.dumps(NAMED))) == hash(NAMED)


def test_named_genes_decode_to_the_dictionaries_that_were_encoded():
    given = [ONE | {"width": option} for option in GENES["width"].options]
    assert repr(mt.decode(NAMED.encode(given))) == repr(given)


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_files_and_payloads_keep_every_domain(suffix, tmp_path, rng):
    extras = {"node_genes": GENES, "edge_genes": {"on": mt.Choice([True, False], mutable=False)}}
    for encoding in (NAMED, mt.encoding("graph", inputs=2, outputs=1, **extras)):
        population = encoding.create(20, rng)
        mt.save(population, tmp_path / f"genomes.{suffix}")
        assert mt.load(tmp_path / f"genomes.{suffix}") == population
        assert mt.from_payload(json.loads(json.dumps(mt.to_payload(population)))) == population


def test_options_stay_text_in_a_file_and_are_read_however_they_are_typed(tmp_path, rng):
    options = ["[{", "}, {", '}, {"source": 1', "Höhe", "a", "A"]
    encoding = mt.encoding("graph", inputs=9, outputs=9, edge_genes={"g": mt.Choice(options)})
    population, path = encoding.create(1, rng), tmp_path / "genome.json"
    mt.save(population, path)
    assert {edge.g for edge in mt.load(path)[0].edges} == {*options}
    typed = path.read_text().replace(r'"g": "H\u00f6he"', r'"g": " ho\u0308he"')
    path.write_text(typed.replace('"generation": 0', '"generation": 0.0'))
    assert mt.load(path) == population


def test_a_file_without_further_genes_does_not_mention_them():
    assert not {"node_genes", "edge_genes"} & {*mt.encoding("masked", layers=[1, 1]).describe()}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mt.Real(5, 1), "range from 5.0 to 1.0 is empty"),
        (lambda: mt.Integer(3, 2), "range from 3 to 2 is empty"),
        (lambda: mt.Choice([]), "at least 1"),
        (lambda: mt.Choice("ab"), "must be a list"),
        (lambda: mt.Choice(["a", "a"]), "without repeats"),
        (lambda: mt.Choice([np.tanh]), "give each object a name"),
        (lambda: mt.Choice(["a"], default="b"), "default 'b' is not an option"),
        (lambda: mt.Real(0, 1, log=True), "above 0"),
        (lambda: mt.Real(0, np.inf), "high must be a finite number"),
        (lambda: mt.Real(0, 1, default=2), "default 2.0 is outside"),
        (lambda: mt.Integer(0, 1.5), "high must be a whole number"),
    ],
)
def test_a_bad_domain_is_refused_with_its_cause(make, message):
    with pytest.raises(mt.MutatisError, match=message):
        make()


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        ({"tau": (0, 1)}, r"'tau'.*is not a domain. Write mt.Real"),
        ({"tau": {"real": [2, 1]}}, "'tau'.*is empty"),
        ({"tau": {"real": [1]}}, "'tau'.*must be a pair"),
        ({"tau": {"real": [1, 2], "lg": True}}, "Did you mean 'log'"),
        ({"tau": mt.Real(1e-50, 2e-50)}, "no float32 lies within"),
        ({f"g{n}": mt.Real(0, 1) for n in range(257)}, "at most 256 genes"),
        ({"time constant": mt.Real(0, 1)}, "no spaces"),
        ({"lambda": mt.Real(0, 1)}, "call it 'lambda_'"),
        ({"born": mt.Integer(0, 1)}, "has a meaning already"),
        ({"bias": mt.Real(0, 1)}, "Give its range in `bounds`"),
        ({"gain": mt.Integer(0, 1)}, "gain takes a Real"),
        ({"activation": mt.Choice(["tahn"])}, "Did you mean 'tanh'"),
    ],
)
def test_a_bad_gene_is_refused_by_name_when_the_encoding_is_made(genes, message):
    with pytest.raises(mt.MutatisError, match=message):
        mt.encoding("graph", inputs=1, outputs=1, node_genes=genes)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"depth": 9}, r"depth 9 is outside its domain, Integer\(1, 8\)"),
        ({"depth": 2.5}, "depth must be a whole number"),
        ({"rate": 0}, r"rate 0.0 is outside its domain, Real\(1e-05, 1.0, log=True\)"),
        ({"rate": np.nan}, "rate is nan"),
        ({"width": 2}, "unknown width 2. .*64"),
        ({"dept": 2}, "Did you mean 'depth'"),
    ],
)
def test_a_value_outside_its_domain_is_refused_by_name(cells, message):
    with pytest.raises(mt.MutatisError, match=message):
        NAMED.encode(ONE | cells)


def test_numbers_are_clipped_on_request_and_a_code_of_no_option_is_illegal():
    clipped = NAMED.encode(ONE | {"depth": 99, "rate": -1}, clip=True)
    assert mt.decode(clipped) == [ONE | {"depth": 8, "rate": 1e-5}]
    table = clipped.tables["genes"].replace({"width": np.array([5], np.uint8)})
    assert [each.rule for each in mt.check(clipped.replace({"genes": table}))] == ["domain"]


def test_what_belongs_to_vectors_is_refused_with_named_genes():
    with pytest.raises(mt.MutatisError, match="given as dictionaries"):
        NAMED.encode(np.zeros((2, 3)))
    with pytest.raises(mt.MutatisError, match="a number, or names with domains"):
        mt.encoding("flat", genes=[mt.Integer(0, 1)])
    with pytest.raises(mt.MutatisError, match="bounds has no effect"):
        mt.encoding("flat", genes=GENES, bounds=(0, 1))


def test_distance_takes_each_gene_in_the_units_of_its_domain():
    others = [ONE | {"depth": 7}, ONE | {"rate": 1e-2 * 10**-2.5}, ONE | {"width": "Wide"}, ONE]
    apart = mt.distance(NAMED.encode(others), NAMED.encode(ONE), weight=3)
    assert apart == pytest.approx([1, 1, 1, 0])


def test_diversity_takes_each_gene_in_the_units_of_its_domain(rng):
    population = NAMED.create(200, rng)
    genes = {name: population.tables["genes"][name] for name in GENES}
    shares = np.bincount(genes["width"]) / 200
    variances = [
        np.var(genes["depth"] / 4),
        np.var(np.log10(genes["rate"]) / 2.5),
        1 - shares @ shares,
    ]
    found = mt.Statistics.of(population, np.zeros(200)).diversity
    assert found == pytest.approx(np.sqrt(np.mean(variances)))


@pytest.mark.parametrize(
    ("name", "settings", "parts"),
    [
        ("flat", {"shapes": {"biases": [2], "weights": [3]}}, lambda v: (v[:, 2:], v[:, :2])),
        ("flat", {"layers": [3, 1]}, lambda v: (v[:, :3], v[:, 3:])),
        ("graph", {"inputs": 3, "outputs": 1}, None),
        ("masked", {"layers": [3, 2, 1]}, None),
    ],
)
def test_each_name_keeps_to_its_own_bounds(name, settings, parts, rng, tmp_path):
    encoding = mt.encoding(name, bounds={"biases": (-0.25, 0.5)}, **settings)
    wild = mt.Mutator(mt.operator("gaussian", rate=1, sigma_base=50))
    children = wild.mutate(encoding.create(50, rng), rng).children
    if parts:
        weights, biases = parts(children.tables["genes"]["value"].reshape(50, -1))
    else:
        weights, biases = children.tables["edges"]["weight"], children.tables["nodes"]["bias"]
    assert (weights.min(), weights.max(), biases.min(), biases.max()) == (-5, 5, -0.25, 0.5)
    mt.save(children, tmp_path / "children.json")
    assert mt.load(tmp_path / "children.json") == children
    with pytest.raises(mt.MutatisError, match="Did you mean 'biases'"):
        mt.encoding(name, bounds={"bias": (0, 1)}, **settings)


def test_a_tensor_that_is_frozen_by_name_need_not_lie_within_the_bounds(rng):
    encoding = mt.encoding("flat", shapes={"w": [2], "steps": [1]}, frozen=["steps"])
    parent = encoding.encode({"w": [0.0, 1.0], "steps": [5e5]})
    assert mt.decode(mt.preset("basic").mutate(parent, rng).children)[0]["steps"] == 5e5
    with pytest.raises(mt.IllegalGenomeError):
        encoding.encode({"w": [0.0, 6.0], "steps": [0.0]})


def test_redrawing_keeps_the_structure_and_the_frozen_genes(rng):
    named = mt.encoding("flat", genes=GENES, frozen=["depth"])
    redrawn = mt.decode(named.redraw(named.encode([ONE] * 50), rng))
    assert [len({repr(genes[name]) for genes in redrawn}) for name in GENES] == [1, 50, 5]
    masked = mt.encoding("masked", layers=[2, 2, 1], edge_genes=GENES)
    before = masked.freeze(masked.create(9, rng), edges=[(0, 2)])
    after = masked.redraw(before, rng)
    edges = before.tables["edges"]
    moved = edges["rate"] != after.tables["edges"]["rate"]
    assert (moved == edges["enabled"] & ~edges["frozen"]).all()
    assert masked.has_frozen(before)
    assert mt.check(after) == []
