"""The controller that learns how genes should vary together, and when a network should grow."""

import math
from typing import NamedTuple, Self

import attrs
import numpy as np

from mutatis import Population
from mutatis.extension import Controller, Encoding, Outcome, Pool, Proposal, state
from mutatis.extension.settings import flag, number, setting, whole
from mutatis.kernels import Array
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.correlated import Correlated, Normal
from mutatis_plugins.strategies.cma import Cma, Pace
from mutatis_plugins.strategies.progress import Progress
from mutatis_plugins.strategies.search_space import (
    HIDDEN,
    OTHER,
    SearchSpace,
    coordinates,
    signatures,
)


class _Regime(NamedTuple):
    """Constants for one kind of problem. They were chosen on tests/benchmarks/search/tuning.py."""

    children: float  # A factor on CMA-ES's usual 4 + 3 ln(genes).
    pace: Pace
    steps: tuple[float, float, float, float]  # The first step size of each role, in its units.


_VECTOR = _Regime(1.3, Pace(1.25, 2.0, 2.0), (0.5, 0.5, 0.5, 0.5))
# Outputs that start near 0 and move slowly do not saturate before the hidden nodes find a use.
_NETWORK = _Regime(0.9, Pace(1.5, 2.0, 2.0), (0.08, 0.15, 0.5, 0.5))
_NOISY = _Regime(1.2, Pace(1.2, 2.0, 0.5), (0.3, 0.4, 0.5, 0.5))
_FOUNDERS_STEP, _GIVEN_STEP = 0.55, 0.2

_GENERATIONS_PER_CENTRE = 4  # With an exact fitness, the centre is scored this seldom.
_SWITCHING = 0.25  # The share of children whose categorical genes may change.
_FIRST_NODES, _MOST_FIRST_NODES = 3, 16
_FIRST_GENES_UNDER_NOISE, _MOST_NODES_UNDER_NOISE = 30, 6
_MOST_IN_A_ROW = 3  # Starts of one kind: with new nodes, or without.
_CHEAP_TO_RELEARN = 32  # Genes.
_LEAST_GAIN, _LEAST_GAIN_OF_GROWTH = 0.06, 0.18  # Shares of `Progress.stake`.
_WINDOW_UNDER_NOISE, _STALLS_UNDER_NOISE = 25, 4
_MOST_BOOST = 64.0
_MOST_HALVINGS = 16


class _Start(NamedTuple):
    """Whether a start began with new hidden nodes, and its best score."""

    had_nodes: bool
    top: float


class _Notes(NamedTuple):
    """What `learn` needs to know of a proposal."""

    controller: Covariance
    normals: Array  # Of the last children. Any child before them is the centre.
    parent: int  # Its signature.


