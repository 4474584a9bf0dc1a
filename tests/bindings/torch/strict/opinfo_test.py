"""PyTorch's own OpInfo samples and error inputs, under strict().

Results and gradients are held to plain PyTorch's types and shapes and to its float64 values. Where
there is a GPU, they must have the CPU's bits there too.

By default a seeded few samples of each op run. SAMEBITS_TEST_SAMPLES=all, or a number, takes more.
SAMEBITS_TEST_SHARD=3/16 runs the fourth of sixteen parts.
"""

import contextlib
import functools
import itertools
import os
import random
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
import torch
from opinfo_lists import (
    COVERED_ELSEWHERE,
    LIMITS,
    MUST_WORK,
    NOT_RUN,
    RANDOM,
    TIED,
    UNDEFINED_VALUES,
    WITH_STATISTICS,
)
from samebits.torch import StrictError, digest, strict
from samebits.torch._strict import dispatch, register
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

# The import would otherwise forbid the other tests to set PyTorch's flags.
with torch.backends.__allow_nonbracketed_mutation():
    from more_opinfos import MORE_INFOS
    from torch.testing._internal.common_methods_invocations import op_db

SAMPLES = os.environ.get("SAMEBITS_TEST_SAMPLES", "2")
SHARD, SHARDS = map(int, os.environ.get("SAMEBITS_TEST_SHARD", "0/1").split("/"))
TYPES = (torch.float32, torch.bfloat16, torch.int32)
# Both relative and absolute. The samples' values are mostly between -9 and 9.
TOLERANCES = {torch.float64: 1e-7, torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}

Call = tuple[tuple[Any, ...], dict[str, Any]]


def name_of(info: Any) -> str:
    return f"{info.name}.{info.variant_test_name}".rstrip(".")


def is_in(pattern: str, name: str) -> bool:
    """The pattern is a list of expressions. An op's name also stands for its variants."""
    return re.fullmatch(f"({'|'.join(pattern.split())})(\\..*)?", name) is not None


def short_name(op: Any) -> str:
    name = op.overloadpacket.__name__
    return name if name.endswith("__") else name.removesuffix("_")


INFOS = {name_of(info): info for info in (*op_db, *MORE_INFOS) if not is_in(NOT_RUN, name_of(info))}


@functools.cache
def names_with_a_class() -> set[str]:
    dispatch.install()
    return {short_name(op) for op in (*register.SERVED, *register.EARLY, *register.LEFT)}


def must_work(info: Any) -> bool:
    names = {info.name.removeprefix("nn.functional."), info.aten_name}
    return is_in(MUST_WORK, name_of(info)) or bool(names & names_with_a_class())


def copied(call: Call, device: str = "cpu", widened: bool = False) -> Call:
    """Copies whole storages, so that strides and offsets stay."""

    def copy(x: Tensor) -> Tensor:
        dtype = torch.float64 if widened and x.is_floating_point() else x.dtype
        whole = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage()).to(device, dtype, copy=True)
        view = whole.as_strided(x.shape, x.stride(), x.storage_offset())
        return view.detach().requires_grad_(x.requires_grad)

    args, kwargs = (
        [moved(each, copy) for each in call[0]],
        {name: moved(each, copy) for name, each in call[1].items()},
    )
    if widened and kwargs.get("dtype") in TOLERANCES:
        kwargs["dtype"] = torch.float64
    return tuple(args), kwargs | ({"device": device} if "device" in kwargs else {})


def moved(argument: Any, copy: Callable[[Tensor], Tensor]) -> Any:
    has_tensors = any(isinstance(leaf, Tensor) for leaf in tree_leaves(argument))
    return tree_map_only(Tensor, copy, argument) if has_tensors else argument


