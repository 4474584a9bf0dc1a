"""Products of many floats, by steps that depend only on how many there are."""

import torch
from torch import Tensor


def running_products(x: Tensor, labels: Tensor | None = None) -> Tensor:
    """In float64, along axis 0. With sorted labels for a matrix's rows, each group starts anew.

    Step k joins each product to the one that ends 2^k places before it. The exponents are kept
    apart, so only a result can overflow. Each call is exact or one IEEE multiplication, so this
    may run as if outside strict().
    """
    fractions, exponents = torch.frexp(x.double())
    exponents = exponents.long()
    for step in range((len(x) - 1).bit_length()):
        length = 1 << step
        factors, powers = fractions[:-length], exponents[:-length]
        if labels is not None:
            is_apart = (labels[:-length] != labels[length:])[:, None]
            factors, powers = factors.masked_fill(is_apart, 1), powers.masked_fill(is_apart, 0)
        joined, carries = torch.frexp(fractions[length:] * factors)
        fractions[length:] = joined
        exponents[length:] += powers + carries
    # Two powers of two, each a normal float64, reach beyond both ends of its range.
    exponents.clamp_(-2044, 2046)
    for half in (exponents >> 1, (exponents + 1) >> 1):
        fractions *= ((half + 1023) << 52).view(torch.float64)
    return fractions
