"""A short name for the bits of tensors, to compare between machines."""

import hashlib

import torch
from torch import Tensor


def digest(*tensors: Tensor) -> str:
    """The SHA-256, in hexadecimal, of the tensors' types, shapes and elements, in row-major order.

    All NaNs count as one value, since devices differ in their signs and payloads. The two zeros
    are different values. Devices and strides do not count.
    """
    hashed = hashlib.sha256()
    for tensor in tensors:
        hashed.update(f"{tensor.dtype}{list(tensor.shape)}".encode())
        flat = torch.empty(tensor.numel(), dtype=tensor.dtype, device="cpu")
        flat.view(tensor.shape).copy_(tensor.detach())
        if flat.is_complex():
            flat = torch.view_as_real(flat).view(-1)
        octets = flat.view(torch.uint8).numpy().reshape(-1, flat.element_size())
        # All ones is a NaN in every float type but the "fnuz" ones, which have only one NaN anyway.
        if flat.is_floating_point() and not str(flat.dtype).endswith("fnuz"):
            octets[flat.isnan().numpy()] = 0xFF
        hashed.update(octets.data if octets.size else b"")
    return hashed.hexdigest()
