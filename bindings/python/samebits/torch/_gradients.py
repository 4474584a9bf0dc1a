"""The gradients of torch.ops.samebits. Ties and NaN are PyTorch's, and every reduction is ours.

A gradient is worked out from the input alone. The result has been rounded, and may have left its
type's range or no longer match an input that a compiler computes again.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_scalar

import samebits

from .. import _dtypes, _formats, _products
from .._derivatives import DERIVATIVES, NORMALISATIONS, PARTIALS, Pairs, is_centred, near_zero
from .._table import BOUND_ROLES, Row
from ._exact_gradients import of_function, of_normalisation
from ._shapes import axes_of, common_shape, is_one, line_up, reduced_shape, working_dtype
from ._steps import constant, exp, stored

_ops: Any = torch.ops.samebits
_FAR = 2.0**64


class _Slices:
    """A reduction's input, in the working type. Its results keep the reduced axes."""

    def __init__(self, row: Row, arguments: dict[str, Any], dtype: torch.dtype) -> None:
        self.x: Tensor = stored(arguments["x"]).to(dtype)
        self.axes = axes_of(row["name"], self.x, arguments["dim"])
        self.initial: Any = arguments.get("initial")
        self.correction = arguments.get("correction", 0)
        self.input_dtype: torch.dtype = arguments["x"].dtype
        # True for the elements that took part, or None if all did.
        self.used: Tensor | None = arguments.get("where")
        if row["nan"] == "skip":
            numbers = ~self.x.isnan()
            self.used = numbers if self.used is None else numbers & self.used
        if self.used is not None:  # Or a NaN that was left out would reach second derivatives.
            self.x = torch.where(self.used, self.x, 1)

    def reduce(self, op: Any, values: Tensor, **options: Any) -> Tensor:
        result: Tensor = op(values, self.axes, True, self.used, **options)
        return result

    def count(self, mask: Tensor) -> Tensor:
        return self.reduce(_ops.count_nonzero, mask).to(self.x.dtype)

    def length(self) -> Tensor:
        """A tensor, since CUDA divides by a plain number through its reciprocal."""
        if self.used is None:
            return self.x.new_full((), math.prod(self.x.shape[axis] for axis in self.axes))
        return self.count(self.used.expand(self.x.shape))

    def share(self, grad: Tensor, winners: Tensor, best: Tensor) -> Tensor:
        """Splits `grad` evenly among the elements that tie, of which `initial` may be one."""
        ties = self.count(winners)
        if self.initial is not None:
            ties = ties + (best == self._rounded_initial())
        return grad / ties * winners

    def best(self, op: Any, identity: float) -> Tensor:
        best = self.reduce(op, self.x.detach(), initial=identity)
        if self.initial is None:
            return best
        better = _ops.minimum if op is _ops.min else _ops.maximum
        with_initial: Tensor = better(best, self._rounded_initial())
        return with_initial

    def _rounded_initial(self) -> Tensor:
        return constant(self.x, self.initial, self.input_dtype).to(self.x.dtype)

    def scale(self) -> Tensor:
        """For each slice, a power of two that takes it away from the ends of the type's range."""
        largest = self.reduce(_ops.absmax, self.x.detach())
        ones = torch.ones_like(largest)
        return ones.masked_fill(largest > _FAR, 1 / _FAR).masked_fill(largest < 1 / _FAR, _FAR)


def _max(slices: _Slices, grad: Tensor) -> Tensor:
    best = slices.best(_ops.max, -math.inf)
    return slices.share(grad, slices.x == best, best)


def _min(slices: _Slices, grad: Tensor) -> Tensor:
    best = slices.best(_ops.min, math.inf)
    return slices.share(grad, slices.x == best, best)


def _absmax(slices: _Slices, grad: Tensor) -> Tensor:
    x, best = slices.x, slices.best(_ops.absmax, 0)
    return x.sign() * slices.share(grad, (x.abs() == best) | x.isnan(), best)


