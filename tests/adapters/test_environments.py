"""Every entry point of `stepscope.environments` is among those that the type checker sees."""

import inspect
import re

from stepscope import plugins
from stepscope_adapters import environments


def test_each_entry_point_is_held_to_an_interface():
    source = inspect.getsource(environments)
    modules = {name: module for module, name in re.findall(r"from (\S+) import (\w+)", source)}
    checked = {
        key: f"{modules[name]}:{name}" for key, name in re.findall(r"(\w+): [\w\[\]]+ = (\w+)", source)
    }
    assert checked == {key: point.value for key, point in plugins.installed("environments").items()}
