"""This module opens the new file that an export is written to."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from stepscope.data import Json
from stepscope.errors import BadInput


@contextmanager
def new_file(target: Path) -> Iterator[TextIO]:
    """Open a file that must not exist yet, and remove it again if writing fails."""
    try:
        file = target.open("x", encoding="utf-8", newline="")
    except FileExistsError:
        raise BadInput(f"{target}: already exists, and is left as it is; name a new file") from None
    except OSError as error:
        raise BadInput(f"{target}: {error.strerror}") from error
    try:
        with file:
            yield file
    except BaseException:
        target.unlink()
        raise


def write_line(file: TextIO, value: Json) -> None:
    file.write(json.dumps(value) + "\n")  # in ASCII, so that no reader takes U+2028 for the end of a line
