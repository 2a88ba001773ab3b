"""neat-python's genome settings as an encoding and as plans."""

import re
from typing import Any

import neat

import mutatis as mt
from mutatis import MutatisError, Mutator, Population
from mutatis.extension import Activation, Aggregation, unknown
from mutatis_contrib.adapters.neat_attributes import (
    EdgeAttributes,
    NodeAttributes,
    Number,
    Option,
)
from mutatis_contrib.adapters.neat_listing import Listing
from mutatis_contrib.adapters.neat_operators import CrossGenes, MutateGenes
from mutatis_contrib.adapters.neat_structure import (
    AddConnection,
    AddNode,
    DeleteConnection,
    DeleteNode,
)
from mutatis_contrib.adapters.neat_translation import NODE_NUMBERS, Translation
from mutatis_contrib.formats.neat_python import ACTIVATION_NAMES
from mutatis_plugins.activations.codes import ACTIVATIONS, AGGREGATIONS
from mutatis_plugins.encodings.graph import Graph

_BY_CHANCE = "random", "none"
_ANY = 1e30


def translation_for(config: Any) -> Translation:
    """The graphs that a genome config describes."""
    activations, own_activations = _functions(
        Activation, config.activation_defs, ACTIVATION_NAMES, ACTIVATIONS
    )
    aggregations, own_aggregations = _functions(
        Aggregation, config.aggregation_function_defs, {n: n for n in AGGREGATIONS}, AGGREGATIONS
    )
    first, pool = _choices(config, "activation", activations)
    aggregation, others = _choices(config, "aggregation", aggregations)
    weight, bias, response, time = (_number(config, name) for name in ("weight", *NODE_NUMBERS))
    genes: dict[str, mt.Real | mt.Choice] = {"time_constant": _domain(time)}
    if response.mutates:
        genes["gain"] = _domain(response)
    if config.activation_mutate_rate > 0:
        genes["activation"] = _choice(first, pool)
    if config.aggregation_mutate_rate > 0:
        genes["aggregation"] = _choice(aggregation, others)
    encoding = Graph(
        inputs=config.num_inputs,
        outputs=config.num_outputs,
        recurrent=not config.feed_forward,
        self_loops=not config.feed_forward,
        dtype="float64",
        bounds={
            "weights": (weight.min_value, weight.max_value),
            "biases": (bias.min_value, bias.max_value),
        },
        node_genes=genes,
        biases=config.bias_min_value < config.bias_max_value,
        activations=own_activations,
        aggregations=own_aggregations,
        hidden_activation=first[0],
        output_activation=first[0],
        activation_pool=tuple(dict.fromkeys(pool)),
        aggregation=aggregation[0],
    )
    codes = {
        "activation": {n: encoding.activation_names.index(ours) for n, ours in activations.items()},
        "aggregation": {n: encoding.aggregation_names.index(o) for n, o in aggregations.items()},
    }
    return Translation(encoding, codes, time.usual, time.mutates or time.init_stdev > 0)


def _domain(number: Number) -> mt.Real:
    """For plans of the user's own. neat-python never clips a value that it does not mutate."""
    if not number.mutates:
        return mt.Real(-_ANY, _ANY, default=number.usual, mutable=False)
    scale = number.init_stdev or number.mutate_power or None
    return mt.Real(number.min_value, number.max_value, scale=scale, default=number.usual)


def _choice(first: list[str], options: list[str]) -> mt.Choice:
    default = first[0] if len(first) == 1 else None
    return mt.Choice(list(dict.fromkeys(options + first)), default=default)


def _functions(
    kind: type[Activation | Aggregation],
    defined: Any,
    built_in: dict[str, str],
    taken: tuple[str, ...],
) -> tuple[dict[str, str], tuple[Any, ...]]:
    """Our name for each function of the config, and those that the user added or redefined."""
    names: dict[str, str] = {}
    own, stock = [], getattr(neat, f"{kind.kind}s")
    for name, function in defined.functions.items():
        if name in built_in and function is getattr(stock, f"{name}_{kind.kind}"):
            names[name] = built_in[name]
            continue
        ours = re.sub("[^a-z0-9_]", "_", name.lower())[:40]
        while ours in (*taken, *names.values()) or not ours.isidentifier():
            ours = f"custom_{ours}"
        names[name] = ours
        own.append(kind.define(function, ours))
    return names, tuple(own)