@attrs.frozen(kw_only=True)
class Covariance(Controller):
    """CMA-ES for the operator `correlated`, with its covariance keyed by gene.

    Children are drawn around one centre, which is itself a child of strength 0 now and then. When
    progress slows, a network gains silent nodes, and the covariance gains their rows. When that no
    longer helps, or a vector has converged, the search starts again with more nodes or children.
    It sets the number of children itself, but never fewer than there were founders.

    step_size: a factor on the first steps.
    full_up_to: the most genes whose correlations are learnt. With more, each gene learns only its
        own scale, so that time and memory are linear.
    mirror: whether children come in opposite pairs, at right angles to the other pairs.
    grow: whether it asks for silent nodes.
    restart: whether it starts again after a stall.
    """

    step_size: float = setting(number(1e-30, 1e30), 1.0)
    full_up_to: int = setting(whole(0, 2000), 200)
    mirror: bool = setting(flag, True)
    grow: bool = setting(flag, True)
    restart: bool = setting(flag, True)

    starts: tuple[_Start, ...] = state(())  # The earlier ones.
    record: float = state(-math.inf)  # The best score of any start.
    boost: float = state(1.0)  # A factor on the number of children.
    # Of this start.
    space: SearchSpace | None = state(None)
    cma: Cma | None = state(None)
    progress: Progress = state(Progress())
    had_nodes: bool = state(False)
    founders: int = state(0)
    children: int = state(0)  # Of the last generation. They stand first in the pool.
    anchor: float | None = state(None)  # The score of a given start that no child has yet reached.
    owed: int = state(0)  # The nodes that the next generation adds.
    mark: float = state(-math.inf)  # The level at the last stall.
    stalls: int = state(0)  # Those in a row that found no gain.
    was_noisy: bool = state(False)
    stalled: bool = state(False)

    def misfit(self, encoding: Encoding) -> str | None:
        return Correlated().misfit(encoding)

    @property
    def has_stalled(self) -> bool:
        return self.stalled

    def restarted(self, initial: Self) -> Self:
        starts = self.starts + (_Start(self.had_nodes, self.progress.top),) * (self.cma is not None)
        return attrs.evolve(initial, starts=starts, record=self.record, boost=self.boost)

    def propose(self, pool: Pool, parents: Array, rng: np.random.Generator) -> Proposal:
        parent = self._next_parent(pool)
        ready = self._prepared(pool, parent, genome := pool.population[[parent]])
        assert ready.space is not None
        assert ready.cma is not None
        genes = len(ready.cma.centre)
        drawn, centres, survivors = 0, 1, pool.ranking[:0]
        if ready.owed or not genes:  # The others stay, unless they would have to be scored again.
            survivors = survivors if pool.noisy else pool.ranking[:-1]
        else:
            centres = int(pool.noisy or ready.cma.age % _GENERATIONS_PER_CENTRE == 0)
            usual = int((4 + 3 * math.log(genes)) * _regime(pool).children * ready.boost)
            drawn = max(usual + usual % 2, 4, ready.founders - centres)
        normals = np.concatenate(
            [np.zeros((centres, genes), np.float32), ready.cma.draw(drawn, rng, mirror=self.mirror)]
        )
        is_drawn = np.arange(centres + drawn) >= centres
        context = {
            "distribution": Normal(ready.space.blocks, *ready.cma[:2], ready.cma.factor),
            "normals": normals,
            "correlate": 1.0,
            "explore": 0.0,
            "switch": _SWITCHING * is_drawn,
            "grow": float(ready.owed > 0),
            "nodes": max(ready.owed, 1),
        }
        return Proposal(
            is_drawn.astype(float),
            context,
            parents=np.full(len(is_drawn), parent),
            survivors=survivors,
            nominee=0 if centres else None,
            repeats=1,  # More children average the noise away, and explore as they do so.
            notes=_Notes(ready, normals[centres:], signatures(genome).item()),
        )

    def learn(self, outcome: Outcome) -> Self:
        notes, scores = outcome.proposal.notes, outcome.scores
        own: Self = notes.controller if isinstance(notes, _Notes) else self  # type: ignore[assignment]
        if outcome.changed:
            own = attrs.evolve(own, progress=Progress(), record=-math.inf, mark=-math.inf)
        if not isinstance(notes, _Notes) or len(scores) < np.size(outcome.proposal.strengths):
            return own
        assert own.space is not None
        assert own.cma is not None
        record = max(own.record, scores.max().item())
        if not len(notes.normals):
            is_empty = not (own.owed or len(own.cma.centre))
            return attrs.evolve(own, children=1, owed=0, record=record, stalled=is_empty)
        # A child whose step a constraint refused has its parent's score, which it did not earn.
        refused = signatures(outcome.children) == notes.parent
        ranked = np.where(refused & (not refused.all()), -np.inf, scores)[-len(notes.normals) :]
        cma = own.cma.updated(notes.normals, ranked, _regime(outcome.pool).pace, mirror=own.mirror)
        anchor = scores.item(0) if outcome.pool.noisy and own.anchor is not None else own.anchor
        # A given start may need far smaller steps, and the centre must not drift from it meanwhile.
        if anchor is not None and ranked.max() < anchor and own.cma.age < _MOST_HALVINGS:
            cma = own.cma._replace(scales=own.cma.scales / 2, age=cma.age)
            return attrs.evolve(own, cma=cma, children=len(scores))
        if not np.isfinite(ranked).any() or refused.all():  # Wider steps would only fail again.
            cma = cma._replace(scales=own.cma.scales * _retreat(scores, own.record))
        own = attrs.evolve(
            own,
            cma=cma._replace(scales=_within(cma.scales, own.space)),
            progress=own.progress.after(scores),
            children=len(scores),
            anchor=None,
            record=record,
        )
        return own._judged(outcome.pool)

    # Before a generation.

    def _next_parent(self, pool: Pool) -> int:
        """The best of the last children, unless a better genome has come from outside."""
        ours = pool.ranking[pool.ranking < self.children]
        is_ours = self.cma is not None and len(ours) and not self._has_migrant(pool)
        return int(ours[0] if is_ours else pool.ranking[0])

    def _has_migrant(self, pool: Pool) -> bool:
        return not pool.noisy and pool.scores.item(pool.ranking[0]) > self.record

    def _prepared(self, pool: Pool, parent: int, genome: Population) -> Self:
        """The controller with a distribution over the next parent's genes."""
        if self.cma is None or self.space is None:
            return self._begun(pool, genome)
        ready = self
        if not self.space.fits(genome):
            space = SearchSpace.of(genome)
            steps = np.take(_regime(pool).steps, space.roles)
            cma = self._around(space, coordinates(genome), steps)
            cma = cma.inherit(self.cma, space.places_in(self.space))
            ready = attrs.evolve(ready, space=space, cma=cma)
        if self._has_migrant(pool) and ready.cma:
            cma = ready.cma._replace(centre=coordinates(genome))
            ready = attrs.evolve(ready, cma=cma, record=pool.scores.item(parent))
        if pool.noisy and not self.was_noisy:
            owed = 0 if ready._has_hidden else self._first_nodes(pool)
            ready = attrs.evolve(ready, was_noisy=True, progress=Progress(), owed=owed)
        return ready

    def _begun(self, pool: Pool, best: Population) -> Self:
        """The controller at the start of a search from these founders."""
        space, centre = SearchSpace.of(best), coordinates(best)
        has_hidden = bool((space.roles == HIDDEN).any())
        wants_nodes = not has_hidden or bool(self.starts) if pool.noisy else self._wants_nodes(pool)
        owed, is_wide = self._first_nodes(pool) * wants_nodes, len(self.starts) % 2
        if pool.has_start:
            steps = np.full(len(centre), _FOUNDERS_STEP if is_wide else _GIVEN_STEP)
        elif owed or has_hidden:
            centre[space.roles < HIDDEN] = 0
            steps = np.take(_regime(pool).steps, space.roles)
        else:
            centre = _recombined(pool, space)
            steps = np.where(space.roles == OTHER, _VECTOR.steps[OTHER], _FOUNDERS_STEP)
        founded = Progress().after(pool.scores)
        return attrs.evolve(
            self,
            space=space,
            cma=self._around(space, centre, steps),
            progress=Progress(founded.first),
            record=max(self.record, founded.top),
            founders=len(pool.scores),
            anchor=founded.top if pool.has_start and not is_wide else None,
            owed=owed,
            had_nodes=owed > 0,
            was_noisy=pool.noisy,
        )

    def _around(self, space: SearchSpace, centre: Array, steps: Array) -> Cma:
        scales = _within(self.step_size * steps * space.units, space)
        return Cma.around(centre, scales, full=len(centre) <= self.full_up_to)

    def _wants_nodes(self, pool: Pool) -> bool:
        """Whether this start should add hidden nodes. It follows the kind that has done better."""
        # A recurrent network can do much with none, and new ones slow its search down.
        is_recurrent = getattr(pool.population.encoding, "recurrent", False)
        if len(self.starts) < (_MOST_IN_A_ROW if is_recurrent else 1):
            return False
        lately = {start.had_nodes for start in self.starts[-_MOST_IN_A_ROW:]}
        if not self._starts_with_nodes or (len(self.starts) >= _MOST_IN_A_ROW and len(lately) == 1):
            return not lately.pop()
        return max(self.starts, key=lambda start: start.top).had_nodes

    @property
    def _starts_with_nodes(self) -> int:
        return sum(start.had_nodes for start in self.starts)

    def _first_nodes(self, pool: Pool) -> int:
        encoding = Encoding.of(pool.population.encoding)
        if not (self.grow and isinstance(encoding, Wired)):
            return 0
        if pool.noisy:  # A stall takes long to show under noise, so the nodes come at once.
            nodes = math.ceil(_FIRST_GENES_UNDER_NOISE / (encoding.inputs + encoding.outputs + 1))
            return min(nodes, _MOST_NODES_UNDER_NOISE)
        return min(_FIRST_NODES + self._starts_with_nodes, _MOST_FIRST_NODES)

    @property
    def _has_hidden(self) -> bool:
        return self.space is not None and bool((self.space.roles == HIDDEN).any())

    # After a generation.

    def _judged(self, pool: Pool) -> Self:
        """The controller, with a request for growth or a restart if its progress calls for one."""
        assert self.cma is not None
        genes, progress = len(self.cma.centre), self.progress
        if self.cma.is_singular and self.restart:
            return attrs.evolve(self, stalled=True)
        if pool.noisy:
            return (
                self._after_noise(pool) if progress.is_lost_in_noise(_WINDOW_UNDER_NOISE) else self
            )
        if not (self.grow and _is_network(pool.population)):
            goal = max(self.record, -math.inf if pool.target is None else pool.target)
            if self.restart and progress.has_converged(20 + genes // 4, goal):
                return attrs.evolve(self, stalled=True, boost=min(2 * self.boost, _MOST_BOOST))
            return self

        # Each start with nodes is twice as exacting as the last, to polish the fit.
        stake = progress.stake(pool.target) * 0.5 ** min(self._starts_with_nodes, 30)
        window = (9 + genes / 4) * (1 if self._has_hidden else 2)
        if not progress.has_slowed(int(window), _LEAST_GAIN * stake):
            return self
        # Outputs that have settled without hidden nodes are often saturated, and deaf to new ones.
        is_bare = not (self._has_hidden or pool.has_start) and genes <= _CHEAP_TO_RELEARN
        has_gained = progress.top - self.mark > _LEAST_GAIN_OF_GROWTH * stake
        if self.restart and (is_bare or not has_gained):
            return attrs.evolve(self, stalled=True)
        owed = 1 if self._has_hidden else _FIRST_NODES
        return attrs.evolve(self, owed=owed, mark=progress.top, progress=progress.afresh())

    def _after_noise(self, pool: Pool) -> Self:
        """More children, and a node if the last one helped. In the end, a restart."""
        level = self.progress.history[2, -_WINDOW_UNDER_NOISE:].mean().item()
        stalls = 0 if level > self.mark else self.stalls + 1
        is_network = _is_network(pool.population)
        return attrs.evolve(
            self,
            boost=min(self.boost * (1.1 if is_network else 1.5), _MOST_BOOST),
            owed=int(self.grow and is_network and not stalls),
            mark=max(level, self.mark),
            stalls=stalls,
            stalled=self.restart and stalls >= _STALLS_UNDER_NOISE,
            progress=self.progress.afresh(),
        )


def _is_network(population: Population) -> bool:
    return isinstance(Encoding.of(population.encoding), Wired)


def _regime(pool: Pool) -> _Regime:
    return _NOISY if pool.noisy else _NETWORK if _is_network(pool.population) else _VECTOR


def _within(scales: Array, space: SearchSpace) -> Array:
    return np.minimum(np.maximum(scales, space.least), space.most)


def _retreat(scores: Array, record: float) -> float:
    """The factor on the scales after all draws failed. Until one has passed, they stay as wide."""
    return 0.5 if record > -math.inf or np.isfinite(scores).any() else 1.0


def _recombined(pool: Pool, space: SearchSpace) -> Array:
    """The mean of the few best founders that have the best one's genes, weighted by rank."""
    leaders = [pool.population[[index]] for index in pool.ranking[:3].tolist()]
    finite = max(int(np.isfinite(pool.scores).sum()), 1)
    vectors = np.array([coordinates(each) for each in leaders[:finite] if space.fits(each)])
    weights = math.log(len(vectors) + 0.5) - np.log(np.arange(1, len(vectors) + 1))
    return np.einsum("k,ki->i", weights / weights.sum(), vectors)  # type: ignore[no-any-return]