def _prod(slices: _Slices, grad: Tensor) -> Tensor:
    """Each element's derivative is the product of the others.

    Zeros and infinities cannot be divided out, so they are counted instead. A NaN makes every
    derivative of its slice NaN, its own too, as in PyTorch.
    """

    def others(is_such: Tensor) -> Tensor:
        return slices.count(is_such) - is_such.to(grad.dtype)

    x = slices.x
    is_zero = x == 0
    zeros, other_zero_count = x.masked_fill(~is_zero, 0), others(is_zero)
    factors = torch.where(x.isinf(), x.sign(), x.masked_fill(is_zero, 1))
    other_nonzero = slices.reduce(_ops.prod, factors, initial=slices.initial) / factors
    # Zero times finite numbers is zero, even if their product overflows.
    other_nonzero = other_nonzero.masked_fill(other_nonzero.isinf() & (other_zero_count > 0), 0)
    infinity = torch.full_like(other_nonzero, torch.inf).copysign(other_nonzero.detach())
    other_nonzero = torch.where(others(x.isinf()) > 0, infinity, other_nonzero)
    other_nonzero = other_nonzero.masked_fill(slices.count(x.isnan()) > 0, torch.nan)
    # This is 0, but carries the second derivative where there is one other zero.
    other_zero = (slices.reduce(_ops.sum, zeros) - zeros) * (other_zero_count == 1)
    return grad * other_nonzero * torch.where(other_zero_count == 0, 1, other_zero)


def _half_variance_partials(slices: _Slices, x: Tensor) -> Tensor:
    deviations = x - slices.reduce(_ops.mean, x)
    # What is left of their mean is the rounding of the first, which may be as large as they are.
    deviations = deviations - slices.reduce(_ops.mean, deviations)
    freedom: Tensor = (slices.length() - slices.correction).relu()
    return deviations / freedom


def _var(slices: _Slices, grad: Tensor) -> Tensor:
    scale = slices.scale()
    partials: Tensor = 2 / scale * _half_variance_partials(slices, slices.x * scale)
    return grad * partials


def _over(values: Tensor, root: Tensor) -> Tensor:
    """A square root has no derivative at 0, where PyTorch takes 0."""
    return (values / root.masked_fill(root == 0, 1)).masked_fill(root == 0, 0)


def _std(slices: _Slices, grad: Tensor) -> Tensor:
    x = slices.x * slices.scale()
    deviation = slices.reduce(_ops.std, x, correction=slices.correction)
    return grad * _over(_half_variance_partials(slices, x), deviation)


def _norm(slices: _Slices, grad: Tensor) -> Tensor:
    x = slices.x * slices.scale()
    return grad * _over(x, slices.reduce(_ops.norm, x))


def _logsumexp(slices: _Slices, grad: Tensor) -> Tensor:
    largest = slices.best(_ops.max, -math.inf)
    shifted = slices.x - largest
    if slices.used is not None:  # Or the power of one that was left out might overflow.
        shifted = torch.where(slices.used, shifted, 0)
    powers = exp(shifted)
    # As in PyTorch, beside +inf a finite element has the gradient 0.
    return grad * (powers / slices.reduce(_ops.sum, powers).masked_fill(largest == math.inf, 1))


# By the row's `computes`, so that an op and its NaN-skipping sibling share them. One an output.
_FORMULAS: dict[str, list[Callable[[_Slices, Tensor], Tensor]]] = {
    "max": [_max],
    "min": [_min],
    "minmax": [_min, _max],
    "absmax": [_absmax],
    "sum": [lambda slices, grad: grad.expand(slices.x.shape)],
    "sum_abs": [lambda slices, grad: grad * slices.x.sign()],
    "sum_squares": [lambda slices, grad: 2 * grad * slices.x],
    "mean": [lambda slices, grad: (grad / slices.length()).expand(slices.x.shape)],
    "prod": [_prod],
    "var": [_var],
    "std": [_std],
    "norm": [_norm],
    "logsumexp": [_logsumexp],
}


def _of_reduction(row: Row, arguments: dict[str, Any], grads: tuple[Tensor | None, ...]) -> Tensor:
    x = arguments["x"]
    dtype = working_dtype(x.dtype, *(grad.dtype for grad in grads if grad is not None))
    if row["computes"] == "prod":  # It may be out of range, though that of all but one is not.
        dtype = torch.float64
    slices = _Slices(row, arguments, dtype)
    shape = reduced_shape(x.shape, slices.axes, keepdim=True)
    terms = [
        formula(slices, grad.to(dtype).reshape(shape))
        for formula, grad in zip(_FORMULAS[row["computes"]], grads, strict=True)
        if grad is not None
    ]
    gradient = functools.reduce(torch.add, terms)
    if row["nan"] == "skip" and row["pytorch"] and arguments.get("where") is None:
        gradient = gradient * ~x.isnan()  # As in PyTorch, nanmean of only NaN has NaN gradients.
    elif slices.used is not None:
        gradient = torch.where(slices.used, gradient, 0)
    return gradient.to(x.dtype)


