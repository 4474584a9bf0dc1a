"""The block itself: what it covers, what it refuses, and what it leaves behind."""

import inspect
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from samebits.torch import StrictError, digest, override, strict
from samebits.torch._strict import refusals

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def cancelling(device="cpu"):
    """Their sum is 1, and PyTorch's is 0."""
    return torch.tensor([1e30, 1, -1e30], device=device)


def is_strict():
    return {1: True, 0: False}[cancelling().sum().item()]


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


def switches():
    return (
        torch._C._dispatch_tls_local_include_set().raw_repr(),
        torch._C._dispatch_tls_local_exclude_set().raw_repr(),
        torch.is_grad_enabled(),
        torch.backends.mha.get_fastpath_enabled(),
        torch._dynamo.eval_frame._stance,
    )


@pytest.mark.parametrize("device", DEVICES)
def test_a_refusal_names_the_op_the_line_and_the_reason(device):
    with strict(), pytest.raises(StrictError) as raised:
        line = next_line()
        torch.special.bessel_j0(cancelling(device))
    assert f"aten.special_bessel_j0 at {__file__}:{line}: " in str(raised.value)
    assert "not known to give the same bits" in str(raised.value)


def test_a_served_op_gives_its_own_reason():
    with strict(), pytest.raises(StrictError, match=r"aten\.exp at .*float64"):
        cancelling().double().exp()


def test_a_refusal_from_inside_pytorchs_modules_names_the_callers_line():
    with strict(), pytest.raises(StrictError) as raised:
        line = next_line()
        torch.nn.Tanh()(cancelling().double())
    assert f"{__file__}:{line}: " in str(raised.value)


@pytest.mark.parametrize("device", DEVICES)
def test_a_refusal_in_the_backward_pass_names_its_node(device):
    y = torch.special.i0(torch.ones(1, device=device, requires_grad=True))
    with strict(), pytest.raises(StrictError, match=rf"special_i1 at {__file__}:.*I0Backward"):
        y.backward()


def test_a_refused_call_writes_nothing():
    x = torch.ones(2)
    with strict():
        for call in (x.i0_, lambda: torch.i0(x, out=x)):
            with pytest.raises(StrictError):
                call()
    assert x.tolist() == [1, 1]


def test_a_refused_batch_norm_leaves_its_running_statistics():
    x, mean, variance = torch.arange(6.0).view(3, 2), torch.zeros(2), torch.ones(2)
    with strict(), pytest.raises(StrictError):
        torch.batch_norm_update_stats(x, mean, variance, 0.5)
    assert (mean.tolist(), variance.tolist()) == ([0, 0], [1, 1])


@pytest.mark.parametrize("device", DEVICES)
def test_a_refused_call_draws_no_random_numbers(device):
    own, rates = torch.Generator(device), torch.ones(9, device=device)
    default = torch.cuda.default_generators[0] if rates.is_cuda else torch.default_generator
    for given, used in ((None, default), (own, own)):
        before = used.get_state()
        with strict(), pytest.raises(StrictError):
            torch.poisson(rates, given)
        assert torch.equal(used.get_state(), before)


@pytest.mark.parametrize("device", DEVICES)
def test_a_random_call_that_overwrites_its_input_draws_what_any_other_does(device):
    def draws(device, chances_of):
        x = torch.full((99,), 0.5, device=device)
        with strict():
            torch.manual_seed(0)
            return digest(x.bernoulli_(chances_of(x)), torch.rand(3))

    assert draws(device, lambda x: x) == draws("cpu", torch.clone)


def test_a_refused_collective_does_not_run():
    import torch.distributed as dist

    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    try:
        x, total = torch.ones(2), torch.zeros(2)
        with strict(), pytest.raises(StrictError, match="reduce_scatter"):
            dist.reduce_scatter(total, [x])
    finally:
        dist.destroy_process_group()
    assert total.tolist() == [0, 0]


@pytest.mark.filterwarnings("ignore")
def test_a_custom_op_does_not_run_if_it_is_refused_and_runs_once_with_a_warning():
    calls = []

    @torch.library.custom_op("context_test::note", mutates_args=["x"], device_types="cpu")
    def note(x: torch.Tensor) -> None:
        calls.append(x.tolist())

    with strict(), pytest.raises(StrictError):
        note(torch.ones(1))
    assert calls == []
    with strict(unknown="warn"):
        note(torch.ones(1))
    assert calls == [[1]]


