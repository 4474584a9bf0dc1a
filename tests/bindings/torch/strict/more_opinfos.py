"""OpInfos beyond PyTorch's main list: the _foreach_ ops, and ops that its samples rarely reach."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn import functional
from torch.testing import make_tensor
from torch.testing._internal import common_methods_invocations as theirs
from torch.testing._internal.common_dtype import floating_types_and

_THEIRS: Any = theirs
_aten = torch.ops.aten


def _info(name: str, op: Callable[..., Any], samples: Callable[..., Any], **more: Any) -> Any:
    options: dict[str, Any] = {"dtypes": floating_types_and(torch.bfloat16)}  # type: ignore[no-untyped-call]
    options |= {"inplace_variant": None} | more
    return _THEIRS.OpInfo(name, op=op, sample_inputs_func=samples, **options)


def _of_one_tensor(name: str, shape: tuple[int, ...], op: Callable[[Any], Any]) -> Any:
    def samples(_: Any, device: str, dtype: Any, requires_grad: bool, **more: Any) -> Iterator[Any]:
        x = make_tensor(shape, device=device, dtype=dtype, requires_grad=requires_grad)
        yield _THEIRS.SampleInput(x)

    return _info(name, op, samples, variant_test_name="once")


def _of_lists(info: Any) -> Any:
    def samples(_: Any, device: str, dtype: Any, requires_grad: bool, **more: Any) -> Any:
        return info.sample_inputs_func(info, device, dtype, requires_grad, num_input_tensors=[2])

    def op(*args: Any, **kwargs: Any) -> Any:
        numbers = [kwargs.pop(name) for name in ("value", "scalars") if name in kwargs]
        return getattr(torch, info.name)(*args, *numbers, **kwargs)

    return _info(info.name, op, samples, supports_autograd=info.supports_autograd)


def _shrunk(mode: str, x: Any) -> Any:
    return functional.interpolate(x, (4, 5), mode=mode, antialias=True)


def _normalised(x: Any) -> Any:
    weight, bias, mean, root = x.detach()[:4]
    return _aten._native_batch_norm_legit_no_training(x, weight, bias, mean, root * root, 0, 0.1)[0]


def _renormed(x: Any) -> Any:
    rows = torch.tensor([2, 0, 2], device=x.device)
    return functional.embedding(rows, x.detach().clone(), max_norm=1.5)


def _overwritten(x: Any) -> Any:
    rows = list(x.detach().clone())
    torch._foreach_copy_(rows[:2], rows[2:])
    torch._foreach_addcdiv_(rows[:1], rows[1:2], rows[2:3], 0.3)
    torch._foreach_zero_(rows[3:])
    return rows


MORE_INFOS = [
    _of_one_tensor("_foreach_copy", (4, 9), _overwritten),
    _of_one_tensor("_foreach_powsum", (2, 9), lambda x: _aten._foreach_powsum(list(x.detach()), 2)),
    _of_one_tensor("reflection_pad1d", (2, 5), lambda x: functional.pad(x, (3, 4), "reflect")),
    _of_one_tensor(
        "_upsample_nearest_exact1d",
        (1, 2, 5),
        lambda x: functional.interpolate(x, 13, mode="nearest-exact"),
    ),
    _of_one_tensor("_logcumsumexp", (3, 9), lambda x: torch._logcumsumexp(x.detach(), 1)),
    _of_one_tensor("_native_batch_norm_legit_no_training", (5, 3), _normalised),
    _of_one_tensor(
        "_unique2", (40,), lambda x: torch._unique2(x.detach().ceil() + 0, True, True, True)
    ),
    _of_one_tensor("embedding_renorm", (4, 6), _renormed),
    _of_one_tensor(
        "replication_pad3d", (2, 3, 2, 4), lambda x: functional.pad(x, (2, 1) * 3, "replicate")
    ),
    *(
        _of_one_tensor(f"_upsample_{mode}2d_aa", (1, 2, 9, 7), functools.partial(_shrunk, mode))
        for mode in ("bilinear", "bicubic", "lanczos")
        if hasattr(_aten, f"_upsample_{mode}2d_aa")
    ),
    *(
        _of_lists(info)
        for kind in ("unary", "binary", "pointwise", "reduce", "other")
        for info in getattr(theirs, f"foreach_{kind}_op_db")
        if hasattr(torch, info.name)
    ),
]
