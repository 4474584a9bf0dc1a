"""The exact sum of all the arrays that any rank adds."""

import importlib
import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from .. import _built_in, _dtypes
from . import _buffers
from ._agreement import Agreement
from ._all_reduce import all_reduce
from ._buffers import numpy
from ._engines import Engine, engine_of
from ._levels import LABEL, Form, Levels, form_of
from ._reduce import reduce
from ._strict import outside_strict

# `finish` goes in rounds, which bounds the memory that it takes. A round grows with the ranks.
ROUND_ELEMENTS, LEAST_SHARE_ELEMENTS = 1 << 20, 1 << 12
ROUND_DIGITS = 1 << 20
NOTHING_ADDED = "Accumulator.finish: nothing was added; wanted an array on at least one rank"
CUT_SHORT = "Accumulator.finish: an add was cut short, so the sum is dropped"

_Result = TypeVar("_Result")


def _result_type(levels: Levels, dtype: Any) -> str:
    """The type that `sum` would give for `dtype`. Refuses a `dtype` that `sum` refuses."""
    nothing = levels.host.empty("Accumulator", levels.levels, (0,), levels.form.dtype)
    return _dtypes.name_of(_built_in.op("sum")(nothing, dtype=dtype).dtype)


def _outline(x: Any) -> tuple[Any, ...]:
    """A quick stand-in for `form_of`: if two arrays agree in this, they have the same Form."""
    return type(x), getattr(x, "dtype", None), getattr(x, "shape", None), getattr(x, "device", None)


class _Alone:
    """The collective steps of `finish`, for a rank that has no others."""

    size = 1

    def reduce(self, op: str, rows: Any, dtype: str) -> Any:
        inputs = rows if isinstance(rows, tuple) else (rows,)
        return _built_in.op(op)(*inputs, axis=0, dtype=dtype)

    def all_reduce(self, x: Any, op: str) -> Any:
        return x

    def run(self, step: Callable[..., _Result], *arguments: Any) -> _Result:
        return step(*arguments)


class _Together(_Alone):
    def __init__(self, group: Any, agreement: Agreement) -> None:
        self.group, self.agreement, self.size = group, agreement, agreement.engine.size

    def reduce(self, op: str, rows: Any, dtype: str) -> Any:
        return reduce(_built_in.op(op), rows, 0, self.group, dtype=dtype)

    def all_reduce(self, x: Any, op: str) -> Any:
        return all_reduce(x, op, self.group)

    def run(self, step: Callable[..., _Result], *arguments: Any) -> _Result:
        """A local step, whose failure on one rank raises on all."""
        with self.agreement.local():
            result = step(*arguments)
        self.agreement.settle()
        return result


