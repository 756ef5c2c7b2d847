"""Lays out the folders of one workspace from its template, each as an overlay or as a copy."""

import time
from collections.abc import Collection
from pathlib import Path

from stepscope_adapters.sandbox import overlays, trees
from stepscope_adapters.sandbox.templates import Template
from stepscope_adapters.sandbox.trees import Tree


def to_overlay(template: Template) -> set[str]:
    """The names of the originals that are too large to copy, where they need not be."""
    large = {name: original for name, original in template.originals.items() if not original.is_small}
    return {name for name, original in large.items() if overlays.can_show(original.path)}


class Layers:
    """`Layers` holds the trees of one workspace, which bubblewrap finds under their names in `home`."""

    def __init__(self, template: Template, home: Path, overlaid: Collection[str]) -> None:
        """Blocks. Raises `Fault` or `OSError`."""
        for folder in (home, home / "tmp", home / "shm"):
            folder.mkdir()
        self.trees: dict[str, Tree] = {}
        for name, original in template.originals.items():
            if name not in overlaid:
                trees.clone(original.path, home / name)
                self.trees[name] = Tree(original, home / name)
        lower = {name: template.originals[name].path for name in overlaid}
        self._overlays = overlays.Overlays(home, lower) if lower else None
        if mounts := self._overlays:
            try:
                for name in lower:
                    self.trees[name] = Tree(template.originals[name], mounts.path(name), mounts.upper(name))
                    self.trees[name].copy_up()
            except OSError:
                mounts.close()
                raise
        self.made_ns = time.time_ns()

    @property
    def enter(self) -> list[str]:
        """What to put before bubblewrap."""
        return self._overlays.enter if self._overlays else []

    def close(self) -> None:
        if self._overlays:
            self._overlays.close()
