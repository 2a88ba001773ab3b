"""Radiate's side of row 10."""

import radiate as rd

INPUTS, ANSWERS = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [[0.0], [1.0], [1.0], [0.0]]


def run(size, generations):
    rd.random.seed(1)
    engine = rd.Engine.graph(
        (2, 1), vertex=[rd.Op.add(), rd.Op.tanh()], edge=rd.Op.weight(), output=rd.Op.tanh()
    )
    changes = rd.Cross.graph(0.5, 0.5), rd.Mutate.op(0.05, 0.05), rd.Mutate.graph(0.1, 0.1, False)
    engine = engine.regression(INPUTS, ANSWERS).size(size).alter(*changes)
    assert engine.limit(rd.Limit.generations(generations)).run().index() == generations