class _Rounding:
    """Rounds all the ranks' sums into one result. The constructor allocates, and sends nothing."""

    def __init__(self, levels: Levels, dtype: Any) -> None:
        self.levels, self.dtype = levels, _result_type(levels, dtype)
        levels.place_refused()
        self.result = levels.host.empty("Accumulator", levels.levels, (levels.count,), self.dtype)

    def run(self, ranks: _Alone, has_digits: bool) -> Any:
        levels = self.levels
        step = max(ROUND_ELEMENTS, ranks.size * LEAST_SHARE_ELEMENTS)
        for start in range(0, levels.count, step):
            stop = min(start + step, levels.count)
            self.result[start:stop] = self._sum_of_levels(ranks, levels.levels[:, start:stop])
            if has_digits:
                self._correct(ranks, start, stop)
        return levels.host.finish(
            "Accumulator", levels.levels, self.result.reshape(levels.form.shape)
        )

    def _sum_of_levels(self, ranks: _Alone, rows: Any) -> Any:
        if self.levels.is_float:
            return ranks.reduce("sum", rows, self.dtype)
        if "float" in self.dtype:
            weights = self.levels.to_own(numpy.array([1, 2.0**64]))
            return ranks.reduce("vecdot", (rows, weights), self.dtype)
        # A sum that wraps has the low bytes of the int64.
        words = ranks.reduce("sum", rows[:1], "int64")
        return words.view(self.result.dtype)[:: 8 // _buffers.size_of(self.dtype)]

    def _correct(self, ranks: _Alone, start: int, stop: int) -> None:
        """Rounds again each element for which some rank has digits."""
        levels = self.levels
        marks = ranks.all_reduce(ranks.run(levels.marks, start, stop), "any")
        marked = ranks.run(lambda: start + levels.host.to_numpy(marks).nonzero()[0])
        step = ROUND_DIGITS // levels.rest.digits.shape[1]
        for first in range(0, len(marked), step):
            indices = marked[first : first + step]
            table = ranks.all_reduce(ranks.run(levels.as_digits, indices), "sum")
            ranks.run(self._round_digits, indices, table)

    def _round_digits(self, indices: Any, table: Any) -> None:
        """Where a rank has an infinity or a NaN, the levels have decided already."""
        to_own = self.levels.to_own
        weights = to_own(self.levels.rest.weights())
        rounded = _built_in.op("vecdot")(table[:, :-1], weights, axis=-1, dtype=self.dtype)
        is_finite = table[:, -1] == 0
        self.result[to_own(indices)[is_finite]] = rounded[is_finite]


def _empty_like_another_ranks(is_tensor: bool, is_on_gpu: bool) -> Any:
    if not is_tensor:
        return numpy.empty(0)
    torch = importlib.import_module("torch")
    return torch.empty(0, device="cuda" if is_on_gpu and torch.cuda.is_available() else "cpu")


class Accumulator:
    """Holds the exact sum of the arrays that any rank adds, in about 16 bytes an element.

    `group` is a torch.distributed process group or an mpi4py communicator. None is the default
    process group, or this process alone while there is none. It serves one thread at a time.
    """

    __module__ = "samebits.distributed"

    def __init__(self, group: Any = None) -> None:
        self._group = group
        self._levels: Levels | None = None
        self._has_added = False
        self._last_outline: tuple[Any, ...] = ()
        self._error: Exception | None = None
        self._engine()  # This refuses a bad group.

    def _engine(self) -> Engine | None:
        """None if this rank is alone."""
        dist = sys.modules.get("torch.distributed")
        if self._group is None and not (dist and dist.is_available() and dist.is_initialized()):
            return None
        engine = engine_of(self._group, self._levels and self._levels.levels)
        return engine if engine.size > 1 else None

    def add(self, x: Any) -> None:
        """Adds a NumPy array or PyTorch tensor, which is not kept. No other rank takes part.

        Until `finish`, all must have one shape, type and device. Among several ranks an error is
        held back, for `finish` to raise on all of them.
        """
        try:
            x = x.detach() if _buffers.is_tensor(x) and x.requires_grad else x
            if self._levels and self._has_added and _outline(x) == self._last_outline:
                self._levels.add(x)
            else:
                self._check_and_add(x)
        except Exception as error:
            if self._engine() is None:
                raise
            self._error = self._error or error

    def _check_and_add(self, x: Any) -> None:
        x = _buffers.checked(LABEL, x)
        form, levels = form_of(x), self._levels
        if levels and self._has_added:
            for name, found, wanted in zip(
                ("type", "shape", "device"), form, levels.form, strict=True
            ):
                if found != wanted:
                    raise (TypeError if name == "type" else ValueError)(
                        f"{LABEL} has the {name} {found}; "
                        f"wanted {wanted}, as the earlier arrays have"
                    )
        else:
            levels = self._levels_for(form, x)
        levels.add(x)
        self._has_added, self._last_outline = True, _outline(x)

    def _levels_for(self, form: Form, like: Any) -> Levels:
        """Levels of zeros for that form. Those of the last sum are used again if they fit."""
        if not (self._levels and self._levels.can_serve(form, like)):
            self._levels = None  # Their memory may be needed for the new ones.
            self._levels = Levels(form, like)
        return self._levels

    @outside_strict
    def finish(self, *, dtype: Any = None) -> Any:
        """Gives every rank the bits of `sum(stack(all that any rank added), 0, dtype=dtype)`.

        Every rank must call it, also one that added nothing. It leaves the accumulator empty, for
        the next sum; among several ranks, even if it raises.
        """
        if engine := self._engine():
            try:
                return self._finish_together(Agreement(engine, "Accumulator.finish"), dtype)
            finally:
                self._clear()
        if not (self._levels and self._has_added):
            raise ValueError(NOTHING_ADDED)
        if self._levels.is_partial:
            self._clear()
            raise RuntimeError(CUT_SHORT)
        result = _Rounding(self._levels, dtype).run(_Alone(), self._levels.rest.has_terms())
        self._clear()
        return result

    def _clear(self) -> None:
        if self._levels and self._has_added:
            self._levels.clear()
        self._has_added, self._error = False, None

    def _finish_together(self, agreement: Agreement, dtype: Any) -> Any:
        # The transport follows the arrays' device, which a rank that added nothing does not yet
        # know. `reduce` compares it later.
        del agreement.facts["the transport"]
        agreement.error, mine = self._error, self._levels if self._has_added else None
        if mine and mine.is_partial:
            agreement.error = self._error or RuntimeError(CUT_SHORT)
        adders, with_digits = agreement.begin(bool(mine), bool(mine and mine.rest.has_terms()))
        if not adders:
            raise ValueError(NOTHING_ADDED)
        described = self._first_adders(agreement.engine) if adders < agreement.engine.size else None

        def prepare() -> _Rounding:
            levels = mine or self._levels_like(described)
            agreement.facts |= {"the type": levels.form.dtype, "the shape": str(levels.form.shape)}
            rounding = _Rounding(levels, dtype)
            agreement.facts["dtype"] = rounding.dtype
            return rounding

        ranks = _Together(self._group, agreement)
        return ranks.run(prepare).run(ranks, with_digits > 0)

    def _first_adders(self, engine: Engine) -> Any:
        """The type, shape and device of the lowest rank that added, and whether it has tensors."""
        text = b""
        if self._levels and self._has_added:
            text = json.dumps([*self._levels.form, self._levels.is_tensor]).encode()
        longest = max(engine.collect_numbers(len(text)))
        return json.loads(next(row for row in engine.collect(text.ljust(longest)) if row.strip()))

    def _levels_like(self, described: Any) -> Levels:
        """For a rank that added nothing. It keeps the framework and device of its last sum."""
        dtype, shape, device, is_tensor = described
        if self._levels:
            like = self._levels.refused
        else:
            like = _empty_like_another_ranks(is_tensor, device != "cpu")
        return self._levels_for(Form(dtype, tuple(shape), form_of(like).device), like)
