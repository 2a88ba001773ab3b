"""Start from a model that you have: a torch module, or a dictionary of arrays."""

import math
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from mutatis import Genome, MutatisError, Population, decode
from mutatis.extension import as_population, unknown
from mutatis.kernels import Array
from mutatis_contrib.adapters.tensors import flattened, tensors_of
from mutatis_contrib.formats.networks import bounds_for
from mutatis_plugins.encodings.flat import Flat

# A state_dict() no longer tells buffers from parameters, but these are known by their names.
_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")


def from_model(model: Any, *, frozen: str | Iterable[str] = (), **settings: Any) -> Population:
    """One flat genome with a model's values, and a scale for each tensor: its root mean square.

    A tensor that lies away from 0, as a normalisation's gains do, is also centred on its mean.
    Buffers, whole numbers and parameters that need no gradient are frozen, and so is each tensor
    whose name matches a pattern in `frozen`, such as "encoder.*". A frozen tensor that genes
    cannot hold, such as a mask with -inf, stays in the model. `settings` are the encoding's.
    """
    tensors, owners, fixed = tensors_of(model)
    for pattern in [frozen] if isinstance(frozen, str) else frozen:
        if not (
            matches := {o for n, o in owners.items() if n == pattern or fnmatchcase(n, pattern)}
        ):
            raise MutatisError(f"frozen: {unknown('tensor', pattern, owners)}")
        fixed |= matches
    arrays = {
        name: array
        for name, tensor in tensors.items()
        if (name not in fixed or _fits(tensor)) and (array := as_array(name, tensor)).size
    }
    if not arrays:
        raise MutatisError("the model has no values. Give one with at least one tensor.")
    fixed |= {n for n, a in arrays.items() if a.dtype.kind != "f" or n.endswith(_STATISTICS)}
    defaults = {
        "shapes": {name: array.shape for name, array in arrays.items()},
        "scale": {name: _scale(name, arrays) for name in arrays if name not in fixed},
        "centre": {n: c for n in arrays if n not in fixed and (c := _centre(arrays[n]))},
        # Resets make most of a child's change, and a small fresh value adds least to the loss.
        "init_range": (-0.5, 0.5),
        "frozen": [name for name in arrays if name in fixed],
        "dtype": fitting(arrays.values())["dtype"],
        "bounds": fitting(a for name, a in arrays.items() if name not in fixed)["bounds"],
    }
    flat = Flat.named("flat", defaults | settings)
    return flat.encode({name: array.astype(flat.dtype) for name, array in arrays.items()})


def load_into[T](model: T, genome: Population | Genome | Mapping[str, Any]) -> T:
    """Write a genome's values into the model's own tensors, and return the model.

    `genome` is one genome of `from_model`'s encoding, or the dictionary that it decodes to.
    """
    if not isinstance(genome, Mapping):
        genome = as_population(genome, "genome")
        if len(genome) != 1 or not getattr(genome.encoding, "shapes", None):
            raise MutatisError(
                f"load_into takes one flat genome with shapes, as population[i]; got {genome!r}."
            )
        genome = decode(genome, "array")[0]
    assert isinstance(genome, Mapping)
    genome = flattened(genome)
    tensors = {
        name: tensor
        for name, tensor in tensors_of(model).own.items()
        if name in genome or (_fits(tensor) and math.prod(np.shape(tensor)))
    }
    for name in {**tensors, **genome}:
        own, given = (tuple(np.shape(x[name])) if name in x else None for x in (tensors, genome))
        if own != given:
            raise MutatisError(
                f"{name!r} has the shape {own} in the model, but {given} in the genome. "
                "Use the model that the genome came from."
            )
    # All are looked at before any is written, so that a refusal leaves the model as it was.
    for name, tensor in tensors.items():
        if not (
            hasattr(tensor, "detach")
            or _is_writable(tensor)
            or np.array_equal(tensor, genome[name])
        ):
            raise MutatisError(
                f"{name!r} cannot be written to. For new arrays, use mutatis.decode(population)."
            )
    for name, tensor in tensors.items():
        if hasattr(tensor, "detach"):
            tensor.detach().copy_(tensor.new_tensor(genome[name]))
        elif _is_writable(tensor):
            tensor[...] = genome[name]
    return model


def as_array(name: str, tensor: Any) -> Array:
    """A tensor's finite values. Floats that numpy lacks, such as bfloat16, become float32."""
    if hasattr(tensor, "detach"):
        narrow = tensor.is_floating_point() and tensor.element_size() < 4
        try:
            tensor = (tensor.float() if narrow else tensor).numpy(force=True)
        except (TypeError, ValueError, RuntimeError) as error:
            raise MutatisError(f"cannot read {name!r}: {error}") from None
    array = np.asarray(tensor)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise MutatisError(
            f"{name!r} must hold finite real numbers, got {array!r:.60}. If it never "
            "changes, name it in from_model's `frozen`."
        )
    return array


def fitting(arrays: Iterable[Array]) -> dict[str, Any]:
    """The `dtype` and `bounds` that keep every value as it is."""
    largest = [(array.dtype, float(abs(array.astype(float)).max())) for array in arrays]
    wide = any(dtype == np.float64 or (dtype.kind != "f" and top > 2**24) for dtype, top in largest)
    return {
        "dtype": "float64" if wide else "float32",
        "bounds": bounds_for(top for _, top in largest),
    }


def root_mean_square(array: Array) -> float:
    """The usual size of an array's values."""
    return math.sqrt(np.square(array, dtype=float).mean())


def _fits(tensor: Any) -> bool:
    """Whether genes can hold a tensor's values."""
    try:
        as_array("", tensor)
    except MutatisError:
        return False
    return True


def _is_writable(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.flags.writeable


def _scale(name: str, arrays: Mapping[str, Array]) -> float:
    """A tensor of zeros, as biases often are, takes 1/sqrt(fan-in) from its layer's weights."""
    weights = arrays.get(name.replace("bias", "weight"), arrays[name])
    fan_in = math.prod(weights.shape[1:]) if weights.ndim > 1 else weights.size
    return root_mean_square(arrays[name]) or 1 / math.sqrt(fan_in)


def _centre(array: Array) -> float:
    """The mean, where it outweighs the spread: a gain reset to near 0 would mute its unit."""
    mean = float(array.mean(dtype=float))
    return mean if abs(mean) > array.std(dtype=float) else 0.0
