"""Deferred imports keep `--help` and completion quick: they read a command's flags, and never run it."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any


class DeferredName:
    """`DeferredName` stands in for an imported module, class or function, and imports it on first use."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._resolve()(*args, **keywords)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._resolve(), attribute)

    def _resolve(self) -> Any:
        return getattr(__import__(self._module, fromlist=[self._name]), self._name)


@contextmanager
def deferred_imports() -> Iterator[None]:
    """Each `from MODULE import NAME` in the block is put off until the name is called or looked into.

    A constant, an exception to catch or a class for `isinstance` must be reached through its module.
    """
    real_import = builtins.__import__

    def defer(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        # Another thread may be importing meanwhile.
        if not fromlist or not (globals or {}).get("__name__", "").startswith(f"{__package__}."):
            return real_import(name, globals, locals, fromlist, level)
        return SimpleNamespace(**{item: DeferredName(name, item) for item in fromlist})

    builtins.__import__ = defer
    try:
        yield
    finally:
        builtins.__import__ = real_import