def results_of(function: Callable[..., Any], call: Call) -> list[Any]:
    """The results, then the gradients of a weighted sum of them."""
    results = tree_leaves(function(*call[0], **call[1]))
    inputs, outputs = (
        [x for x in each if isinstance(x, Tensor) and x.requires_grad]
        for each in (tree_leaves(call), results)
    )
    if not (inputs and outputs):
        return results
    weights = [
        torch.tensor([1, -0.75, 0.375, 1.625, -1.25, 0.875, 2], dtype=y.dtype, device=y.device)
        .expand(y.numel() // 7 + 1, 7)
        .flatten()[: y.numel()]
        .view(y.shape)
        for y in outputs
    ]
    return [*results, *torch.autograd.grad(outputs, inputs, weights, materialize_grads=True)]


reached: set[str] = set()


@contextlib.contextmanager
def noting_what_is_reached() -> Iterator[None]:
    def note(frame: Any, event: str, _: Any) -> None:
        if frame.f_code.co_name == "kernel" and frame.f_code.co_filename == dispatch.__file__:
            reached.add(short_name(frame.f_locals["op"]))

    outer = sys.gettrace()
    sys.settrace(note)
    try:
        yield
    finally:
        sys.settrace(outer)


def strict_results_of(function: Callable[..., Any], call: Call) -> list[Any]:
    torch.default_generator.manual_seed(0)
    with strict():
        return results_of(function, call)


def kinds(results: list[Any]) -> list[Any]:
    return [(x.dtype, x.shape) if isinstance(x, Tensor) else type(x) for x in results]


def bits(results: list[Any]) -> list[str]:
    return [digest(x) if isinstance(x, Tensor) else repr(x) for x in results]


def expect_near(found: Any, plain: Any, wide: Any, least_tolerance: float, what: str) -> None:
    """Near float64's or PyTorch's value, or at most twice as far off as PyTorch's worst one."""
    if not isinstance(found, Tensor):
        assert found == plain or repr(found) == repr(plain), what
    elif found.dtype not in TOLERANCES:
        assert digest(found) == digest(plain), f"{what}: {found} and not {plain}"
    elif found.numel():
        tolerance = max(TOLERANCES[found.dtype], least_tolerance)
        if not isinstance(wide, Tensor) or wide.shape != found.shape:
            wide = plain
        found, plain, wide = (x.detach().double() for x in (found, plain, wide))
        good = (found - wide).abs() <= 2 * (plain - wide).abs().nan_to_num(0, 0, 0).max()
        for wanted in (wide, plain):
            good |= torch.isclose(found, wanted, tolerance, tolerance, equal_nan=True)
        assert good.all(), f"{what}: {found[~good]} and not {wide[~good]} or {plain[~good]}"


def expect_plain_values(info: Any, call: Call, dtype: torch.dtype, found: Any, plain: Any) -> None:
    if is_in(RANDOM, name_of(info)) or call[1].get("dropout_p"):
        return
    try:
        wide = results_of(info.op, copied(call, widened=True))
    except (RuntimeError, TypeError):  # A dtype= argument may not fit float64 inputs.
        wide = plain
    has_ties = is_in(TIED, name_of(info)) and call[0][0].unique().numel() < call[0][0].numel()
    is_unordered = info.name == "topk" and call[0][4:] == (False,)
    if (has_ties or is_unordered) and bits(found) != bits(plain):
        found, plain, wide = ([each[0].flatten().sort().values] for each in (found, plain, wide))
    for place, triple in enumerate(zip(found, plain, wide, strict=False)):
        expect_near(*triple, TOLERANCES.get(dtype, 0), f"result or gradient {place}")


def expect_the_same_on_a_gpu(info: Any, call: Call, on_cpu: list[Any]) -> None:
    try:
        on_gpu = strict_results_of(info.op, copied(call, "cuda"))
    except (RuntimeError, TypeError, ValueError):
        # PyTorch lacks some types there, and wants some arguments on the CPU.
        try:
            results_of(info.op, copied(call, "cuda"))
        except (RuntimeError, TypeError, ValueError):
            return
        raise
    torch.cuda.synchronize()  # A sample may ask for a copy that does not wait.
    assert kinds(on_gpu) == kinds(on_cpu), "the GPU's types or shapes"
    for place, (x, y) in enumerate(zip(on_gpu, on_cpu, strict=True)):
        if bits([x]) != bits([y]):
            x, y = (torch.as_tensor(each).detach().cpu() for each in (x, y))
            differ = (x != y) & ~x.isnan() | (x.signbit() != y.signbit()) | x.isnan() ^ y.isnan()
            message = f"{x[differ][:4].tolist()} on the GPU, {y[differ][:4].tolist()} on the CPU"
            raise AssertionError(f"result or gradient {place}: {message}")


def expect_the_same_in_place(info: Any, call: Call, found: list[Any]) -> None:
    with torch.no_grad():
        try:
            results_of(info.inplace_variant, copied(call))
        except (RuntimeError, TypeError, ValueError):
            return  # The result does not fit the input.
        written = strict_results_of(info.inplace_variant, copied(call))[0]
    if kinds([written]) == kinds(found[:1]):
        assert bits([written]) == bits(found[:1]), "the form that works in place"


def check_sample(info: Any, call: Call, dtype: torch.dtype) -> None:
    try:
        plain = results_of(info.op, copied(call))
    except (RuntimeError, IndexError):
        return  # PyTorch has no gradient for it, or one that fails.
    if is_in(WITH_STATISTICS, name_of(info)):
        plain[1:3] = [each.float() for each in plain[1:3]]
    fresh = copied(call)
    with noting_what_is_reached():
        found = strict_results_of(info.op, fresh)
    assert kinds(found) == kinds(plain), f"{kinds(found)} and not {kinds(plain)}"
    if is_in(UNDEFINED_VALUES, name_of(info)):
        return
    expect_plain_values(info, call, dtype, found, plain)
    if info.inplace_variant and not is_in(RANDOM, name_of(info)):
        expect_the_same_in_place(info, call, found)
    if torch.cuda.is_available():
        expect_the_same_on_a_gpu(info, call, found)


def check_error(info: Any, call: Call, wanted: type[Exception], pattern: str) -> None:
    """The call is not copied, since some errors are about memory that its tensors share."""
    try:
        info.op(*call[0], **call[1])
    except wanted as error:
        if not re.search(pattern, str(error)):
            return
    else:
        return
    try:
        strict_results_of(info.op, call)
    except StrictError:
        raise
    except Exception as error:
        assert isinstance(error, wanted) and re.search(pattern, str(error)), (
            f"{error!r} and not {wanted.__name__}: {pattern}"
        )
    else:
        raise AssertionError(f"no {wanted.__name__}: {pattern}")


def call_of(sample: Any) -> Call:
    return (sample.input, *sample.args), sample.kwargs


def some_of(samples: Any, seed: str) -> list[Any]:
    if SAMPLES == "all":
        return list(samples)
    first = list(itertools.islice(samples, 25 * int(SAMPLES)))  # Some ops have thousands.
    return random.Random(seed).sample(first, min(int(SAMPLES), len(first)))


def checks_of(info: Any) -> Iterator[tuple[Call, Callable[[], None]]]:
    """OpInfo's own methods would inspect the stack for each sample, which takes longer than it."""
    for dtype in TYPES:
        torch.default_generator.manual_seed(0)
        if info.supports_dtype(dtype, "cpu"):
            has_gradient = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
            samples = info.sample_inputs_func(
                info, "cpu", dtype, requires_grad=has_gradient and dtype.is_floating_point
            )
            for call in map(call_of, some_of(samples, f"{name_of(info)} {dtype}")):
                yield call, functools.partial(check_sample, info, call, dtype)
    if info.error_inputs_func:
        for each in some_of(info.error_inputs_func(info, "cpu"), name_of(info)):
            call = call_of(each.sample_input)
            wanted = each.error_type, each.error_regex or ""
            yield call, functools.partial(check_error, info, call, *wanted)


def described(call: Call) -> str:
    def brief(x: Tensor) -> str:
        return f"{str(x.dtype).removeprefix('torch.')}{list(x.shape)}"

    return str(tree_map_only(Tensor, brief, call)).replace("'", "")[:300]


@functools.cache
def faults_of(name: str) -> list[str]:
    info, faults = INFOS[name], []
    limits = [reason for names, reason in LIMITS if is_in(names, name)]
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng([]):
        for call, check in checks_of(info):
            try:
                check()
            except StrictError as error:
                if not must_work(info):
                    break
                if not any(re.search(reason, str(error)) for reason in limits):
                    refusal = re.sub(r" at \S+:\d+|\. strict\(unknown.*", "", str(error))
                    faults.append(f"refused: {refusal}, for {described(call)}")
            except Exception as error:
                faults.append(f"{type(error).__name__}: {str(error)[:400]}, for {described(call)}")
    return faults


@pytest.mark.parametrize("name", sorted(INFOS)[SHARD::SHARDS])
def test_samples(name: str) -> None:
    if faults := faults_of(name):
        pytest.fail("\n".join([f"{len(faults)} of {name}:", *faults[:3]]), pytrace=False)


if SHARDS == 1:

    def test_each_replacement_is_reached_by_a_sample_or_has_a_test_of_its_own() -> None:
        for name in INFOS:
            faults_of(name)
        unreached = {short_name(op) for op in (*register.SERVED, *register.EARLY)} - reached
        for test, names in COVERED_ELSEWHERE.items():
            assert (Path(__file__).parent / test).exists()
            unreached = {name for name in unreached if not is_in(names, name)}
        assert not unreached, " ".join(sorted(unreached))