def _rounded(op: Any, dtype: torch.dtype, *arguments: Any) -> Tensor:
    """Rounded once to `dtype`, but for float8, in which a sum cannot be asked for."""
    result: Tensor = op(*arguments, dtype=dtype if dtype.itemsize > 1 else torch.float32)
    return result.to(dtype)


def _pairs(
    row: Row, arguments: dict[str, Any], inputs: list[Tensor], axes: list[int], grad: Tensor
) -> tuple[Pairs, Tensor | None]:
    """For inputs that are lined up. Also gives the positions that took part, or None for all."""
    shape, used = common_shape(inputs), arguments["where"]
    if row["nan"] == "skip":
        numbers = ~(inputs[0].isnan() | inputs[1].isnan())
        used = numbers if used is None else numbers & used
    # float32 would round a wide integer, and so lose its distance from the mean.
    is_wide = any(not x.is_floating_point() and x.itemsize > 2 for x in inputs)
    dtype = torch.float64 if is_wide else working_dtype(grad.dtype, *(x.dtype for x in inputs))
    options = arguments | {"dim": axes, "where": used}

    def reduce(op: str, *values: Tensor) -> Any:
        return getattr(_ops, op)(*values, axes, True, used)

    def to_float(x: Tensor) -> Tensor:
        return x.to(dtype).expand(shape)

    def values(index: int) -> Any:
        x = stored(inputs[index])
        if x.dtype not in (torch.int64, torch.uint64) or not is_centred(row["computes"], index):
            return to_float(x)
        # PyTorch cannot shift a uint64. This takes 2^63 from it.
        signed = x if x.dtype == torch.int64 else x.to(torch.int64) ^ -(2**63)
        return near_zero(signed, to_float, reduce)

    first, second = (_Slices(row, options | {"x": values(index)}, dtype) for index in (0, 1))
    scales = first.scale(), second.scale()

    def freedom() -> Tensor:
        count: Tensor = first.length() - first.correction
        return count.masked_fill(count <= 0, torch.nan)

    return Pairs((first.x * scales[0], second.x * scales[1]), scales, reduce, freedom), used


def _of_two_inputs(
    row: Row, arguments: dict[str, Any], grad: Tensor, wanted: tuple[bool, ...]
) -> list[Tensor | None]:
    """An input's gradient is the vecdot of `grad` and its partials, along its broadcast axes."""
    given = {name: arguments[name] for name in row["inputs"]}
    inputs, axes = line_up(row["name"], given, arguments["dim"])
    shape = common_shape(inputs)
    kept = grad.reshape(reduced_shape(shape, axes, keepdim=True))
    formula = PARTIALS.get(row["computes"])
    pairs, used = (
        _pairs(row, arguments, inputs, axes, grad) if formula else (None, arguments["where"])
    )

    def gradient(index: int) -> Tensor:
        x = inputs[index]
        partials = formula(pairs, index) if formula and pairs else inputs[1 - index]  # of vecdot
        # The two factors must span the common shape, which the mask may fill.
        spanning = [n if is_one(partials.shape[i]) else -1 for i, n in enumerate(shape)]
        stretched = [i for i, n in enumerate(x.shape) if is_one(n)]
        return _rounded(
            _ops.vecdot, x.dtype, kept.expand(spanning), partials, stretched, True, used
        )

    return [
        gradient(i).reshape(each.shape) if wanted[i] else None
        for i, each in enumerate(given.values())
    ]


_FRAMEWORK = _products.Framework(
    matmul=lambda x1, x2, dtype: _rounded(_ops.matmul, dtype, x1, x2),
    sum=lambda x, axes, dtype: _rounded(_ops.sum, dtype, x, axes, True),
    moveaxis=torch.moveaxis,
    is_one=is_one,
)


def _of_matmul(
    arguments: dict[str, Any], grad: Tensor, wanted: tuple[bool, ...]
) -> list[Tensor | None]:
    operands = [arguments[name] for name in ("x1", "x2", "bias") if arguments[name] is not None]
    *stacks, incoming = _products.as_stacks(*operands, grad)

    def gradient(index: int) -> Any:
        if index == 2:
            return _products.bias_gradient(_FRAMEWORK, stacks[2], incoming)
        other = stacks[1 - index]
        return _products.input_gradient(_FRAMEWORK, index, stacks[index], other, incoming)

    return [gradient(i).reshape(x.shape) if wanted[i] else None for i, x in enumerate(operands)]


