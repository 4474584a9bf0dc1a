"""The package's modules import each other in one direction only."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import samebits

PACKAGE = Path(samebits.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(module):
    """Imports inside functions count too. A package is named by its __init__."""
    names = []
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            source = importlib.util.resolve_name(relative, module.rpartition(".")[0])
            for name in (f"{source}.{each.name}" for each in node.names):
                is_module = {name, f"{name}.__init__"} & {*MODULES, "samebits._core"}
                names.append(name if is_module else source)
    return {each for name in names for each in (name, f"{name}.__init__") if each in MODULES}


def test_there_is_no_cycle():
    graph = {module: imported_by(module) for module in MODULES}
    assert "samebits._dask.reduction" in graph["samebits._dask.__init__"]
    graphlib.TopologicalSorter(graph).prepare()
