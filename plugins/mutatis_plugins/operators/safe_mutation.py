"""Steps measured by what they do to a network's outputs."""

from typing import Any, ClassVar, cast

import attrs
import numpy as np

from mutatis import Population, decode
from mutatis.extension import Batch, Edits, Encoding
from mutatis.extension.settings import number, probability, setting, several, whole
from mutatis.kernels import Array
from mutatis.kernels.lowlevel import normals
from mutatis_plugins.encodings.network import NetworkEncoding, network_misfit
from mutatis_plugins.operators.parameter import Perturbation, Strength, rate_or_auto

_MOST_TRIALS = 16


@attrs.frozen(kw_only=True)
class SafeMutation(Perturbation):
    """A normal step whose size is searched for, so that the outputs change by a set amount.

    This is safe mutation through rescaling (Lehman, Chen, Clune and Stanley, 2018). It runs each
    child several times, so it repeats exactly on one platform only, as networks do.

    change: the root mean square change of the outputs, times the strength.
    tolerance: how near is near enough, as a share of `change`.
    inputs: rows on which the change is measured, such as states that the task has visited.
    samples: without `inputs`, this many standard normal rows serve, after input_offset and scale.
    highest_sigma: the largest step that is tried, times the encoding's scale.
    """

    kinds: ClassVar[tuple[str, ...]] = ("real",)

    rate: float | str = setting(rate_or_auto, 1.0)
    change: float = setting(number(0), 0.1)
    tolerance: float = setting(probability, 0.05)
    inputs: tuple[tuple[float, ...], ...] | None = setting(several(several(number(), 1), 1), None)
    samples: int = setting(whole(1, 1_000_000), 32)
    highest_sigma: float = setting(number(1e-30, 1e30), 2.0)

    def misfit(self, encoding: Encoding) -> str | None:
        if reason := network_misfit(encoding):
            return reason
        width = cast(Any, encoding).ports[0]
        if any(len(row) != width for row in self.inputs or ()):
            return f"each row of its `inputs` needs {width} numbers"
        return super().misfit(encoding)

    def strength(self) -> Strength:
        return Strength(sigma_base=1.0)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        sigmas = np.zeros(len(batch.population))
        sigmas[batch.genomes] = self._search(batch, moves)
        return super().apply(batch._replace(strengths=sigmas), moves)

    def _search(self, batch: Batch, moves: Array) -> Array:
        """Each child's sigma. The change is nearly linear in it, so a few trials usually do."""
        parents, wanted = (
            batch.population[batch.genomes],
            self.change * batch.strengths[batch.genomes],
        )
        rows = self._rows(cast(NetworkEncoding, parents.encoding))
        before, count = decode(parents)(rows).astype(float), len(parents)
        low, high = np.zeros(count), np.full(count, self.highest_sigma)
        sigmas, active = np.minimum(wanted / 4, high), wanted.nonzero()[0]
        for _ in range(_MOST_TRIALS):
            if not len(active):
                break
            tried, alone = sigmas[active], parents[active]
            trial = Batch(alone, np.arange(len(active)), batch.keys[active], None, tried)
            after = decode(_with(alone, super().apply(trial, moves[active])))(rows)
            with np.errstate(all="ignore"):
                ratio = np.sqrt(((after - before[active]) ** 2).mean(axis=(1, 2))) / wanted[active]
                guess = tried / ratio
            low[active], high[active] = np.where(
                ratio < 1, (tried, high[active]), (low[active], tried)
            )
            is_inside = (low[active] < guess) & (guess < high[active])
            goes_on = ~(abs(ratio - 1) <= self.tolerance)
            guess = np.where(is_inside, guess, (low[active] + high[active]) / 2)
            active = active[goes_on]
            sigmas[active] = guess[goes_on]
        sigmas[active] = low[active]  # The search did not settle, so take what is known to be safe.
        return sigmas  # type: ignore[no-any-return]

    def _rows(self, encoding: NetworkEncoding) -> Array:
        if self.inputs:
            return np.array(self.inputs)
        noise = normals(0, self.samples * cast(Any, encoding.ports)[0]).reshape(self.samples, -1)
        return noise * encoding.input_scale + encoding.input_offset


def _with(population: Population, edits: Edits) -> Population:
    return population.replace(
        {n: population.tables[n].replace(c) for n, c in edits.columns.items()}
    )
