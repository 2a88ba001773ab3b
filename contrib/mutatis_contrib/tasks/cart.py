"""Two poles hinged on a cart, as in Gomez, Schmidhuber and Miikkulainen, JMLR 9 (2008).

A state is (x, x', θ1, θ1', θ2, θ2'), in metres, radians and seconds.
"""

import math
from typing import Any

from mutatis.kernels import inline, kernel

type State = tuple[float, float, float, float, float, float]

START: State = (0.0, 0.0, math.radians(4), 0.0, 0.0, 0.0)
_TRACK, _MOST_TILT = 2.4, math.radians(36)
_GRAVITY, _CART_FRICTION, _HINGE_FRICTION = -9.8, 5e-4, 2e-6
_MOST_FORCE, _LEAST_FORCE = 10.0, 10 / 256
_STEP = 0.01


@kernel
def act(state: State, output: float) -> State:
    """The state after one action: two Runge-Kutta steps under the force of this output."""
    force = _MOST_FORCE * min(max(output, -1.0), 1.0)
    if abs(force) < _LEAST_FORCE:
        force = _LEAST_FORCE if force >= 0 else -_LEAST_FORCE
    for _ in range(2):
        first = _rates(state, force)
        second = _rates(_moved(state, first, _STEP / 2), force)
        third = _rates(_moved(state, second, _STEP / 2), force)
        fourth = _rates(_moved(state, third, _STEP), force)
        state = _moved(_moved(state, first, _STEP / 6), second, _STEP / 3)
        state = _moved(_moved(state, third, _STEP / 3), fourth, _STEP / 6)
    return state


@inline
def is_upright(state: State) -> bool:
    """Whether the cart is on the track, and both poles are up."""
    return abs(state[0]) <= _TRACK and abs(state[2]) <= _MOST_TILT and abs(state[4]) <= _MOST_TILT


@kernel
def _rates(state: State, force: float) -> State:
    speed = state[1]
    long = _pole(0.1, 0.5, state[2], state[3])
    short = _pole(0.01, 0.05, state[4], state[5])
    friction = _CART_FRICTION * ((speed > 0) - (speed < 0))
    push = (force - friction + long[0] + short[0]) / (1 + long[1] + short[1])
    return speed, push, state[3], long[2] * push + long[3], state[5], short[2] * push + short[3]


@inline
def _pole(mass: float, half_length: float, angle: float, spin: float) -> tuple[Any, ...]:
    """A pole's force on the cart, its effective mass, and θ'' as a slope in x'' and an offset."""
    sine, cosine = math.sin(angle), math.cos(angle)
    torque = _HINGE_FRICTION * spin / (mass * half_length) + _GRAVITY * sine
    force = mass * half_length * spin * spin * sine + 0.75 * mass * cosine * torque
    lever = -0.75 / half_length
    return force, mass * (1 - 0.75 * cosine * cosine), lever * cosine, lever * torque


@inline
def _moved(state: State, rates: State, time: float) -> State:
    return (
        state[0] + time * rates[0],
        state[1] + time * rates[1],
        state[2] + time * rates[2],
        state[3] + time * rates[3],
        state[4] + time * rates[4],
        state[5] + time * rates[5],
    )
