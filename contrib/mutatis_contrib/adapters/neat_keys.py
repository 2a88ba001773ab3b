"""One tuple for each connection key, which relatives share. That halves the objects to make."""

import threading

import numpy as np

from mutatis.kernels import Array, kernel
from mutatis.kernels.lowlevel import word

_KEYS_KEPT = 1 << 14
_FREE = -1  # That is an input, which no edge leads into.


class _SharedKeys:
    """The latest keys of edges, in a hash table that starts afresh when it is half full."""

    def __init__(self) -> None:
        self._keys, self._pairs, self._room = np.empty(0, object), np.empty((0, 2), np.int64), 0
        self._lock = threading.Lock()

    def __call__(self, ends: Array) -> Array:
        """The key of each edge, given a row for each that starts with its source and target."""
        slots, filled = np.empty((2, len(ends)), np.int64)
        with self._lock:
            room, self._room = self._room, 0  # So that an interrupt leaves no slot half filled.
            if room < len(slots):
                room = max(_KEYS_KEPT, 1 << len(slots).bit_length())
                self._keys, self._pairs = np.empty(2 * room, object), np.full((2 * room, 2), _FREE)
            if count := _find_slots(ends, self._pairs, slots, filled):
                new = zip(*self._pairs[filled[:count]].T.tolist(), strict=True)
                self._keys[filled[:count]] = np.fromiter(new, object, count)
            self._room = room - count
            return self._keys[slots]


@kernel
def _find_slots(ends: Array, pairs: Array, slots: Array, filled: Array) -> int:
    """Find each pair's slot, or fill a free one. Returns how many were filled."""
    count, last = 0, len(pairs) - 1
    for edge in range(len(slots)):
        source, target = ends[edge, 0], ends[edge, 1]
        slot = np.int64(word(source << 32, target)) & last
        while pairs[slot, 1] != _FREE and (pairs[slot, 0] != source or pairs[slot, 1] != target):
            slot = slot + 1 & last
        if pairs[slot, 1] == _FREE:
            pairs[slot, 0], pairs[slot, 1], filled[count], count = source, target, slot, count + 1
        slots[edge] = slot
    return count


shared_keys = _SharedKeys()
