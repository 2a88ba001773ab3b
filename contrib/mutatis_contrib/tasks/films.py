"""One episode of a Gymnasium environment, shown in a window or written as a GIF."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import gymnasium
import numpy as np

from mutatis import MutatisError
from mutatis.extension import require_extra
from mutatis_contrib.tasks.environments import Environment
from mutatis_contrib.tasks.episodes import Arena, Policy

_MOST_FRAMES_A_SECOND = 30  # Viewers slow down a GIF whose frames are much shorter.
_MOST_FRAMES = 2000  # They are all held in memory until the file is written.
_LAST_FRAME_MILLISECONDS = 1000


def show(arena: Arena, policy: Policy, seed: int) -> float:
    """Play an episode in the environment's own window. Returns its reward."""
    totals = np.full(1, np.nan)
    with _rendering(arena, "human") as environment:
        for _ in arena.steps([environment], policy, [seed], totals):
            pass
    return float(totals[0])


def film(arena: Arena, policy: Policy, seed: int, file: IO[bytes]) -> float:
    """Write an episode as a GIF at its true speed, and return its reward.

    A fast or a long episode has fewer frames than steps.
    """
    require_extra("play", "a GIF", "PIL")
    from PIL import Image

    def frame() -> Image.Image:
        pixels = np.asarray(environment.render(), np.uint8)
        return Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE)

    totals, frames = np.full(1, np.nan), []
    with _rendering(arena, "rgb_array") as environment:
        rate = environment.metadata.get("render_fps") or _MOST_FRAMES_A_SECOND
        stride = math.ceil(rate / _MOST_FRAMES_A_SECOND)
        for step, _ in enumerate(arena.steps([environment], policy, [seed], totals)):
            if step % stride == 0:
                frames.append(frame())
            if len(frames) > _MOST_FRAMES:
                frames, stride = frames[::2], 2 * stride
        frames.append(frame())
    # A GIF counts in hundredths of a second, so the frames' ends are rounded, not their lengths.
    ends = np.round(np.arange(len(frames)) * 100 * stride / rate).astype(int)
    lengths = [*(10 * np.diff(ends)).tolist(), _LAST_FRAME_MILLISECONDS]
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=lengths, loop=0)
    return float(totals[0])


@contextmanager
def _rendering(arena: Arena, mode: str) -> Iterator[Environment]:
    if not {mode, "rgb_array"} & set(arena.render_modes):
        raise MutatisError(
            f"{arena.recipe.name} cannot be drawn: its render_modes are {arena.render_modes}. "
            f"Give it the mode {mode!r}."
        )
    try:
        with arena.recipe.make(render_mode=mode) as environment:
            yield environment
    except gymnasium.error.DependencyNotInstalled as error:
        raise MutatisError(f"cannot draw {arena.recipe.name}: {error}") from None
