"""Puts files in a bucket. Content that is already there, by its SHA-256, is not sent again."""

import hashlib
import mimetypes
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from obstore.exceptions import BaseError

from stepscope.errors import BadInput
from stepscope.suite.files import file_hash
from stepscope_adapters.s3.bucket import Bucket

if TYPE_CHECKING:
    from obstore import ObjectMeta

How = Literal["sent", "copied", "kept"]

_AT_ONCE = 8
_MAX_NEIGHBOURS = 20_000
_ONE_PIECE_BYTES = 16 * 2**20
_TYPES = {"": "text/plain", ".db": "application/vnd.sqlite3", ".jsonl": "application/x-ndjson"}
# Only the built-in table is used, so that a file's type does not depend on the machine.
_USUAL_TYPES = mimetypes.MimeTypes().types_map[True]


@dataclass(frozen=True)
class _File:
    key: str
    path: Path
    sha256: str

    @property
    def content(self) -> tuple[str, str]:
        """A copy keeps its type, so that has to be equal too."""
        return self.sha256, content_type(self.key)


def content_type(key: str) -> str:
    suffix = posixpath.splitext(key)[1].lower()
    found = _TYPES.get(suffix) or _USUAL_TYPES.get(suffix, "application/octet-stream")
    return f"{found}; charset=utf-8" if found.startswith("text/") else found


def files_in(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def upload(bucket: Bucket, prefix: str, files: Mapping[str, Path], *, replace: bool = True) -> Counter[How]:
    """Put each file under its name below `prefix`. An object that stepscope did not write is never replaced.

    Those at the top go last, so that an index never names what is not there yet.
    """
    with bucket.explaining(), ThreadPoolExecutor(_AT_ONCE) as threads:
        wanted = [_File(posixpath.join(prefix, name), path, file_hash(path)) for name, path in files.items()]
        index = _RemoteIndex(bucket, prefix)
        present = dict(zip(wanted, threads.map(index.content, (file.key for file in wanted)), strict=True))
        due = [file for file in wanted if present[file] != file.content]
        for file in due:
            if file.key in index.inside and not (replace and present[file]):
                raise BadInput(
                    f"{bucket.address(file.key)}: already exists, and is left as it is; name another place"
                )
        index.forget(file.key for file in due)
        done: Counter[How] = Counter({"kept": len(wanted) - len(due)})
        for at_top in (False, True):
            equals = defaultdict(list)
            for file in due:
                if (posixpath.dirname(file.key) == prefix) == at_top:
                    equals[file.content].append(file)
            done.update(chain.from_iterable(threads.map(index.put, equals.values())))
    return done


class _RemoteIndex:
    """This lists what the bucket holds below the prefix, and beside it."""

    def __init__(self, bucket: Bucket, prefix: str) -> None:
        self._store = bucket.store
        self.inside = {found["path"]: found for found in self._listed(prefix)}
        beside: list[ObjectMeta] = []
        if prefix:
            with suppress(BaseError, OSError):  # the credentials may be for this prefix alone
                beside.extend(islice(self._listed(posixpath.dirname(prefix)), _MAX_NEIGHBOURS))
        self._by_size: dict[int, list[ObjectMeta]] = defaultdict(list)
        for found in ({found["path"]: found for found in beside} | self.inside).values():
            self._by_size[found["size"]].append(found)
        self._changing: set[str] = set()
        self._written: dict[tuple[str, str], str] = {}
        self._stated = cache(self._ask)

    def content(self, key: str) -> tuple[str, str] | None:
        return self._stated(key) if key in self.inside else None

    def forget(self, keys: Iterable[str]) -> None:
        self._changing.update(keys)

    def put(self, equals: list[_File]) -> list[How]:
        done: list[How] = []
        source = self._written.get(equals[0].content) or self._find(equals[0])
        for file in equals:
            done.append("copied" if source else "sent")
            if source:
                self._store.copy(source, file.key)
            else:
                attributes = {"Content-Type": content_type(file.key), "sha256": file.sha256}
                self._store.put(file.key, file.path, attributes=attributes, chunk_size=_ONE_PIECE_BYTES)
            source = self._written[file.content] = file.key
        return done

    def _find(self, file: _File) -> str | None:
        if not (candidates := self._by_size.get(file.path.stat().st_size)):
            return None
        with file.path.open("rb") as data:
            tag = hashlib.file_digest(data, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        for found in candidates:
            # Others may write beside the prefix, so there the server's own checksum must agree as well.
            key, trusted = found["path"], (found["e_tag"] or "").strip('"') == tag
            if (trusted or key in self.inside) and key not in self._changing:
                with suppress(BaseError, OSError):
                    if self._stated(key) == file.content:
                        return key
        return None

    def _ask(self, key: str) -> tuple[str, str] | None:
        attributes = self._store.get(key, options={"head": True}).attributes
        return (attributes["sha256"], attributes.get("Content-Type", "")) if "sha256" in attributes else None

    def _listed(self, prefix: str) -> Iterable["ObjectMeta"]:
        return chain.from_iterable(self._store.list(prefix or None, chunk_size=1000))
