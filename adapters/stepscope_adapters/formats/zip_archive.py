"""This module reads the JSON entries of a zip file, within limits on what they expand to."""

import copy
import io
import sys
import zipfile
import zlib
from typing import Any

from stepscope.errors import BadInput
from stepscope_adapters.formats.partial_json import MAX_BYTES, text_of, value_of

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_EXPANDED = 4 * 2**30
MAX_ENTRIES = 100_000

_ZSTANDARD = 93

DAMAGE = (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, ValueError, RuntimeError, OverflowError)
"""What reading a damaged archive raises, beside OSError."""


def check_limits(archive: zipfile.ZipFile) -> None:
    """Check the archive by the sizes that it states. `entry` reads no further than those."""
    entries = archive.infolist()
    if len(entries) > MAX_ENTRIES:
        raise BadInput(f"has more than {MAX_ENTRIES:,} entries, the limit")
    for info in entries:
        if info.file_size > MAX_BYTES:
            raise BadInput(f"its entry {info.filename} expands past {MAX_BYTES // 2**20} MB, the limit")
    if sum(info.file_size for info in entries) > MAX_EXPANDED:
        raise BadInput(f"expands past {MAX_EXPANDED // 2**30} GB, the limit")


def entry(archive: zipfile.ZipFile, name: str) -> Any:
    info = archive.getinfo(name)
    if info.compress_type == _ZSTANDARD:
        data = _zstandard(archive, info)
    elif info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(info) as stream:
            data = stream.read(info.file_size + 1)
    else:
        raise zipfile.BadZipFile(f"compression method {info.compress_type} is not one that Inspect uses")
    return value_of(text_of(data))


def _zstandard(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """`zipfile` would stop after the first of several frames, and expand that one without a bound."""
    raw = copy.copy(info)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, info.compress_size
    del raw.CRC  # it is of the expanded bytes
    with archive.open(raw) as stream, zstd.ZstdFile(io.BytesIO(stream.read(MAX_BYTES))) as frames:
        data: bytes = frames.read(info.file_size + 1)
    if len(data) != info.file_size or zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile("its size or checksum is wrong")
    return data
