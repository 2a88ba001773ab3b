"""Reads a torch module as a chain of layers, by tracing its `forward`."""

from typing import Any

from torch import fx, nn

from mutatis import MutatisError

# By the lower-case name of a module or a function, with the arguments that ours stands for.
_ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "tanh": ("tanh", {}),
    "sigmoid": ("sigmoid", {}),
    "relu": ("relu", {}),
    "leakyrelu": ("leaky_relu", {"negative_slope": 0.01}),
    "gelu": ("gelu", {"approximate": "none"}),
    "elu": ("elu", {"alpha": 1.0}),
    "selu": ("selu", {}),
    "hardtanh": ("clamped", {"min_val": -1.0, "max_val": 1.0}),
    "abs": ("abs", {}),
    "sin": ("sin", {}),
}


def layers_of(model: nn.Module) -> list[tuple[Any, Any, str]]:
    """The weight, bias and activation of each layer. Dropout counts as it does in evaluation."""
    # Tracing would look inside a bare Linear.
    root = nn.Sequential(model) if isinstance(model, nn.Linear) else model
    try:
        first, *steps, last = fx.symbolic_trace(root).graph.nodes
    except Exception as error:  # It runs the user's own `forward`.
        raise MutatisError(f"cannot trace the model: {error}. Use from_model instead.") from error
    layers: list[tuple[Any, Any, str]] = []
    for before, step in zip([first, *steps], [*steps, last], strict=True):
        module = root.get_submodule(step.target) if step.op == "call_module" else None
        name = type(module).__name__ if module else getattr(step.target, "__name__", step.target)
        if step.all_input_nodes != [before] or step.args[:1] != (before,):
            raise _refusal(f"{name} does not follow from the step before it alone")
        if type(module) is nn.Linear:
            if any(module.weight is weight for weight, _, _ in layers):
                raise _refusal(f"the layer {step.target} shares its weights")
            layers.append((module.weight, module.bias, "identity"))
        elif step is not last and type(module) not in (nn.Identity, nn.Dropout, nn.Flatten):
            activation = _activation(name, vars(module) if module else step.kwargs, step.args[1:])
            if not layers or layers[-1][2] != "identity":
                raise _refusal(f"{name} does not come straight after a linear layer")
            layers[-1] = (*layers[-1][:2], activation)
    return layers


def _activation(name: str, keywords: Any, positional: Any) -> str:
    if (key := name.lower().replace("_", "")) not in _ACTIVATIONS:
        raise _refusal(f"a node cannot compute {name}")
    activation, usual = _ACTIVATIONS[key]
    given = {**keywords, **dict(zip(usual, positional, strict=False))}
    for argument, value in usual.items():
        if given.get(argument, value) != value:
            raise _refusal(f"a node computes {name} with {argument}={value}, not {given[argument]}")
    return activation


def _refusal(reason: str) -> MutatisError:
    return MutatisError(
        f"the model is not a plain perceptron: {reason}. from_model takes any module."
    )
