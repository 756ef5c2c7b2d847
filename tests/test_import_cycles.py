"""No source files import each other in a circle, not even inside a function or for type checking."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def cycle_in(*packages):
    """The modules of one cycle, each of which imports the next, or an empty list."""
    graph = grimp.build_graph(*packages, cache_dir=None)
    importers = {module: graph.find_modules_that_directly_import(module) for module in graph.modules}
    try:
        TopologicalSorter(importers).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_the_source_has_no_import_cycle():
    assert cycle_in("stepscope", "stepscope_adapters", "stepscope_tui", "train_local") == []


@pytest.mark.parametrize("block", ["if True:", "def later():", "if TYPE_CHECKING:"])
def test_a_cycle_is_found_wherever_its_import_stands(tmp_path, monkeypatch, block):
    files = {
        "__init__": "",
        "a": "from circular import b",
        "b": "import circular.c",
        "c": f"from typing import TYPE_CHECKING\n{block}\n    from .a import b",
    }
    (tmp_path / "circular").mkdir()
    for name, source in files.items():
        (tmp_path / f"circular/{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert set(cycle_in("circular")) == {"circular.a", "circular.b", "circular.c"}