@pytest.mark.parametrize("device", DEVICES)
def test_overlapping_arguments_are_treated_as_in_pytorch(device):
    x = torch.arange(12.0, device=device)
    with strict():
        with pytest.raises(RuntimeError, match="single memory location"):
            x[6:9].add_(x[5:8], alpha=2)
        x[5:7].add_(x[5:7], alpha=2)
        x[8::2].add_(x[9::2], alpha=2)
    assert x.tolist() == [0, 1, 2, 3, 4, 15, 18, 7, 26, 9, 32, 11]


def test_a_write_to_a_small_view_does_not_copy_all_of_its_storage(monkeypatch):
    x, copies_of, sizes = torch.zeros(8, 1000), refusals._copies, []

    def noting_sizes(arguments):
        args, kwargs = copies_of(arguments)
        sizes.extend(each.untyped_storage().nbytes() for each in args)
        return args, kwargs

    monkeypatch.setattr(refusals, "_copies", noting_sizes)
    with strict():
        x[3, :8].add_(x[3, :8], alpha=2)
        x[:, 0].add_(x[:, 1], alpha=2)
    assert sizes == [32, 32]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: x.cfloat().mean(), "in torch.complex64"),
        (lambda x: x.sum(dtype=torch.complex64), "in torch.complex64"),
        pytest.param(
            lambda x: x.nansum(dtype=torch.int64),
            "would hide the NaNs",
            marks=pytest.mark.skipif(torch.__version__ < "2.16", reason="PyTorch refuses it first"),
        ),
    ],
)
def test_a_refused_reduction_names_its_type(call, words):
    with strict(), pytest.raises(StrictError, match=words):
        call(torch.ones(3))


INTERRUPTED = """
import contextlib, torch
from unittest import mock
from samebits.torch import strict
from samebits.torch._strict import dispatch

with mock.patch.object(dispatch, "_early_kernel_of", side_effect=KeyboardInterrupt):
    with contextlib.suppress(KeyboardInterrupt), strict():
        raise SystemExit("not interrupted")
with strict():
    x = torch.tensor([[2.0**24, 1, -(2.0**24)]]).expand(2, 2, 3)
    print(torch.nn.functional.linear(x[..., :2], torch.ones(1, 2), x[0, 0, 2:]).sum().item())
"""


def test_a_first_block_that_is_interrupted_does_not_spoil_the_next():
    """Without our linear, PyTorch's would round the product before it adds the bias."""
    run = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert run.stdout == "4.0\n", run.stderr


def test_pytorchs_own_error_comes_first():
    with strict(), pytest.raises(RuntimeError, match="cannot be multiplied") as raised:
        torch.ones(2, 3) @ torch.ones(2, 3)
    assert not isinstance(raised.value, StrictError)


@pytest.mark.parametrize("device", DEVICES)
def test_warn_runs_on_and_lists_each_escape_once(device):
    x = torch.ones(1, device=device, requires_grad=True)
    with pytest.warns(RuntimeWarning) as said, strict(unknown="warn") as block:
        for _ in range(2):
            line = next_line()
            y = torch.special.i0(x)
        y.backward()
        assert is_strict()
    assert y == torch.special.i0(x) and x.grad == torch.special.i1(x)
    assert [each.op for each in block.escapes] == ["aten.i0", "aten.special_i1"]
    assert (block.escapes[0].file, block.escapes[0].line) == (__file__, line)
    assert (len(said), said[0].filename, said[0].lineno) == (2, __file__, line)


def test_warn_writes_once():
    x = torch.ones(1)
    with pytest.warns(RuntimeWarning), strict(unknown="warn"):
        x.i0_()
    assert x == torch.ones(1).i0()


def test_an_unknown_policy_is_refused():
    with pytest.raises(ValueError, match="'raise' or 'warn'"):
        strict(unknown="ignore")


def test_a_decorated_function_may_call_itself():
    @strict()
    def depths(count):
        """Its own words."""
        return [*(depths(count - 1) if count else ()), is_strict()]

    assert depths(2) == [True] * 3 and not is_strict()
    assert (depths.__name__, depths.__doc__) == ("depths", "Its own words.")


def test_a_decorated_generator_is_strict_only_while_it_runs():
    @strict()
    def answers():
        yield is_strict()
        yield is_strict()

    assert [(inside, is_strict()) for inside in answers()] == [(True, False)] * 2


def test_a_decorated_coroutine_is_refused():
    """Its body would run after the block had ended."""

    async def coroutine():
        pass

    async def generator():
        yield

    for function in (coroutine, generator):
        with pytest.raises(TypeError, match="async"):
            strict()(function)


