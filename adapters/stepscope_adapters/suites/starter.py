"""Writes the starter suite, with the files that its tasks name."""

import os
from pathlib import Path

from stepscope.errors import BadInput

_TEMPLATE = Path(__file__).with_suffix("")
_FILES = "starter"


def suite_path(place: Path) -> Path:
    """`place` is a folder, or the suite's own name."""
    return place if place.suffix.lower() == ".toml" else place / "suite.toml"


def write(suite: Path) -> list[Path]:
    """Return what was written, the suite first."""
    for path in (suite, suite.parent / _FILES):
        if os.path.lexists(path):
            raise BadInput(f"{path}: already exists, so nothing was written; name another folder")
    # An installer may have compiled the template's Python files.
    sources = [path for path in (_TEMPLATE / _FILES).rglob("*.*") if path.suffix != ".pyc"]
    copies = {suite.parent / source.relative_to(_TEMPLATE): source for source in sorted(sources)}
    copies = {suite: _TEMPLATE / "suite.toml", **copies}
    try:
        for target, source in copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                file.write(source.read_bytes())
    except OSError as error:
        raise BadInput(f"{error.filename or suite}: cannot be written: {error.strerror}") from error
    return list(copies)
