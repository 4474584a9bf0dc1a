"""PyTorch tensors."""

import functools
import sys
from typing import Any

from .. import _core
from .base import Host, to_capsule


class TorchHost(Host):
    def __init__(self) -> None:
        self.torch = torch = sys.modules["torch"]
        # Tensor.__dlpack__ and cuda.current_stream cost more than a small reduction.
        self.to_dlpack = torch.utils.dlpack.to_dlpack
        self.raw_stream: Any = getattr(torch._C, "_cuda_getCurrentRawStream", None)
        self.forward_ad = torch.autograd.forward_ad
        # What torch.compile's code allocates with. Where a release lacks them, new_empty serves.
        allocators = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
        _core.adopt_torch(
            torch.Tensor,
            torch.nn.Parameter,
            torch.is_grad_enabled,
            self.to_dlpack,
            self.raw_stream,
            functools.partial(getattr, torch),
            vars(self.forward_ad),
            getattr(allocators, "_empty_strided_cpu", None),
            getattr(allocators, "_empty_strided_cuda", None),
            getattr(torch._C, "_cuda_getDevice", None),
        )

    def stream(self, like: Any) -> int | None:
        return self.raw_stream(like.get_device()) if like.is_cuda else None

    def export(self, label: str, array: Any, stream: int | None, writable: bool) -> Any:
        torch = self.torch
        if array.layout != torch.strided or array.is_nested:
            layout = "nested" if array.is_nested else array.layout
            raise TypeError(f"{label} has the layout {layout}; wanted a dense tensor")
        if type(array).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise TypeError(
                f"{label} is a {type(array).__name__}, whose values need not be in its memory; "
                "wanted a plain tensor"
            )
        if not (array.is_cpu or array.is_cuda):
            raise ValueError(f"{label} is on {array.device}; wanted cpu or cuda")
        # A kernel of strict() runs below autograd, which sees to the tangents.
        keys = torch._C.DispatchKey
        is_kernel = torch._C._dispatch_tls_is_dispatch_key_excluded(keys.ADInplaceOrView)
        if not is_kernel and self.forward_ad.unpack_dual(array).tangent is not None:
            raise ValueError(
                f"{label} is a dual tensor, and samebits computes no tangent; "
                "wanted the primal that forward_ad.unpack_dual gives"
            )
        if array.requires_grad:
            if torch.is_grad_enabled():
                raise ValueError(
                    f"{label} requires grad, and samebits records no gradient; "
                    "wanted its detach(), or a call under torch.no_grad()"
                )
            array = array.detach()
        if array.is_neg():
            if writable:
                raise ValueError(f"{label} has the negative bit set; wanted a plain tensor")
            array = array.resolve_neg()
        try:
            # PyTorch exports a view of a storage without memory as null plus the view's offset.
            if array.numel() and array.data_ptr() == array.storage_offset() * array.element_size():
                raise TypeError(
                    f"{label} has no memory, as under torch.func.functionalize or once its "
                    "storage is freed; wanted a tensor that holds its values"
                )
            if array.is_cuda and stream != self.stream(array):
                return to_capsule(array, stream)
            return self.to_dlpack(array)
        except RuntimeError as error:
            raise BufferError(str(error).partition("\n")[0]) from error

    def empty(self, op: str, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return like.new_empty(shape, dtype=getattr(self.torch, dtype))

    def workspace(self, like: Any, size: int) -> tuple[Any, int]:
        memory = like.new_empty(size, dtype=self.torch.uint8)
        return memory, memory.data_ptr()

    def to_numpy(self, words: Any) -> Any:
        return words.cpu().numpy()

    def from_numpy(self, like: Any, words: Any) -> Any:
        return self.torch.tensor(words, device=like.device)

    def mark_written(self, array: Any) -> None:
        """Autograd then notices if a value that it had saved is gone."""
        if not array.is_inference():
            self.torch.autograd.graph.increment_version(array)
