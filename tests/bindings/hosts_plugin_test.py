"""The adapters keep a built-in op whose name a plugin takes, and skip a row that they cannot read.

No plugin can be unloaded, so each test has a process of its own.
"""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import samebits
from samebits import _adapters

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin.c"
START = """
import numpy as np, samebits
x = np.float32([-1, 0, 2])
powers = samebits.exp(x)
for name in "exp", "vecdot", "nancumsum", "rolling", "grouped":
    samebits.load_plugin(f"{name}.so")
assert samebits.exp(x) == samebits.vecdot(x) == 1
"""
CHECKS = {
    "torch": """
        import samebits.torch, torch
        ops, leaf = torch.ops.samebits, torch.tensor(x, requires_grad=True)
        ops.exp(leaf).sum().backward()
        assert ops.exp(leaf).tolist() == leaf.grad.tolist() == powers.tolist()
        assert ops.vecdot(leaf, leaf) == 5
        assert ops.exp(leaf.detach().neg()._neg_view()).tolist() == powers.tolist()""",
    "jax": """
        import jax, samebits.jax as sj
        assert sj.exp(x).tolist() == jax.vmap(jax.grad(sj.exp))(x).tolist() == powers.tolist()
        assert sj.vecdot(x, x) == 5""",
    "dask": """
        import dask.array as da
        assert samebits.matmul(da.from_array(x, 1), x).compute() == 5""",
    "xarray": """
        import samebits.xarray, xarray as xr
        array = xr.DataArray(x, {"group": ("time", [0, 1, 0])}, "time")
        assert array.samebits.dot(array) == array.samebits.weighted(array).sum() == 5
        assert array.samebits.cumsum().values.tolist() == [-1, -1, 1]
        assert array.samebits.groupby("group").sum().values.tolist() == [1, 0]
        windows = array.samebits.rolling(time=2, min_periods=1)
        assert windows.sum().values.tolist() == [-1, -1, 2]""",
    "tvm_ffi": """
        import samebits.tvm, tvm_ffi
        find = tvm_ffi.get_global_func
        assert np.from_dlpack(find("samebits.exp")(x)).tolist() == powers.tolist()
        assert np.from_dlpack(find("samebits.vecdot")(x, x)) == 5""",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugins")
    for name in ("exp", "vecdot", "nancumsum", "rolling", "grouped"):
        source = EXAMPLE.read_text().replace('"count_negative"', f'"{name}"')
        source = source.replace('"example"', f'"takes_{name}"')
        command = ["cc", "-shared", "-fPIC", f"-I{samebits.include_path()}", "-xc", "-"]
        subprocess.run([*command, "-o", path / f"{name}.so"], input=source, text=True, check=True)
    return path


@pytest.mark.parametrize("host", CHECKS)
def test_a_plugin_does_not_replace_a_built_in_op(folder, host):
    pytest.importorskip(host)
    package = str(Path(samebits.__file__).resolve().parents[1])
    code = f"import sys; sys.path.insert(0, {package!r})" + START + textwrap.dedent(CHECKS[host])
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)


def test_a_row_is_served_by_its_rules_and_not_by_its_kind():
    row = samebits.describe("vecdot")
    rule, option = row["input_rules"][0], row["options"][0]
    assert _adapters.is_known(row | {"kind": "new", "cuts": "new"})
    for change in (
        {"shape_rule": "new"},
        {"output_type": "new"},
        {"input_rules": [rule, rule | {"role": "new"}]},
        {"input_rules": [rule, rule | {"type_rule": "new"}]},
        {"options": [option | {"kind": "other"}]},
    ):
        assert not _adapters.is_known(row | change), change
