"""Group elite selection of the step size."""

from typing import Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.extension import Controller, state
from mutatis.extension.settings import number, probability, setting, whole
from mutatis.kernels import Array
from mutatis_plugins.strategies.strength_limits import POSITIVE, require_between


@attrs.frozen(kw_only=True)
class Gesmr(Controller):
    """Group elite selection of the step size (Kumar, Liu, Miikkulainen and Stone, GECCO 2022).

    Children come in groups with one strength each, and a strength is judged by its group's best
    gain. The best goes on as it is, and the others are varied copies of the better ones.

    groups: how many strengths there are. About the square root of the population serves.
    breeders: the share of them, best first, that are copied.
    spread: a copy is multiplied by spread^U(-1, 1).
    lowest, highest: the limits of strength.
    """

    groups: int = setting(whole(2, 1_000_000), 10)
    breeders: float = setting(probability, 0.5)
    spread: float = setting(number(1, 1e6), 2.0)
    lowest: float = setting(POSITIVE, 1e-9)
    highest: float = setting(POSITIVE, 10.0)
    ranked: tuple[float, ...] = state((1.0,))

    def __attrs_post_init__(self) -> None:
        require_between(self.name, self.lowest, self.ranked[0], self.highest)

    def draw(self, inherited: Array, rng: np.random.Generator, ages: ArrayLike = 0) -> Array:
        """The children's strengths, a group after another."""
        copied = np.array(self.ranked[: max(round(self.breeders * self.groups), 1)])
        picks, powers = rng.random((2, self.groups))
        strengths = copied[(picks * len(copied)).astype(int)] * self.spread ** (2 * powers - 1)
        strengths[0] = copied[0]
        return strengths.clip(self.lowest, self.highest)[self._groups_of(len(inherited))]  # type: ignore[no-any-return]

    def update(self, gains: ArrayLike, strengths: ArrayLike) -> Self:
        """The controller after these children, given by how much each beat its parent."""
        used = np.asarray(strengths)
        if not len(used):
            return self
        starts = np.unique(self._groups_of(len(used)), return_index=True)[1]
        best = np.fmax.reduceat(np.asarray(gains, float), starts)
        ranked = used[starts[np.argsort(-best, kind="stable")]]
        return attrs.evolve(self, ranked=tuple(ranked.tolist()))

    def _groups_of(self, children: int) -> Array:
        return np.arange(children) * self.groups // max(children, 1)