def test_the_innermost_block_has_its_way():
    x = torch.ones(1)
    with strict():
        with pytest.warns(RuntimeWarning), strict(unknown="warn") as middle:
            with strict(), pytest.raises(StrictError):
                x.i0()
            x.i0()
        assert is_strict()
        with pytest.raises(StrictError):
            x.i0()
    assert len(middle.escapes) == 1


@pytest.mark.parametrize("order", [(strict, override), (override, strict)])
def test_override_changes_no_bits_of_it(order):
    def results():
        x = torch.arange(600.0).view(2, 6, 50).sin().requires_grad_()
        y = torch.nn.functional.group_norm(x, 2).softmax(-1).logsumexp(1).var()
        return digest(y, *torch.autograd.grad(y, x))

    with strict():
        wanted = results()
    with order[0](), order[1]():
        assert results() == wanted


def test_each_thread_needs_a_block_of_its_own():
    with ThreadPoolExecutor(1) as pool:
        with strict():
            assert not pool.submit(is_strict).result()
        assert pool.submit(strict()(is_strict)).result()


def test_the_blocks_of_two_threads_may_overlap():
    before, entered, may_leave = switches(), threading.Event(), threading.Event()

    @strict()
    def outlast():
        entered.set()
        may_leave.wait(60)
        return is_strict(), torch.backends.mha.get_fastpath_enabled()

    with ThreadPoolExecutor(1) as pool:
        with strict():
            result = pool.submit(outlast)
            entered.wait(60)
        may_leave.set()
        assert result.result() == (True, False)
    assert switches() == before


def test_a_compiled_function_runs_eagerly_inside_and_is_compiled_outside():
    def back_end(graph, inputs):
        return lambda x: [torch.tensor(-1.0)]

    compiled, x = torch.compile(lambda x: x.sum(), backend=back_end), cancelling()
    with strict():
        assert compiled(x) == 1
    assert compiled(x) == -1
    with strict():
        assert compiled(x) == 1
    assert compiled(x) == -1


@pytest.mark.filterwarnings("ignore")
def test_a_block_inside_a_compiled_function_does_not_escape_in_silence():
    def back_end(graph, inputs):
        is_summed = any(node.target == "sum" for node in graph.graph.nodes)
        return (lambda x: [torch.tensor(-1.0)]) if is_summed else graph

    @torch.compile(backend=back_end)
    def compiled(x):
        with strict():
            return x.sum()

    before = switches()
    with pytest.raises(RuntimeError, match="compile"):
        compiled(cancelling())
    assert switches() == before


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_modes_without_gradients_are_covered_either_way_round(mode):
    def product():
        return torch.nn.functional.linear(cancelling(), torch.ones(1, 3), torch.ones(1)).item()

    for outer, inner in ((mode, strict), (strict, mode)):
        with outer(), inner():
            assert is_strict() and product() == 2
            with pytest.raises(StrictError):
                torch.ones(1).i0()
        assert not is_strict()


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_torch_func_is_covered():
    with strict():
        assert torch.func.vmap(torch.sum)(cancelling().expand(2, 3)).tolist() == [1, 1]
        assert torch.func.grad(lambda w: (cancelling() * w).sum())(torch.tensor(1.0)) == 1
        _, slope = torch.func.jvp(torch.sum, (torch.ones(3),), (cancelling(),))
        assert slope == 1


def test_a_subclass_keeps_its_class():
    class Tagged(torch.Tensor):
        pass

    with strict():
        total = cancelling().as_subclass(Tagged).sum()
    assert type(total) is Tagged and total.item() == 1


def test_the_calls_that_a_wrapper_subclass_makes_are_covered():
    from torch.testing._internal.two_tensor import TwoTensor

    pair = TwoTensor(cancelling(), cancelling() * 2)
    with strict():
        total = pair.sum()
        with pytest.raises(StrictError):
            pair.i0()
    assert (total.a.item(), total.b.item()) == (1, 2)


def test_the_calls_that_a_dispatch_mode_passes_on_are_covered():
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False), strict():
        assert is_strict()


def test_tensors_without_data_pass():
    with strict():
        x = torch.ones(2, 3, device="meta")
        assert (x @ x.T).softmax(0).i0().shape == (2, 2)


