"""This module defines the file that marks a folder as a publication and lists its artifacts."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from stepscope.data import Data

NAME = "stepscope.json"
BESIDE_PAGES = "../artifacts"


class Manifest(Data):
    """`Manifest` is the content of a published site's `stepscope.json`."""

    publication: Literal[1]
    run: str
    artifact_base: str
    """Where the frames point: a second origin, or `BESIDE_PAGES`."""
    artifacts: dict[
        Annotated[str, Field(pattern="^[0-9a-f]{64}$")],
        Annotated[str, Field(pattern=r"^attempts/[\w-]+\.html$")],
    ]
    """A page that plays each artifact, by its SHA-256."""

    @classmethod
    def parse(cls, content: bytes) -> "Manifest | None":
        try:
            return cls.model_validate_json(content)
        except ValidationError:
            return None

    @classmethod
    def of(cls, folder: Path) -> "Manifest | None":
        return cls.parse((folder / NAME).read_bytes()) if (folder / NAME).is_file() else None