def _sum_to_operand(gradient: Tensor, operand: Tensor) -> Tensor:
    """Undoes a broadcast, which autograd would do with PyTorch's sum."""
    added = gradient.ndim - operand.ndim
    axes = [i for i in range(gradient.ndim) if i < added or is_one(operand.shape[i - added])]
    if axes:
        dtype = operand.dtype if operand.dtype.itemsize > 1 else None
        gradient = _ops.sum(gradient, axes, dtype=dtype).reshape(operand.shape)
    return gradient.to(operand.device, operand.dtype)


def _rounded_bound(bound: Any, dtype: torch.dtype) -> Any:
    """Still a plain number. A symbolic one that may need rounding is compiled for its value."""
    exact_limit = 2 ** _formats.precision(_dtypes.name_of(dtype))
    if isinstance(bound, torch.SymInt) and -exact_limit <= bound <= exact_limit:
        return bound
    return samebits.fold("max", guard_scalar(bound), dtype=dtype)


def _of_extreme(row: Row, operands: dict[str, Any], grad: Tensor) -> list[Tensor | None]:
    """PyTorch's own op says which operand gets each element's gradient: releases differ at ties."""
    first, *others = operands.values()
    if all(each is None for each in others):
        return [grad]
    dtype = working_dtype(grad.dtype)
    bounds = [rule["name"] for rule in row["input_rules"] if rule["role"] in BOUND_ROLES]

    def spread(name: str, operand: Any) -> Any:
        if operand is None:
            return None
        if not isinstance(operand, Tensor):
            if name in bounds:  # PyTorch's rule for a plain bound is not its rule for a tensor.
                return _rounded_bound(operand, first.dtype)
            operand = constant(first, operand, first.dtype)
        return stored(operand.detach()).to(grad.device, dtype).expand(grad.shape).requires_grad_()

    leaves = {name: spread(name, operand) for name, operand in operands.items()}
    tensors = {name: each for name, each in operands.items() if isinstance(each, Tensor)}
    with torch.enable_grad():
        result = getattr(torch, row["pytorch"].removeprefix("torch."))(*leaves.values())
    found = torch.autograd.grad(
        result,
        [leaves[name] for name in tensors],
        grad.to(dtype),
        create_graph=torch.is_grad_enabled(),
    )
    by_name = dict(zip(tensors, map(_sum_to_operand, found, tensors.values()), strict=True))
    return [by_name.get(name) for name in operands]


def save(row: Row, ctx: Any, arguments: dict[str, Any], _output: Any) -> None:
    if row["computes"] == "clip" and arguments["min"] is None and arguments["max"] is None:
        arguments = dict.fromkeys(arguments)  # The gradient of a copy does not need its input.
    tensors = {name: each for name, each in arguments.items() if isinstance(each, Tensor)}
    ctx.tensor_names = list(tensors)
    ctx.arguments = arguments | dict.fromkeys(tensors)
    ctx.save_for_backward(*tensors.values())
    ctx.set_materialize_grads(False)


def _of_inputs(
    row: Row, arguments: dict[str, Any], grads: tuple[Any, ...], wanted: tuple[bool, ...]
) -> list[Tensor | None]:
    computes = row["computes"]
    if computes in DERIVATIVES:
        return of_function(row, arguments, grads[0], wanted)
    if computes in NORMALISATIONS:
        return of_normalisation(row, arguments, grads[0], wanted)
    if computes in _FORMULAS:
        return [_of_reduction(row, arguments, grads)]
    if computes in ("maximum", "minimum", "clip"):
        return _of_extreme(row, arguments, grads[0])
    if computes == "vecdot" or computes in PARTIALS:
        return _of_two_inputs(row, arguments, grads[0], wanted)
    if computes == "matmul":
        return _of_matmul(arguments, grads[0], wanted)
    raise NotImplementedError(f"{row['name']}: samebits.torch has no formula for its gradient")


def backward(row: Row, ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
    wanted = ctx.needs_input_grad
    if all(grad is None for grad in grads):
        return (None,) * len(wanted)
    arguments = ctx.arguments | dict(zip(ctx.tensor_names, ctx.saved_tensors, strict=True))
    found = _of_inputs(row, arguments, grads, wanted)
    return tuple(found[i] if is_wanted else None for i, is_wanted in enumerate(wanted))
