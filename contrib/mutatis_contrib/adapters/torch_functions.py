"""The activations and aggregations in torch, so that gradients pass through them."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Function = Callable[[Tensor], Tensor]

ACTIVATIONS: dict[str, Function] = {
    "identity": lambda x: x,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "relu": torch.relu,
    "leaky_relu": functional.leaky_relu,
    "gelu": functional.gelu,
    "elu": functional.elu,
    "selu": functional.selu,
    "clamped": lambda x: x.clamp(-1, 1),
    "abs": torch.abs,
    "hat": lambda x: (1 - x.abs()).relu(),
    "square": torch.square,
    "cube": lambda x: x**3,
    "neat_sigmoid": lambda x: (5 * x).sigmoid(),
    "neat_tanh": lambda x: (2.5 * x).tanh(),
    "neat_sin": lambda x: (5 * x).clamp(-60, 60).sin(),
    "neat_gauss": lambda x: (-5 * x.clamp(-3.4, 3.4) ** 2).exp(),
    "neat_lelu": lambda x: functional.leaky_relu(x, 0.005),
    "neat_softplus": lambda x: 0.2 * (5 * x).clamp(-60, 60).exp().log1p(),
    "neat_inv": lambda x: (x != 0) / torch.where(x == 0, 1, x),
    "neat_log": lambda x: x.clamp(min=1e-7).log(),
    "neat_exp": lambda x: x.clamp(-60, 60).exp(),
    "sin": torch.sin,
    "gauss": lambda x: (-x * x).exp(),
    "sharpneat_leaky_relu": lambda x: functional.leaky_relu(x, 0.001),
}

# Each reduces the last axis, which is never empty. Sums are done as matrix products.
AGGREGATIONS: dict[str, Function] = {
    "product": lambda x: x.prod(-1),
    "max": lambda x: x.amax(-1),
    "min": lambda x: x.amin(-1),
    "maxabs": lambda x: x.gather(-1, x.abs().argmax(-1, keepdim=True))[..., 0],
    "mean": lambda x: x.mean(-1),
    "median": lambda x: x.quantile(0.5, dim=-1),
}
