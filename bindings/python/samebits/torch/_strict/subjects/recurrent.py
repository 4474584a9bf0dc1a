"""RNN, LSTM and GRU, which PyTorch would give to cuDNN, oneDNN or a fused cell by the device.

A step adds two `linear`s, of the input and of the hidden state. The gates are worked out from them
in float32 or wider, and each new state is rounded to the input's type.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from ..._shapes import working_dtype
from ..register import leaves, require, takes_early

# The hidden state, and for an LSTM also the cell's.
_State = Sequence[Tensor]
_Gates = Callable[[Tensor, Tensor, _State], _State]

leaves("_cudnn_rnn_flatten_weight", "_pack_padded_sequence")  # They only copy.


def _lstm(of_x: Tensor, of_hidden: Tensor, state: _State) -> _State:
    admit, keep, candidate, emit = (of_x + of_hidden).chunk(4, 1)
    cell = keep.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell


def _gru(of_x: Tensor, of_hidden: Tensor, state: _State) -> _State:
    first, second = of_x.chunk(3, 1), of_hidden.chunk(3, 1)
    reset, keep = ((first[i] + second[i]).sigmoid() for i in (0, 1))
    candidate = (first[2] + reset * second[2]).tanh()
    return [(state[0] - candidate) * keep + candidate]


_GATES: dict[str, _Gates] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": lambda of_x, of_hidden, _: [(of_x + of_hidden).tanh()],
    "rnn_relu": lambda of_x, of_hidden, _: [(of_x + of_hidden).relu()],
}


def _step(gates: _Gates, of_x: Tensor, state: _State, weight: Tensor, bias: Any) -> list[Tensor]:
    of_hidden, dtype = linear(state[0], weight, bias), working_dtype(of_x.dtype)
    require(of_x.ndim == 2 and of_x.shape == of_hidden.shape)
    wide = gates(of_x.to(dtype), of_hidden.to(dtype), [each.to(dtype) for each in state])
    require(wide[-1].shape == state[-1].shape)
    return [each.to(of_x.dtype) for each in wide]


def _cell(
    gates: _Gates,
    x: Tensor,
    state: Any,
    x_weight: Tensor,
    weight: Tensor,
    x_bias: Tensor | None = None,
    bias: Tensor | None = None,
) -> Any:
    states = state if gates is _lstm else [state]
    require(x.shape[-1:] == x_weight.shape[1:] and states[0].shape[-1:] == weight.shape[1:])
    require(states[0].shape == states[-1].shape)
    result = _step(gates, linear(x, x_weight, x_bias), states, weight, bias)
    return tuple(result) if gates is _lstm else result[0]


def _sweep(
    gates: _Gates,
    x: Tensor,
    batches: list[int],
    state: _State,
    parameters: list[Tensor],
    has_biases: bool,
    is_reversed: bool,
) -> tuple[Tensor, _State]:
    """One layer in one direction. At each time, only the first so many sequences take a step."""
    x_weight, weight, *others = parameters
    x_bias, bias = (others.pop(0), others.pop(0)) if has_biases else (None, None)
    order = slice(None, None, -1 if is_reversed else 1)
    outputs = []
    for of_x in linear(x, x_weight, x_bias).split_with_sizes(batches)[order]:
        count = len(of_x)
        new = _step(gates, of_x, [each[:count] for each in state], weight, bias)
        if others:  # An LSTM's projection.
            new[0] = linear(new[0], others[0])
        outputs.append(new[0])
        if count < len(state[0]):
            new = [torch.cat([each, old[count:]]) for each, old in zip(new, state, strict=True)]
        state = new
    return torch.cat(outputs[order]), state


def _layers(
    gates: _Gates,
    x: Tensor,
    batches: list[int],
    state: Any,
    parameters: list[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> tuple[Tensor, ...]:
    """`x` is packed: it has the batch of each time in turn."""
    states, directions = state if gates is _lstm else [state], 1 + bidirectional
    require(batches and all(each.shape[:2] == (layers * directions, batches[0]) for each in states))
    share = len(parameters) // (layers * directions)
    finals = []
    for layer in range(layers):
        if layer and train and dropout:
            x = torch.dropout(x, dropout, True)
        outputs = []
        for i in range(layer * directions, (layer + 1) * directions):
            own, start = parameters[i * share : (i + 1) * share], [each[i] for each in states]
            output, final = _sweep(gates, x, batches, start, own, has_biases, i % directions == 1)
            outputs.append(output)
            finals.append(final)
        x = torch.cat(outputs, 1)
    return x, *map(torch.stack, zip(*finals, strict=True))


def _packed(gates: _Gates, x: Tensor, batches: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    return _layers(gates, x, batches.tolist(), *arguments)


def _padded(gates: _Gates, x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    *settings, batch_first = arguments
    require(x.ndim == 3)
    x = x.transpose(0, 1) if batch_first else x
    output, *finals = _layers(gates, x.flatten(0, 1), [x.shape[1]] * len(x), *settings)
    output = output.view(*x.shape[:2], output.shape[1])
    return output.transpose(0, 1) if batch_first else output, *finals


for _name, _gates in _GATES.items():
    for _form, _function in (("_cell.default", _cell), (".input", _padded), (".data", _packed)):
        takes_early(_name + _form)(functools.partial(_function, _gates))