def _choices(config: Any, kind: str, known: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """What new nodes draw among, and what mutation does. An unknown option must never be drawn."""
    default, options = getattr(config, f"{kind}_default"), getattr(config, f"{kind}_options")
    first = options if default.lower() in _BY_CHANCE else [default]
    for name in first + (options if getattr(config, f"{kind}_mutate_rate") > 0 else []):
        if name not in known:
            raise MutatisError(
                f"{kind}_options: {unknown(kind, name, known)} To use a function of your own, call "
                f"config.genome_config.add_{kind} before the population is made."
            )
    return [known[name] for name in first], [known[n] for n in options if n in known] or [
        known[default]
    ]


def mutator_for(config: Any, translation: Translation) -> Mutator:
    """The mutation that a genome config describes."""
    nodes, edges = _node_attributes(config, translation), _edge_attributes(config)
    surer, prune = bool(config.check_structural_mutation_surer()), _from_2_1(config)
    chances = {
        AddNode(nodes=nodes, edges=edges, surer=surer): config.node_add_prob,
        DeleteNode(prune=prune): config.node_delete_prob,
        AddConnection(edges=edges, surer=surer): config.conn_add_prob,
        DeleteConnection(prune=prune): config.conn_delete_prob,
    }
    chances = {operator: chance for operator, chance in chances.items() if chance > 0}
    # If the file leaves this key out, neat-python holds the text "false", and takes that as true.
    if config.single_structural_mutation and chances:
        steps = [mt.one_of(chances, min(sum(chances.values()), 1))]
    else:
        steps = [mt.one_of([operator], min(chance, 1)) for operator, chance in chances.items()]
    return Mutator(*steps, MutateGenes(nodes=nodes, edges=edges))


def crossover_for(config: Any) -> Mutator:
    """neat-python's crossover."""
    # Version 2.0 takes a parent's flag, and then disables three in four. Version 2.1 draws afresh.
    revival = (1 / 4, 1 / 4) if _from_2_1(config) else (0.0, 1 / 8)
    return Mutator(CrossGenes(revival=revival))


def _from_2_1(config: Any) -> bool:
    return hasattr(config, "compatibility_enable_penalty")


def _node_attributes(config: Any, translation: Translation) -> NodeAttributes:
    own: dict[str, Any] = {column: _number(config, name) for name, column in NODE_NUMBERS.items()}
    for kind, codes in translation.codes.items():
        first, pool = map(tuple, _choices(config, kind, dict(codes)))
        rate = float(getattr(config, f"{kind}_mutate_rate"))
        own[kind] = Option(first, pool, (rate, rate))
    return NodeAttributes(**own)


def _edge_attributes(config: Any) -> EdgeAttributes:
    default, rate = str(config.enabled_default).lower(), float(config.enabled_mutate_rate)
    enabled = Option(
        first=(0, 1) if default in _BY_CHANCE else (int(default in ("1", "on", "yes", "true")),),
        options=(0, 1),
        rates=(rate + config.enabled_rate_to_true_add, rate + config.enabled_rate_to_false_add),
    )
    return EdgeAttributes(_number(config, "weight"), enabled)


def _number(config: Any, name: str) -> Number:
    shape = getattr(config, f"{name}_init_type").lower()
    normal = "gauss" in shape or "normal" in shape
    if not normal and "uniform" not in shape:
        raise MutatisError(f"{name}_init_type must be gaussian or uniform, got {shape!r}.")
    values = (float(getattr(config, f"{name}_{key}")) for key in Number._fields[1:])
    return Number(not normal, *values)


# Mutatis 0.1 pickled graphs in its genomes, and operators of these two names in its checkpoints.


def released_listing(graph: Population, time_constant: float) -> Listing:
    """The graph of such a genome, whose encoding lacks the settings that came later."""
    kept = ["inputs", "outputs", "recurrent", "self_loops", "dtype", "bounds", "biases"]
    kept += ["hidden_activation", "output_activation", "activation_pool"]
    encoding = Graph(**{name: getattr(graph.encoding, name) for name in kept})
    codes = {
        "activation": {name: ACTIVATIONS.index(ours) for name, ours in ACTIVATION_NAMES.items()},
        "aggregation": {name: code for code, name in enumerate(AGGREGATIONS)},
    }
    return Listing(graph, Translation(encoding, codes, time_constant, False))


class _Law:
    def __setstate__(self, state: object) -> None:
        """The settings give the plan again."""


MutateNodes = _Law
