"""Reductions and elementwise ops with a known flaw are caught, and the flaw is named."""

import ctypes
import itertools
import shutil
import subprocess

import numpy as np
import pytest
import samebits
from audit_support import LIKE, findings_of, sum_in_parts
from samebits.audit import check

SOURCE = """
#include <float.h>
#include <math.h>
static float maximum(float a, float b) {
    return isnan(a) || a > b || (a == b && signbit(b)) ? a : b;
}
static float plain(float a, float b) { return a > b ? a : b; }
#define KERNEL(name, start, step)                                   \\
    void name(const float* x, long rows, long n, float* out) {      \\
        for (; rows--; x += n) {                                    \\
            float m = start;                                        \\
            for (long i = 0; i < n; i++) m = step;                  \\
            *out++ = m;                                             \\
        }                                                           \\
    }
KERNEL(sound, x[0], maximum(m, x[i]))
KERNEL(on_fmaxf, x[0], fmaxf(m, x[i]))
KERNEL(on_comparison, x[0], plain(m, x[i]))
KERNEL(from_lowest, -FLT_MAX, maximum(m, x[i]))
KERNEL(bad_tail, x[0], n > 8 && i >= n / 8 * 8 && isnan(x[i]) ? m : maximum(m, x[i]))
KERNEL(no_tail, x[0], n > 32 && i >= n / 32 * 32 ? m : maximum(m, x[i]))
"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    compiler = shutil.which("cc") or pytest.skip("no C compiler")
    path = tmp_path_factory.mktemp("mutants") / "mutants.so"
    command = [compiler, "-shared", "-fPIC", "-xc", "-", "-o", path, "-lm"]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    library = ctypes.CDLL(str(path))

    def kernel_of(name):
        def kernel(x, axis):
            rows = np.ascontiguousarray(np.moveaxis(x, axis, -1))
            if rows.shape[-1] == 0:
                raise ValueError("empty")
            out = np.empty(rows.shape[:-1], np.float32)
            sizes = map(ctypes.c_long, (out.size, rows.shape[-1]))
            library[name](rows.ctypes, *sizes, out.ctypes)
            return out

        return kernel

    return kernel_of


def test_a_sound_kernel_passes(compiled):
    cell = check(compiled("sound"), op="max", like=LIKE)
    assert cell["traits"]["nan"] == "propagates NaN"
    assert cell["traits"]["empty"] == "raises an error"


def test_fmaxf_follows_another_rule(compiled):
    found = findings_of(compiled("on_fmaxf"), "max")
    assert (found["nan"].kind, found["nan"].summary) == ("other rule", "With a NaN, it skips NaN.")
    assert found["nan"].input == "[nan, 1.0] gives 1.0; the table gives nan"
    assert found.keys() <= {"nan", "zeros"}


def test_a_comparison_depends_on_position(compiled):
    found = findings_of(compiled("on_comparison"), "max")
    assert {trait: each.kind for trait, each in found.items()} == {"nan": "fault", "zeros": "fault"}
    assert "depends on position" in found["nan"].summary
    assert found["nan"].input == "[nan, 1.0] gives 1.0\n[1.0, nan] gives nan"
    assert "depends on order" in found["zeros"].summary


def test_a_start_from_the_lowest_float(compiled):
    found = findings_of(compiled("from_lowest"), "max")
    assert list(found) == ["infinity"]
    assert "lowest finite value" in found["infinity"].summary
    assert found["infinity"].input.startswith("[-inf] gives -3.40")


def test_a_nan_lost_in_the_tail(compiled):
    found = findings_of(compiled("bad_tail"), "max")
    assert {trait: each.kind for trait, each in found.items()} == {"nan": "fault"}
    assert "only in the tail, the last 1 of 9 elements" in found["nan"].summary


def test_a_tail_that_is_never_read(compiled):
    found = findings_of(compiled("no_tail"), "max")
    assert found["values"].kind == "fault"
    assert "the last 1 of 33 elements" in found["values"].summary


def replacing_at(position, is_lost, substitute, op, *, only=lambda x: True):
    """The op, but for one position, at which it misreads some values."""

    def kernel(x, axis):
        rows = np.moveaxis(x, axis, -1).copy()
        if only(x) and rows.shape[-1] > position:
            place = rows[..., position : position + 1]
            place[is_lost(place)] = substitute
        return getattr(samebits, op)(rows, -1)

    return kernel


@pytest.mark.parametrize(
    "position", [63, 128, 161, 255, 768, 1024, 1536, 2048, 3072, 4095, 32769, 39936]
)
def test_a_nan_lost_at_one_edge(position):
    found = findings_of(replacing_at(position, np.isnan, 1, "max"), "max")
    assert {trait: each.kind for trait, each in found.items()} == {"nan": "fault"}
    assert f"nan at {position}] gives 1.0" in found["nan"].input


def test_a_nan_lost_at_one_edge_of_a_whole_tensor():
    kernel = replacing_at(128, np.isnan, 1, "max", only=lambda x: x.ndim == 1)
    assert "nan at 128] alone gives 1.0" in findings_of(kernel, "max")["nan"].input


@pytest.mark.parametrize(
    ("op", "dtype", "trait", "is_lost"),
    [
        ("min", "float32", "zeros", lambda x: x == 0),
        ("sum", "float32", "infinity", np.isinf),
        ("any", "bool", "values", lambda x: x),
    ],
)
def test_another_value_lost_at_one_edge(op, dtype, trait, is_lost):
    found = findings_of(replacing_at(256, is_lost, 0, op), op, LIKE.astype(dtype))[trait]
    assert found.kind == "fault" and " at 256]" in found.input


@pytest.mark.parametrize(
    ("trait", "dtype", "parts_for"),
    [
        ("batch", "float32", lambda slices, length, axis: max(1, 8 // slices)),
        ("batch", "float32", lambda slices, length, axis: 4 if slices < 132 else 1),
        ("batch", "float32", lambda slices, length, axis: 1 + (slices < 132 and length > 8192)),
        ("batch", "float16", lambda slices, length, axis: 4 if slices < 132 else 1),
        ("layout", "float16", lambda slices, length, axis: 1 + (axis == 0 and slices > 1)),
    ],
    ids=["by_batch", "unless_full", "if_long", "narrow_output", "down_columns"],
)
def test_a_split_sum_is_caught_where_the_same_bits_are_demanded(trait, dtype, parts_for):
    kernel, like = sum_in_parts(parts_for), LIKE.astype(dtype)
    check(kernel, "sum", like, allow=["rounding"])
    with pytest.raises(AssertionError, match="rounding: The bits change with the") as raised:
        check(kernel, "sum", like, allow=["rounding"], same_bits=[trait])
    assert ("layout." if trait == "layout" else "number of slices") in str(raised.value)
    reproducer = str(raised.value).partition("To reproduce the first:\n")[2]
    assert len(reproducer) < 5000
    with pytest.raises(AssertionError, match="should be the same"):
        exec(reproducer, {"kernel": kernel})


def test_a_sum_in_a_fixed_order_has_the_same_bits_though_it_rounds():
    kernel = sum_in_parts(lambda slices, length, axis: 4)
    cell = check(kernel, "sum", LIKE, allow=["rounding"], same_bits=["batch", "layout"])
    assert cell["traits"]["batch"] == cell["traits"]["layout"] == "same bits"
    assert cell["worst_ulps"] > 1


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_float16_accumulator_only_rounds(dtype):
    def kernel(x, axis):
        padded = np.insert(x, 0, 0, axis)
        return np.cumsum(padded, axis, np.float16).take(-1, axis).astype(dtype)

    found = findings_of(kernel, "sum", LIKE.astype(dtype))
    assert {each.kind for each in found.values()} == {"rounding"}
    assert "adds in float16" in found["accuracy"].summary


@pytest.mark.parametrize("threads", [4, 32, 256])
def test_ties_broken_by_thread(threads):
    def kernel(x, axis):
        order = np.argsort(np.arange(x.shape[axis]) % threads, kind="stable")
        return order[np.argmax(x.take(order, axis), axis)]

    found = findings_of(kernel, "argmax")
    assert found["ties"].kind == "fault"
    assert "With a tie, the result depends on position" in found["ties"].summary


def test_ties_that_always_go_to_the_last_are_no_fault():
    found = findings_of(lambda x, axis: samebits.argmax(x, axis, last=True), "argmax")
    assert {each.kind for each in found.values()} == {"other rule"}
    assert "picks the last" in found["ties"].summary


@pytest.mark.parametrize("op", ["max", "argmax", "argmin"])
def test_flushed_subnormals_are_no_fault(op):
    def kernel(x, axis):
        return getattr(samebits, op)(np.where(abs(x) < 2.0**-126, np.copysign(0, x), x), axis)

    found = findings_of(kernel, op)
    assert {trait: each.kind for trait, each in found.items()} == {"subnormals": "other rule"}


def test_another_divisor_is_not_rounding():
    found = findings_of(lambda x, axis: samebits.var(x, axis, ddof=1), "var")
    assert found["values"].kind == "other rule"
    assert "fault" not in {each.kind for each in found.values()}


@pytest.mark.parametrize("buffers", [1, 2, 3, 4])
def test_an_output_left_unwritten(buffers):
    """TVM takes two buffers in turn. A new one may hold zero, which is the right sum."""

    def new_kernel():
        outputs = {}

        def kernel(x, axis):
            shape = x.sum(axis).shape
            new = [np.zeros(shape, np.float32) for _ in range(buffers)]
            output = next(outputs.setdefault(shape, itertools.cycle(new)))
            if x.size:
                output[...] = samebits.sum(x, axis)
            return output.copy()

        return kernel

    found = findings_of(new_kernel(), "sum")
    assert {trait: each.kind for trait, each in found.items()} == {"empty": "fault"}
    assert "depends on the call before" in found["empty"].summary
    with pytest.raises(AssertionError):
        exec(found["empty"].reproducer, {"kernel": new_kernel()})


def test_an_output_of_which_only_the_first_element_is_written():
    outputs = {}

    def kernel(x, axis):
        result = np.array(samebits.sum(x, axis))
        if x.size:
            outputs[result.shape] = result.copy()
        else:
            result.flat[1:] = outputs[result.shape].flat[1:]
        return result

    assert "depends on the call before" in findings_of(kernel, "sum")["empty"].summary


def test_an_empty_slice_that_should_be_refused():
    def kernel(x, axis):
        return samebits.max(x, axis, initial=-np.inf)

    found = findings_of(kernel, "max")
    assert {trait: each.kind for trait, each in found.items()} == {"empty": "other rule"}


@pytest.mark.parametrize(
    ("op", "dtype", "output"),
    [
        ("argmax", "float32", "uint8"),
        ("count_nonzero", "float32", "int8"),
        ("max", "int64", "int32"),
        ("max", "int32", "float32"),
        ("sum", "bool", "bool"),
        ("sum", "int32", "int8"),
        ("sum", "int32", "float32"),
    ],
)
def test_an_output_type_that_is_too_narrow(op, dtype, output):
    def kernel(x, axis):
        return np.asarray(getattr(samebits, op)(x, axis)).astype(output)

    with pytest.raises(AssertionError, match="departs from the row"):
        check(kernel, op, LIKE.astype(dtype), allow=["rounding"])


@pytest.mark.parametrize(
    ("op", "output"), [("sum", "int8"), ("prod", "int32"), ("argmax", "int32"), ("any", "uint8")]
)
def test_an_output_type_that_wraps_or_holds_the_result(op, output):
    def kernel(x, axis):
        return np.asarray(getattr(samebits, op)(x, axis)).astype(output)

    assert check(kernel, op, LIKE.astype("int8"))["findings"] == []


@pytest.mark.parametrize(("op", "dtype"), [("max", "int32"), ("any", "bool"), ("all", "bool")])
def test_a_kernel_that_reads_only_the_first_block(op, dtype):
    def kernel(x, axis):
        return getattr(samebits, op)(np.moveaxis(x, axis, 0)[:2048], 0)

    found = findings_of(kernel, op, LIKE.astype(dtype))["values"]
    assert found.kind == "fault" and "2049 times" in found.input


@pytest.mark.parametrize("op", ["sum", "mean", "var", "std", "norm", "prod", "logsumexp"])
def test_an_error_of_a_percent_is_not_rounding(op):
    found = findings_of(lambda x, axis: getattr(samebits, op)(x, axis) * np.float32(0.99), op)
    assert found["values"].kind == "other rule" and "accuracy" not in found
    assert "fault" not in {each.kind for each in found.values()}


def test_a_wrong_value_in_one_layout_is_a_fault():
    def kernel(x, axis):
        return samebits.sum(x, axis) * np.float32(1 if x.flags.c_contiguous else 0.99)

    assert findings_of(kernel, "sum")["layout"].kind == "fault"


def test_clamped_inputs_are_not_rounding():
    def kernel(x, axis):
        return samebits.sum(np.where(np.isinf(x), x, x.clip(-1e30, 1e30)), axis)

    assert findings_of(kernel, "sum")["overflow"].kind == "other rule"


def test_a_wrong_shape_in_one_layout():
    def kernel(x, axis):
        return samebits.max(x, axis, keepdims=not x.flags.c_contiguous)

    assert findings_of(kernel, "max")["layout"].kind == "fault"


def test_operand_order():
    found = findings_of(lambda a, b: np.where(a > b, a, b), "maximum")
    assert found["nan"].summary == "With a NaN, the result depends on operand order."


def test_a_kernel_that_ignores_strides():
    def kernel(x, axis):
        return samebits.max(np.ndarray(x.shape, x.dtype, x if x.base is None else x.base), axis)

    assert findings_of(kernel, "max")["layout"].kind == "fault"
