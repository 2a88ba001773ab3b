"""Controllers of strength. Each is immutable state that a loop passes on, so mutators have none.

A loop asks `draw` for the strengths of its children, and tells `update` what each gained.
"""

from typing import ClassVar, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.errors import MutatisError
from mutatis.kernels.compiler import Array
from mutatis.settings import number, probability, setting, several, whole

_POSITIVE = number(1e-30, 1e30)


def _require_between(name: str, lowest: float, strength: float, highest: float) -> None:
    if not lowest <= strength <= highest:
        raise MutatisError(
            f"{name}: the first strength, {strength}, must lie between lowest ({lowest}) and "
            f"highest ({highest})."
        )


@attrs.frozen(kw_only=True)
class OneFifthRule:
    """Widens steps while more than a fifth of children beat their parents, and else narrows them.

    window: how many children are judged together; 20 to 50 is sensible.
    factor: strength is divided by this after a good window, and multiplied after a poor one.
    lowest, highest: the limits of strength.
    strength: the value to pass to `Mutator.mutate`.
    """

    name: ClassVar[str] = "one_fifth"

    window: int = setting(whole(1), 40)
    factor: float = setting(number(0.01, 1), 0.85)
    lowest: float = setting(number(0), 0.01)
    highest: float = setting(number(0, 1e30), 10.0)
    strength: float = setting(number(0), 1.0)
    pending: tuple[bool, ...] = attrs.field(default=(), converter=tuple, repr=False)

    def __attrs_post_init__(self) -> None:
        _require_between(self.name, self.lowest, self.strength, self.highest)

    def draw(self, inherited: Array, rng: np.random.Generator, ages: ArrayLike = 0) -> Array:
        """The same strength for every child."""
        return np.full(len(inherited), self.strength)

    def update(self, gains: ArrayLike, strengths: ArrayLike = ()) -> "OneFifthRule":
        """The rule after these children, given by how much each beat its parent, or whether."""
        outcomes = np.concatenate([self.pending, np.ravel(gains)]) > 0
        judged = len(outcomes) // self.window * self.window
        strength = self.strength
        for successes in outcomes[:judged].reshape(-1, self.window).sum(axis=1).tolist():
            if 5 * successes != self.window:
                strength *= 1 / self.factor if 5 * successes > self.window else self.factor
                strength = min(max(strength, self.lowest), self.highest)
        return attrs.evolve(self, strength=strength, pending=outcomes[judged:].tolist())


@attrs.frozen(kw_only=True)
class SelfAdaptation:
    """Log-normal self-adaptation: a child's strength is its parent's times exp(tau * N(0, 1)).

    A founder's is 1. Selection does the rest, because a strength lasts only if its child does.
    But where every child fails, none passes a smaller strength on. So the children of a parent
    that has long been unbeaten try ever smaller ones.

    tau: how fast strengths change. Theory suggests 1/sqrt(genes).
    drought: past this age in generations, a parent's children also get a factor of
        2^-U(0, the excess), down to 2^-20.
    lowest, highest: the limits of strength.
    """

    name: ClassVar[str] = "self_adaptive"

    tau: float = setting(number(0, 10), 0.25)
    drought: int = setting(whole(0), 16)
    lowest: float = setting(_POSITIVE, 1e-9)
    highest: float = setting(_POSITIVE, 10.0)

    def __attrs_post_init__(self) -> None:
        _require_between(self.name, self.lowest, 1.0, self.highest)

    def draw(self, inherited: Array, rng: np.random.Generator, ages: ArrayLike = 0) -> Array:
        """Each child's strength, from the one that made its parent, and the parent's age."""
        strengths = inherited * rng.lognormal(0, self.tau, len(inherited))
        if (excess := np.subtract(ages, self.drought)).max(initial=0) > 0:
            strengths *= 0.5 ** (excess.clip(0, 20) * rng.random(len(inherited)))
        return np.minimum(np.maximum(strengths, self.lowest), self.highest)

    def update(self, gains: ArrayLike, strengths: ArrayLike) -> "SelfAdaptation":
        """The same controller: all of its state is in the population."""
        return self


@attrs.frozen(kw_only=True)
class Gesmr:
    """Group elite selection of the step size (Kumar, Liu, Miikkulainen and Stone, GECCO 2022).

    Children come in groups with one strength each, and a strength is judged by its group's best
    gain. The best goes on as it is, and the others are varied copies of the better ones.

    groups: how many strengths there are. About the square root of the population serves.
    breeders: the share of them, best first, that are copied.
    spread: a copy is multiplied by spread^U(-1, 1).
    lowest, highest: the limits of strength.
    """

    name: ClassVar[str] = "gesmr"

    groups: int = setting(whole(2, 1_000_000), 10)
    breeders: float = setting(probability, 0.5)
    spread: float = setting(number(1, 1e6), 2.0)
    lowest: float = setting(_POSITIVE, 1e-9)
    highest: float = setting(_POSITIVE, 10.0)
    ranked: tuple[float, ...] = setting(several(_POSITIVE, 1), 1.0, repr=False)

    def __attrs_post_init__(self) -> None:
        _require_between(self.name, self.lowest, self.ranked[0], self.highest)

    def draw(self, inherited: Array, rng: np.random.Generator, ages: ArrayLike = 0) -> Array:
        """The children's strengths, a group after another."""
        copied = np.array(self.ranked[: max(round(self.breeders * self.groups), 1)])
        picks, powers = rng.random((2, self.groups))
        strengths = copied[(picks * len(copied)).astype(int)] * self.spread ** (2 * powers - 1)
        strengths[0] = copied[0]
        return strengths.clip(self.lowest, self.highest)[self._groups_of(len(inherited))]  # type: ignore[no-any-return]

    def update(self, gains: ArrayLike, strengths: ArrayLike) -> "Gesmr":
        """The controller after these children, given by how much each beat its parent."""
        used = np.asarray(strengths)
        if not len(used):
            return self
        starts = np.unique(self._groups_of(len(used)), return_index=True)[1]
        best = np.fmax.reduceat(np.asarray(gains, float), starts)
        return attrs.evolve(self, ranked=used[starts[np.argsort(-best, kind="stable")]].tolist())

    def _groups_of(self, children: int) -> Array:
        return np.arange(children) * self.groups // max(children, 1)


Control: TypeAlias = OneFifthRule | SelfAdaptation | Gesmr
CONTROLS: dict[str, type[Control]] = {
    "one_fifth": OneFifthRule,
    "self_adaptive": SelfAdaptation,
    "gesmr": Gesmr,
}
