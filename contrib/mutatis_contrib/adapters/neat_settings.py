"""neat-python's genome settings as an encoding and a plan."""

import math
from typing import Any

import attrs
import numpy as np

import mutatis as mt
from mutatis import MutatisError, Mutator
from mutatis.extension import Batch, Candidates, Edits, Operator
from mutatis.kernels import Array, derive
from mutatis_contrib.formats.neat_python import ACTIVATION_NAMES
from mutatis_plugins.encodings.graph import Graph
from mutatis_plugins.functions import ACTIVATIONS, AGGREGATIONS

_STRUCTURE = {
    "node_add_prob": "split_edge",
    "node_delete_prob": "remove_node",
    "conn_add_prob": "add_edge",
    "conn_delete_prob": "remove_edge",
}


def encoding_for(config: Any) -> Graph:
    """The graphs that a genome config describes. Refuses what they cannot hold."""
    for kind, known in (("activation", ACTIVATION_NAMES), ("aggregation", AGGREGATIONS)):
        for name in getattr(config, f"{kind}_options"):
            if name not in known:
                raise MutatisError(
                    f"{kind}_options has {name!r}, but a graph holds only neat-python's built-in "
                    f"functions: {', '.join(known)}."
                )
    for name in ("init_stdev", "mutate_rate", "replace_rate"):
        if getattr(config, f"time_constant_{name}"):
            raise MutatisError(f"a graph has no time constants, so time_constant_{name} must be 0.")
    low = max(config.weight_min_value, config.bias_min_value)
    high = min(config.weight_max_value, config.bias_max_value)
    if config.bias_min_value == config.bias_max_value == 0:  # The usual way to have no biases.
        low, high = config.weight_min_value, config.weight_max_value
    if low >= high:
        raise MutatisError(
            "a graph has one pair of bounds, but those of weights and biases share no range. "
            "Make them overlap."
        )
    pool = [ACTIVATION_NAMES[name] for name in config.activation_options]
    usual = ACTIVATION_NAMES.get(config.activation_default, pool[0])
    return Graph(
        inputs=config.num_inputs,
        outputs=config.num_outputs,
        recurrent=not config.feed_forward,
        self_loops=not config.feed_forward,
        dtype="float64",
        bounds=(low, high),
        biases=config.bias_min_value < config.bias_max_value,
        hidden_activation=usual,
        output_activation=usual,
        activation_pool=tuple(pool),
    )


def mutator_for(config: Any) -> Mutator:
    """The plan that a genome config describes."""
    steps: list[Any] = []
    for gene, values in (("weight", "weights"), ("bias", "biases")):
        distribution = _Law.of(config, gene)
        if distribution.rate and distribution.low < distribution.high:
            steps.append(
                mt.operator(
                    "gaussian",
                    on=values,
                    rate=distribution.rate,
                    reset_share=1 - distribution.moved / distribution.rate,
                    reset_range=distribution.fresh,
                    sigma_base=distribution.power,
                    sigma_rel=0,
                    newborn_sigma=1,
                )
            )
    chances = {}
    for setting, name in _STRUCTURE.items():
        if chance := getattr(config, setting):
            own = {"distribution": "uniform", "weight_range": _Law.of(config, "weight").fresh}
            chances[mt.operator(name, **(own if name == "add_edge" else {}))] = chance
    # Without that line, the setting is the text "false".
    if config.single_structural_mutation is True and chances:
        steps.append(mt.one_of(chances, min(sum(chances.values()), 1)))
    else:
        steps += [mt.one_of([operator], min(chance, 1)) for operator, chance in chances.items()]
    nodes = MutateNodes.configured(config)
    return Mutator(*steps, *([nodes] if nodes.acts or not steps else []))


@attrs.frozen
class _Law:
    """A value is chosen with `rate`. With `moved` of that it gains noise, or else it is fresh."""

    rate: float
    moved: float
    power: float
    fresh: tuple[float, float]
    low: float
    high: float

    @classmethod
    def of(cls, config: Any, gene: str) -> "_Law":
        def value(name: str) -> Any:
            return getattr(config, f"{gene}_{name}")

        # Fresh values are uniform here: in place of normal ones, with the same variance.
        reach = value("init_stdev") * (2 if "uniform" in value("init_type").lower() else 3**0.5)
        return cls(
            min(value("mutate_rate") + value("replace_rate"), 1),
            min(value("mutate_rate"), 1),
            value("mutate_power"),
            (value("init_mean") - reach, value("init_mean") + reach),
            value("min_value"),
            value("max_value"),
        )


@attrs.frozen(kw_only=True)
class MutateNodes(Operator):
    """Change each node's response, activation and aggregation by chance, as neat-python does.

    response: the distribution of its gain.
    choices: for each column of names, the rate and the codes of the options.
    """

    response: _Law
    choices: tuple[tuple[str, float, tuple[int, ...]], ...]

    @classmethod
    def configured(cls, config: Any) -> "MutateNodes":
        """The operator for a genome config."""
        activations = (ACTIVATIONS.index(ACTIVATION_NAMES[n]) for n in config.activation_options)
        aggregations = map(AGGREGATIONS.index, config.aggregation_options)
        choices = (
            ("activation", config.activation_mutate_rate, tuple(activations)),
            ("aggregation", config.aggregation_mutate_rate, tuple(aggregations)),
        )
        return cls(response=_Law.of(config, "response"), choices=choices)

    @property
    def acts(self) -> bool:
        """Whether any of its rates is above 0."""
        return bool(self.response.rate or any(rate for _, rate, _ in self.choices))

    def candidates(self, batch: Batch) -> Candidates:
        return Candidates.one_where(np.ones(len(batch.genomes), bool))

    def apply(self, batch: Batch, moves: Array) -> Edits:
        encoding: Any = batch.population.encoding
        nodes, distribution = batch.population.tables["nodes"], self.response
        owners = nodes.owners()
        open_rows = (nodes["id"] >= encoding.inputs) & ~nodes["frozen"]
        rows = np.flatnonzero(open_rows & np.isin(owners, batch.genomes))
        keys = derive(batch.keys, 0)[batch.genomes.searchsorted(owners[rows])]
        keys = derive(keys ^ nodes["id"][rows].astype(np.uint64), 0)
        draws = ((derive(keys, branch) >> np.uint64(11)) / 2**53 for branch in range(7))

        chance, first, second = next(draws), next(draws), next(draws)
        noise = np.sqrt(-2 * np.log1p(-first)) * np.cos(2 * math.pi * second)
        fresh = distribution.fresh[0] + (distribution.fresh[1] - distribution.fresh[0]) * first
        gains = np.where(
            chance < distribution.moved, nodes["gain"][rows] + distribution.power * noise, fresh
        )
        changes = [
            ("gain", chance < distribution.rate, gains.clip(distribution.low, distribution.high))
        ]
        for column, rate, codes in self.choices:
            picks = (next(draws) * len(codes)).astype(int)
            changes.append((column, next(draws) < rate, np.array(codes, np.uint8)[picks]))
        edits = Edits()
        for column, chosen, values in changes:
            changed = chosen & (values != nodes[column][rows])
            edits.set("nodes", *nodes.locate(rows[changed]), **{column: values[changed]})
        return edits
