import json

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import mutatis as mt
from mutatis_contrib.tasks.cart import START, act, is_upright
from mutatis_contrib.tasks.double_pole import DoublePole
from mutatis_contrib.tasks.rastrigin import Rastrigin
from mutatis_contrib.tasks.xor import Xor
from tests.samples import graph, grown


def cart_equations(_, state, force):
    mass, length, angle, spin = (
        np.array([0.1, 0.01]),
        np.array([0.5, 0.05]),
        state[2::2],
        state[3::2],
    )
    torque = 2e-6 * spin / (mass * length) - 9.8 * np.sin(angle)
    pull = mass * length * spin**2 * np.sin(angle) + 0.75 * mass * np.cos(angle) * torque
    push = (force - 5e-4 * np.sign(state[1]) + pull.sum()) / (
        1 + (mass * (1 - 0.75 * np.cos(angle) ** 2)).sum()
    )
    turn = -0.75 * (push * np.cos(angle) + torque) / length
    return [state[1], push, spin[0], turn[0], spin[1], turn[1]]


def survival(network, limit):
    state = START
    for actions in range(limit):
        output = network.step(np.array(state) / [4.8, 2, 0.52, 2, 0.52, 2])[0]
        if not is_upright(state := act(state, float(output))):
            return actions
    return limit


def test_the_cart_moves_as_scipy_integrates_its_equations():
    state = (0.5, 1.0, 0.2, -0.7, -0.3, 2.0)
    exact = solve_ivp(cart_equations, (0, 0.02), state, args=(4.0,), rtol=1e-11, atol=1e-11).y[
        :, -1
    ]
    assert act(state, 0.4) == pytest.approx(exact, abs=2e-5)


def test_the_least_force_survives_27_actions():
    assert DoublePole().evaluate(graph(inputs=6), None).tolist() == [27]


@pytest.mark.parametrize(
    "settings", [{}, {"recurrent": True, "input_offset": 0.1, "input_scale": 0.2}]
)
def test_the_compiled_episode_equals_stepping_from_python(settings, rng):
    population = grown(mt.encoding("graph", inputs=6, outputs=1, **settings), 40, rng)
    expected = [survival(network, 500) for network in mt.decode(population)]
    assert DoublePole(actions=500).evaluate(population, None).tolist() == expected


def test_the_readmes_run_balances_for_100_000_steps_and_repeats(cli):
    first, again = (
        json.loads(cli("run", "double-pole", "--seed", 1, "--json").stdout) for _ in range(2)
    )
    assert (first["solved"], first["best_fitness"], first["digest"]) == (
        True,
        100_000,
        again["digest"],
    )
    champion = mt.load(f"{first['folder']}/champion.json")
    assert champion.encoding.name == "graph"
    assert survival(mt.decode(champion)[0], 100_000) == 100_000


@pytest.mark.parametrize(
    "encoding",
    [
        mt.encoding("graph", inputs=2, outputs=1),
        mt.encoding("masked", layers=[2, 4, 1]),
        mt.encoding("flat", layers=[2, 4, 1]),
    ],
    ids=lambda encoding: encoding.name,
)
def test_xor_is_solved_on_every_encoding(encoding):
    plan = mt.operator("gaussian", rate=0.5, sigma_base=0.4) if encoding.name == "flat" else None
    result = mt.evolve("xor", encoding, plan, seed=1)
    outputs = mt.decode(result.champion)([[0, 0], [0, 1], [1, 0], [1, 1]]).ravel()
    assert result.solved
    assert outputs.round().tolist() == [0, 1, 1, 0]


def test_known_values_of_xor_and_rastrigin():
    assert Xor().evaluate(graph(inputs=2), None).tolist() == [2]
    points = mt.encoding("flat", genes=2).encode([[0, 0], [1, 0.5]])
    assert Rastrigin().evaluate(points, None) == pytest.approx([0, 21.25])


def test_rastrigin_runs_all_its_generations_and_gets_far():
    result = mt.evolve("rastrigin", seed=1)
    assert (result.generations, result.solved) == (500, False)
    assert result.best_fitness < 100  # Founders score about 1,850.
