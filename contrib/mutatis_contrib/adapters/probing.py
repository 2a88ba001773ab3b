"""Running a torch perceptron on a few inputs, since hooks can change what its layers compute."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from mutatis import MutatisError
from mutatis.kernels import Array


class Probe:
    """A model's outputs, in evaluation mode, for inputs of several sizes.

    Pruning and weight normalisation work a layer's weight out just before it runs, so making a
    probe also brings those up to date.
    """

    def __init__(self, model: torch.nn.Module, inputs: int) -> None:
        sizes = np.geomspace(0.1, 10, 16)[:, None]
        rows = sizes * np.random.default_rng(0).normal(size=(len(sizes), inputs))
        like = next(model.parameters())
        modes = [(module, module.training) for module in model.modules()]
        try:
            # With gradients, or a weight that a hook works out would look frozen.
            with torch.inference_mode(like.is_inference()), torch.enable_grad():
                self._inputs = like.new_tensor(rows).cpu().double().numpy()
                outputs = model.eval()(like.new_tensor(rows))
                self._outputs = outputs.cpu().double().numpy(force=True)
        except Exception as error:  # It runs the user's own hooks.
            raise MutatisError(
                f"cannot run the model on inputs of shape {rows.shape}: {error}. "
                "Use from_model instead."
            ) from error
        finally:
            for module, training in modes:
                module.training = training
        self._precision = max(torch.finfo(like.dtype).eps, torch.finfo(torch.float32).eps) ** 0.5

    def require_same(
        self, network: Callable[[Array], Array], layers: Sequence[tuple[Array, Array]]
    ) -> None:
        """Refuse the model unless a network with these weights and biases gives its outputs."""
        ours, squares = network(self._inputs), self._inputs**2
        for weight, bias in layers:  # Rounding errors grow with the terms that are summed.
            squares = (squares + 1) @ weight.astype(float).T ** 2 + bias.astype(float) ** 2
        if ours.shape != self._outputs.shape:
            difference = f"have the shape {self._outputs.shape}, not {ours.shape}"
        elif np.all(
            (errors := abs(ours - self._outputs)) <= self._precision * (squares + 1) ** 0.5
        ):
            return
        else:
            difference = f"are off by {errors.max():.3g}"
        raise MutatisError(
            f"the model does more than its layers show: on a few test inputs its outputs "
            f"{difference}. Remove its hooks, or use from_model, which takes any module."
        )
