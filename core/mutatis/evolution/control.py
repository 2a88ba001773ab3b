"""Controllers of strength. Each is immutable state that a loop passes on, so mutators have none."""

from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.errors import MutatisError
from mutatis.extension.settings import number, setting, whole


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
    highest: float = setting(number(0), 10.0)
    strength: float = setting(number(0), 1.0)
    pending: tuple[bool, ...] = attrs.field(default=(), converter=tuple, repr=False)

    def __attrs_post_init__(self) -> None:
        if not self.lowest <= self.strength <= self.highest:
            raise MutatisError(
                f"one_fifth: strength must lie between lowest ({self.lowest}) and highest "
                f"({self.highest}), got {self.strength}."
            )

    def update(self, improved: ArrayLike) -> "OneFifthRule":
        """The rule after these children, given whether each beat its parent."""
        outcomes = np.concatenate([self.pending, np.ravel(improved)]).astype(bool)
        judged = len(outcomes) // self.window * self.window
        strength = self.strength
        for successes in outcomes[:judged].reshape(-1, self.window).sum(axis=1).tolist():
            if 5 * successes != self.window:
                strength *= 1 / self.factor if 5 * successes > self.window else self.factor
                strength = min(max(strength, self.lowest), self.highest)
        return attrs.evolve(self, strength=strength, pending=outcomes[judged:].tolist())
