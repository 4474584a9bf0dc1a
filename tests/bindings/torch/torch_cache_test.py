"""torch.compile's caches on disk do not replay the gradients of another release."""

import importlib
from concurrent.futures import ThreadPoolExecutor

import pytest

torch = pytest.importorskip("torch")

from samebits import _derivatives  # noqa: E402
from samebits.torch import _cache_tag  # noqa: E402
from torch._dynamo.utils import counters  # noqa: E402
from torch._inductor import config  # noqa: E402


def compiled_gradient():
    """As in a new process. It runs on a thread, since PyTorch may keep its settings for each."""

    def gradient():
        torch.compiler.reset()
        x = torch.zeros(2, requires_grad=True)
        with config.patch({"cpp.vec_isa_ok": False}):
            torch.compile(lambda x: torch.ops.samebits.exp(x))(x).backward(torch.ones(2))
        return x.grad.tolist()

    with ThreadPoolExecutor() as pool:
        return pool.submit(gradient).result()


def test_a_changed_derivative_is_compiled_again(tmp_path, monkeypatch, request):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    hits = counters["aot_autograd"]["autograd_cache_hit"]
    assert compiled_gradient() == compiled_gradient() == [1, 1]
    assert counters["aot_autograd"]["autograd_cache_hit"] == hits + 1

    request.addfinalizer(lambda: importlib.reload(_cache_tag))
    with monkeypatch.context() as upgrade:
        (tmp_path / "upgraded.py").write_text("other source")
        upgrade.setattr(_derivatives, "__file__", str(tmp_path / "upgraded.py"))
        upgrade.setitem(_derivatives.DERIVATIVES, "exp", [lambda x: x])
        importlib.reload(_cache_tag)
        assert compiled_gradient() == [0, 0]
