"""One rank's exact sum of arrays: two levels for each element, and digits for what they refuse."""

import contextlib
import math
import sys
from typing import Any, NamedTuple

from .. import _built_in, _core, _dtypes
from .._hosts import host_of
from . import _buffers
from ._buffers import numpy
from ._digits import SparseSums, carry

LABEL = "Accumulator.add: x"
WORD_BITS = 32  # of `refused`, which samebits/accumulate.h describes with the levels


class Form(NamedTuple):
    """What all the arrays of one sum on one rank share."""

    dtype: str
    shape: tuple[int, ...]
    device: str


def form_of(array: Any) -> Form:
    device = str(array.device) if _buffers.is_tensor(array) else "cpu"
    return Form(_dtypes.name_of(array.dtype), tuple(array.shape), device)


class Levels:
    """Its arrays have the framework and the device of `like`."""

    def __init__(self, form: Form, like: Any) -> None:
        self.form, self.count, self.host = form, math.prod(form.shape), host_of(like)
        self.is_float = "float" in form.dtype
        self.is_tensor = _buffers.is_tensor(like)
        # They outlive the call, and so must not be tensors of inference mode.
        mode = sys.modules["torch"].inference_mode if self.is_tensor else contextlib.nullcontext
        with mode(False):
            self.levels = self.zeros(like, (2, self.count), "float64" if self.is_float else "int64")
            self.refused = self.zeros(like, (1 + -(-self.count // WORD_BITS),), "int32")
            self.any_refused = self.refused[:1]
        self.exported = [self._export(each) for each in (self.levels, self.refused)]
        self.rest = SparseSums(form.dtype)
        self.is_partial = False  # Something failed before it had kept all the refused terms.

    def can_serve(self, form: Form, like: Any) -> bool:
        return self.form == form and self.host is host_of(like) and not self.is_partial

    def zeros(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        array = self.host.empty("Accumulator", like, shape, dtype)
        array[...] = 0
        return array

    def _export(self, array: Any) -> Any:
        return sys.modules["torch"].utils.dlpack.to_dlpack(array) if self.is_tensor else array

    def to_own(self, array: Any) -> Any:
        """A NumPy array as one like the levels."""
        return self.host.from_numpy(self.levels, array)

    def add(self, x: Any) -> None:
        """Takes a tensor or a native NumPy array of its form."""
        host = host_of(x)
        stream = host.stream(x)
        exported = host.export(LABEL, x, stream, False)
        if not _buffers.is_tensor(x):
            exported = x = numpy.ascontiguousarray(x)
        elif not x.is_contiguous():
            x = x.contiguous()
            exported = host.export(LABEL, x, stream, False)
        # An interrupt is raised as the library returns, when the levels have already changed.
        self.is_partial, was_partial = True, self.is_partial
        try:
            _core.accumulate(exported, self.exported[0], self.exported[1], stream or 0)
        except (TypeError, ValueError):  # A refusal writes nothing.
            self.is_partial = was_partial
            raise
        if self.any_refused.item():
            self._keep_refused(x)
        self.is_partial = was_partial

    def place_refused(self) -> None:
        """Comes between the last `add` and `marks` or `as_digits`."""
        self.is_partial = True
        self.rest.place()
        self.is_partial = False

    def _keep_refused(self, x: Any) -> None:
        eights = self.host.to_numpy(self.refused)[1:].view(numpy.uint8)
        (places,) = eights.nonzero()
        rows, bits = numpy.unpackbits(eights[places, None], axis=1, bitorder="little").nonzero()
        indices, host = places[rows] * 8 + bits, host_of(x)
        self.refused[...] = 0
        # A sum of one widens any type, and keeps subnormals where the thread would flush them.
        values = _built_in.op("sum")(
            x.reshape(1, -1)[:, host.from_numpy(x, indices)], 0, dtype="float64"
        )
        self.rest.add(indices, host.to_numpy(values))

    def marks(self, start: int, stop: int) -> Any:
        """For each of those elements, whether some of its sum is in digits."""
        marks = self.zeros(self.levels, (stop - start,), "bool")
        marks[self.to_own(self.rest.indices_between(start, stop) - start)] = True
        return marks

    def as_digits(self, indices: Any) -> Any:
        """A row for each element: the digits of its whole sum, and then 1 if that is not finite."""
        levels = self.host.to_numpy(self.levels[:, self.to_own(indices)])
        is_finite = numpy.isfinite(levels[0])
        table = numpy.zeros((len(indices), self.rest.digits.shape[1] + 1), numpy.int64)
        digits, table[:, -1] = table[:, :-1], ~is_finite
        self.rest.copy_to(digits, indices)
        (rows,) = is_finite.nonzero()
        for level in levels:
            self.rest.add_to_rows(table, rows, level[rows])
        carry(digits)
        return self.to_own(table)

    def clear(self) -> None:
        self.levels[...] = 0
        self.any_refused.item()  # This waits, since the next add may be on another stream.
        self.rest = SparseSums(self.form.dtype)
