"""Labelled images, in three parts that share none: for training, for fitness and for the test."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from mutatis import MutatisError
from mutatis.extension import Encoding, Task, read_arrays, reading, require_extra
from mutatis.extension.settings import path, setting, text
from mutatis.kernels import Array
from mutatis_plugins.encodings.conv import Conv

_LEAST_A_CLASS = 5
_COLOURS = (1, 3, 4)


class Part(NamedTuple):
    """Images (count, channels, height, width), and each one's class as a number from 0."""

    images: Array
    labels: Array


class Data(NamedTuple):
    """Three fifths of each class are for training, a fifth for fitness and a fifth for the test."""

    training: Part
    fitness: Part
    test: Part
    classes: list[Any]


@attrs.frozen(kw_only=True)
class ImageTask(Task):
    """A task that classifies images with convolutional graphs.

    images: an NPZ file of your own, with the arrays `images` and `labels`. By default the 1,797
        handwritten digits of Alpaydin and Kaynak (UCI), as scikit-learn ships them.
    device: where torch works, such as "cpu" or "cuda".
    """

    plain_python: ClassVar[bool] = False

    images: str | None = setting(path, None)
    device: str = setting(text, "cpu")

    @cached_property
    def data(self) -> Data:
        """The images, split the same way in every run."""
        require_extra(
            "digits", f"the task {self.name!r}", "torch", *([] if self.images else ["sklearn"])
        )
        return _split(*_read(Path(self.images))) if self.images else _digits()

    def encoding_for(self, classes: int) -> Mapping[str, Any]:
        """The settings of an encoding that fits the images, and standardises them."""
        images = self.data.training.images
        scaling = {"input_offset": float(images.mean()), "input_scale": float(images.std()) or 1.0}
        return {"name": "conv", "image": list(images.shape[1:]), "classes": classes, **scaling}

    def goal(self) -> Mapping[str, Any]:
        return {"noisy": False}

    def misfit_for(self, encoding: Encoding, classes: int) -> str | None:
        """Why an encoding cannot classify the images, or None if it can."""
        if not isinstance(encoding, Conv):
            return "it classifies images, so use the conv encoding"
        shape = self.data.training.images.shape[1:]
        if (encoding.image, encoding.classes) == (shape, classes):
            return None
        return (
            f"it needs image = {list(shape)} and classes = {classes}, "
            f"not {list(encoding.image)} and {encoding.classes}"
        )


@lru_cache(maxsize=1)
def _digits() -> Data:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return _split(digits.images[:, None], digits.target)


def _read(path: Path) -> tuple[Array, Array]:
    with reading(path):
        return _validated({name.lower(): np.asarray(a) for name, a in read_arrays(path).items()})


def _validated(arrays: Mapping[str, Array]) -> tuple[Array, Array]:
    images, labels = arrays.get("images", arrays.get("x")), arrays.get("labels", arrays.get("y"))
    if images is None or labels is None:
        raise MutatisError(f"it needs the arrays images and labels, and has {list(arrays)}.")
    if images.ndim == 3:
        images = images[:, None]
    elif images.ndim == 4 and images.shape[3] in _COLOURS and images.shape[1] not in _COLOURS:
        images = images.transpose(0, 3, 1, 2)
    if images.ndim != 4 or not images.size:
        raise MutatisError(
            "images must have the shape (count, height, width) or (count, channels, height, "
            f"width), got {images.shape}. Reshape them."
        )
    if images.dtype.kind not in "biuf" or not np.isfinite(images).all():
        raise MutatisError("images must hold finite numbers only.")
    if labels.shape not in ((len(images),), (len(images), 1)):
        raise MutatisError(
            f"labels must have one entry for each of the {len(images)} images, "
            f"got the shape {labels.shape}."
        )
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) < 2 or counts.min() < _LEAST_A_CLASS:
        raise MutatisError(
            f"it needs two classes or more, of at least {_LEAST_A_CLASS} images each; "
            f"{classes[counts.argmin()]} has {counts.min()}, in {len(classes)} classes."
        )
    return images, labels.ravel()


def _split(images: Array, labels: Array) -> Data:
    classes, numbers = np.unique(labels, return_inverse=True)
    shuffled = np.random.default_rng(0).permutation(len(numbers))
    fifth = np.empty(len(numbers), int)
    fifth[shuffled[numbers[shuffled].argsort(kind="stable")]] = np.arange(len(numbers)) % 5
    training, fitness, test = (
        Part(images[own].astype(np.float32), numbers[own])
        for own in (fifth < 3, fifth == 3, fifth == 4)
    )
    return Data(training, fitness, test, classes.tolist())
