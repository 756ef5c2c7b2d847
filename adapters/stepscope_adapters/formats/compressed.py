"""Opens a file that may be compressed with Zstandard, as Codex's older rollouts are."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stepscope.errors import BadInput

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MAGIC = b"\x28\xb5\x2f\xfd"


@contextmanager
def opened(file: Path) -> Iterator[io.BufferedIOBase]:
    """Yield the expanded bytes. Raises `OSError`, or `BadInput` where they cannot be had."""
    with file.open("rb") as stream:
        if not stream.peek(len(_MAGIC)).startswith(_MAGIC):
            yield stream
            return
        try:
            with zstd.ZstdFile(stream) as expanded:
                yield expanded
        except (zstd.ZstdError, EOFError) as error:
            raise BadInput(f"is a Zstandard file that is cut off or damaged: {error}") from error


def is_expanding(stream: io.BufferedIOBase) -> bool:
    return isinstance(stream, zstd.ZstdFile)
