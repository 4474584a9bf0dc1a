"""The one source of random bits: word i of a call is output i of SplitMix64, from the call's key.

A key is one draw from PyTorch's CPU generator, whatever the device. So whatever seeds, saves or
restores that generator does the same for these numbers.
"""

import math
from collections.abc import Callable

import torch
from torch import Generator, Tensor

from .register import native, require

_INCREMENT = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, None))  # shift, multiplier

# How many words are made at once, which changes no bit. A CPU's stay in its cache.
_CPU_BLOCK, _GPU_BLOCK = 1 << 16, 1 << 23

_OFFSETS_A_KEY = 4  # The offset of a GPU's generator must be a multiple of this.
_MOST_SKIPPED_KEYS = 1 << 28
_MOST_TWINS = 64
# By seed and count: CPU generators that have given that many keys. They only save time.
_twins: dict[tuple[int, int], Generator] = {}


def as_int64(number: int) -> int:
    """Modulo 2^64."""
    return (number + (1 << 63)) % (1 << 64) - (1 << 63)


def _draw_keys(count: int, generator: Generator | None) -> Tensor:
    keys = torch.empty(count, dtype=torch.int64, device="cpu")
    return keys.random_(-(1 << 63), None, generator=generator)


def _next_key(generator: Generator | None) -> int:
    """A GPU's generator counts its keys, and they are those of a CPU generator with its seed."""
    if generator is None or generator.device.type == "cpu":
        return int(_draw_keys(1, generator))
    seed, count = generator.initial_seed(), generator.get_offset() // _OFFSETS_A_KEY
    twin = _twins.pop((seed, count), None)
    if twin is None:
        require(count <= _MOST_SKIPPED_KEYS, "the generator's offset is above 2^30")
        twin = Generator("cpu").manual_seed(seed)
        for skipped in range(0, count, _CPU_BLOCK):
            _draw_keys(min(_CPU_BLOCK, count - skipped), twin)
    key = int(_draw_keys(1, twin))
    generator.set_offset((count + 1) * _OFFSETS_A_KEY)
    if len(_twins) >= _MOST_TWINS:
        _twins.clear()
    _twins[seed, count + 1] = twin
    return key


def words(key: int, start: int, count: int, device: torch.device) -> Tensor:
    """As int64, whose arithmetic wraps."""
    state = torch.arange(start + 1, start + count + 1, dtype=torch.int64, device=device)
    state.mul_(as_int64(_INCREMENT)).add_(key)
    shifted = torch.empty_like(state)
    for shift, multiplier in _ROUNDS:
        torch.bitwise_right_shift(state, shift, out=shifted)
        state ^= shifted.bitwise_and_((1 << 64 - shift) - 1)  # without the copies of the sign
        if multiplier:
            state *= as_int64(multiplier)
    return state


def fill(
    x: Tensor, generator: Generator | None, values_of: Callable[[Tensor], Tensor], each: int = 1
) -> Tensor:
    """Fills x in logical order. `values_of` makes `each` values of every word in a vector."""
    require(not x.is_complex(), "complex numbers are not served")
    require(torch._debug_has_internal_overlap(x) != 1, "the output repeats an element")
    if x.is_meta:
        return x
    require(
        not (x.is_cuda and torch.cuda.is_current_stream_capturing()),
        "a CUDA graph would repeat the same random numbers",
    )
    key = native(_next_key, generator)
    ordered = x if x.is_contiguous() else x.new_empty(x.shape)
    flat, block = ordered.view(-1), _CPU_BLOCK if x.is_cpu else _GPU_BLOCK
    for start in range(0, math.ceil(x.numel() / each), block):
        part = flat[start * each : (start + block) * each]
        count = part.numel()
        part.copy_(values_of(native(words, key, start, math.ceil(count / each), x.device))[:count])
    return x if ordered is x else x.copy_(ordered)