def test_a_custom_ops_kernel_for_one_device_is_refused():
    @torch.library.custom_op("context_test::twice", mutates_args=(), device_types="cpu")
    def twice(x: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(x.numpy() * 2)

    with strict(), pytest.raises(StrictError, match=r"context_test\.twice"):
        twice(torch.ones(1))


def test_the_calls_of_a_custom_op_for_every_device_are_covered():
    @torch.library.custom_op("context_test::total", mutates_args=())
    def total(x: torch.Tensor) -> torch.Tensor:
        return x.sum()

    with strict():
        assert total(cancelling()) == 1


OTHER_LAYOUTS = {
    "coo": lambda x: x.to_sparse(),
    "csr": lambda x: x.to_sparse_csr(),
    "mkldnn": lambda x: x.to_mkldnn(),
    "nested": lambda x: torch.nested.nested_tensor([x, x]),
}
CALLS = {
    "sum": lambda x: x.sum(-1) if x.is_nested else x.sum(),
    "product": lambda x: x @ (x if x.is_nested else torch.ones(3, 3)),
    "linear": lambda x: torch.nn.functional.linear(x, torch.ones(3, 3)),
    "tanh": lambda x: x.tanh(),
    "add": lambda x: x.add(x, alpha=0.1),
    "add to dense": lambda x: torch.ones(3, 3).add_(x, alpha=0.1),
    "divide": lambda x: x / 3,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("layout", OTHER_LAYOUTS)
def test_other_layouts_raise(layout, call):
    """PyTorch asks some nested tensors for their sizes before we see the call, and fails itself."""
    x = OTHER_LAYOUTS[layout](torch.ones(3, 3))
    with strict(), pytest.raises(RuntimeError if x.is_nested else StrictError):
        CALLS[call](x)


def test_warn_lets_sparse_tensors_work():
    x = torch.ones(3, 3).to_sparse()
    with warnings.catch_warnings(action="ignore"), strict(unknown="warn"):
        assert (x @ torch.ones(3)).tolist() == [3, 3, 3]


def test_an_exception_leaves_everything_as_it_was():
    before = switches()
    for call in (lambda: 1 / 0, torch.ones(1).i0, lambda: torch.ones(2) @ torch.ones(3)):
        with pytest.raises((ZeroDivisionError, RuntimeError)), strict():
            call()
        assert switches() == before and not is_strict()


def test_nothing_changes_outside_the_block():
    def results():
        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(16, 2, 32)
        y = layer(torch.randn(5, 2, 16)).i0()
        return digest(y, *torch.autograd.grad(y.sum(), list(layer.parameters())))

    before = results()
    with warnings.catch_warnings(action="ignore"), strict(unknown="warn"):
        assert results() != before
    assert results() == before


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.float16])
def test_a_digest_tells_all_bits_apart_but_those_of_nans(dtype):
    x = torch.tensor([[0, 1], [torch.nan, 2]], dtype=dtype)
    flipped = x.clone()
    flipped.view(torch.uint8)[1, dtype.itemsize - 1] ^= 0x80
    assert digest(x) == digest(flipped) == digest(x.T.contiguous().T)
    flipped[0, 0] = -0.0
    others = [x, flipped, x.T, x.flatten(), x.nan_to_num(), x[:0], x[0, 0], x.bool(), x[:0].int()]
    assert len({*map(digest, others), digest(x, x)}) == len(others) + 1
    assert x[1, 0].isnan() and not x[1, 0].signbit()


def test_a_digest_tells_nan_from_the_lowest_number_of_a_type_with_one_nan():
    lowest, nan = torch.tensor([0xFF, 0x80], dtype=torch.uint8).view(torch.float8_e4m3fnuz)
    assert nan.isnan() and digest(lowest) != digest(nan)


def test_torch_func_gets_our_attention_and_not_one_that_pytorch_picks_by_device():
    def attend(x):
        return torch.nn.functional.scaled_dot_product_attention(x, x, x, is_causal=True)

    x = torch.randn(3, 2, 2, 9, 24, generator=torch.Generator().manual_seed(0))
    with strict():
        assert torch.equal(torch.vmap(attend)(x), torch.stack([attend(each) for each in x]))


def test_a_thread_that_flushes_subnormals_is_refused():
    torch.set_flush_denormal(True)
    try:
        with pytest.raises(StrictError, match="set_flush_denormal"), strict():
            pass
    finally:
        torch.set_flush_denormal(False)


def test_a_block_that_warns_runs_sparse_tensors_inside_one_that_raises():
    x = torch.eye(2).to_sparse()
    with strict():
        with warnings.catch_warnings(action="ignore"), strict(unknown="warn"):
            assert (x + x).to_dense().tolist() == [[2, 0], [0, 2]]
        with pytest.raises(RuntimeError, match="Sparse"):
            x + x


def test_meta_tensors_get_their_shapes():
    with strict():
        x = torch.empty(2, 3, device="meta")
        assert torch.cat([x, x]).triu().shape == (4, 3)
