"""Migrates checkpoints of the format `mutatis-checkpoint/1`."""

import hashlib
from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array

FORMAT = "mutatis-checkpoint/1"
_MEMBERS = ("fitness", "ids", "founders", "strengths")
# That format had one rule of each kind, so it stored no names.
_NAMES = {"shares": "success_rates", "species": "species", "restart": "stagnation"}


def migrate(old: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    """The header that today's format would have. Any further arrays are put in `arrays`."""
    hasher = hashlib.sha256()
    for name in ("header", *(f"members/{name}" for name in _MEMBERS)):
        hasher.update(arrays[name].dtype.str.encode() + arrays[name].tobytes())
    if arrays["seal"].item() != hasher.hexdigest().encode():
        raise ValueError("it does not match its seal")

    settings, attempt = _named_rules(old["settings"]), dict(old["attempt"])
    attempt |= {"restarts": attempt.pop("number"), "stalled": attempt.pop("has_stalled")}
    rules = zip(
        ("control", "shares", "species", "restart"), [*old["adaptation"], attempt], strict=True
    )
    strategies = {key: {k: _packed(v) for k, v in rule.items()} for key, rule in rules if rule}

    kept = ("epoch", "generation", "evaluations", "births", "solved", "is_stale")
    state = {name: old[name] for name in kept}
    state |= {"restarts": attempt["restarts"], "is_noisy": settings["noisy"]}
    if old["encoding"] is not None:
        arrays["members/arrivals"] = np.zeros(len(arrays["members/ids"]), np.int64)
        columns = {name: {"array": f"members/{name}"} for name in (*_MEMBERS, "arrivals")}
        state["members"] = {"record": "Members", "fields": columns}
        state["population"] = {"population": "population"}
    sign = 1 if settings["direction"] == "maximize" else -1
    known = [
        (name, *old["champions"][name]) for name in ("former", "leader") if name in old["champions"]
    ]
    if known:
        name, fitness, birth = max(known, key=lambda each: sign * each[1])
        fields = {"genome": {"population": name}, "fitness": fitness, "id": birth}
        state["champion"] = {"record": "Champion", "fields": fields}
    return old | {"settings": settings, "labels": {}, "state": state, "strategies": strategies}


def _named_rules(settings: dict[str, Any]) -> dict[str, Any]:
    """Stored loop settings, with a name for each rule."""
    return settings | {
        key: {"name": name, **settings[key]} for key, name in _NAMES.items() if settings.get(key)
    }


def _packed(value: object) -> object:
    if isinstance(value, dict):
        return {"dict": [*map(list, value.items())]}
    return {"tuple": value} if isinstance(value, list) else value
