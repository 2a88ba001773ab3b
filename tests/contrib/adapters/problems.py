"""Small problems for the hosts' loops."""

import numpy as np

import mutatis as mt

XOR_INPUTS, XOR_ANSWERS = [[0, 0], [0, 1], [1, 0], [1, 1]], np.array([0, 1, 1, 0])
XOR_GRAPH = mt.encoding("graph", inputs=2, outputs=1)
XOR_PLAN = mt.Mutator(
    mt.operator("gaussian", rate=0.5, sigma_base=0.4, newborn_sigma=1.0),
    mt.one_of({"add_edge": 4, "split_edge": 2, "remove_edge": 1}, probability=0.4),
)
NOISE = mt.operator("gaussian", rate=0.5, sigma_base=0.1, sigma_rel=0, reset_share=0.02)


def xor_errors(population):
    return ((mt.decode(population)(XOR_INPUTS)[:, :, 0] - XOR_ANSWERS) ** 2).sum(axis=1)


def sphere(vectors):
    return ((np.asarray(vectors) - 2) ** 2).sum(axis=-1)
