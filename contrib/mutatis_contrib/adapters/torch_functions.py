"""Traced activations and aggregations in torch, so that gradients pass through them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from mutatis.extension import Activation, Aggregation
from mutatis_plugins.activations.aggregations import median
from mutatis_plugins.activations.tracing import OPERATORS, Fold, Formula, fold_of, formula_of

Function = Callable[[Tensor], Tensor]

_REDUCTIONS = {"add": "sum", "multiply": "prod", "minimum": "amin", "maximum": "amax"}


def activating(activation: Activation) -> Function:
    """The activation, on a tensor."""
    return partial(_evaluate, formula_of(activation))


def aggregating(aggregation: Aggregation) -> Function:
    """The aggregation, over a tensor's last axis, which is never empty."""
    if aggregation == median:
        return partial(torch.quantile, q=0.5, dim=-1)
    return partial(_fold, fold_of(aggregation))


def _fold(fold: Fold, terms: Tensor) -> Tensor:
    whole = _REDUCTIONS.get(fold.reduction or "")
    parts = [getattr(terms, whole)(-1)] if whole else list(terms.unbind(-1))
    total, *rest = parts if fold.start is None else [torch.full_like(parts[0], fold.start), *parts]
    for term in rest:
        total = _evaluate(fold.step, total, term)
    return _evaluate(fold.finish, total, torch.full_like(total, terms.shape[-1]))


def _evaluate(formula: Formula, *arguments: Tensor) -> Tensor:
    result: Tensor = formula.evaluate(partial(_apply, arguments[0]), *arguments)
    return result


def _apply(like: Tensor, operation: str, *operands: Any) -> Any:
    if operation in OPERATORS:  # These take a plain number on either side.
        return OPERATORS[operation](*operands)
    constants = [each for each in operands if isinstance(each, float)]
    if constants and operation in ("minimum", "maximum"):  # At a tie these halve the gradient.
        (values,) = (each for each in operands if not isinstance(each, float))
        if operation == "minimum":
            return values.clamp(max=constants[0])
        return values.clamp(min=constants[0]) if constants[0] else values.relu()
    tensors = (like.new_full((), each) if isinstance(each, float) else each for each in operands)
    return getattr(torch, operation)(*tensors)
