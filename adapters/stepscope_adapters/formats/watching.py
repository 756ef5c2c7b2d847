"""Follows files and folders in a thread, which the system tells of each change."""

import logging
import os
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import watchfiles

from stepscope.errors import BadInput, Fault
from stepscope.exchange import import_run
from stepscope.exchange.import_format import Format
from stepscope.store import connect
from stepscope_adapters.formats.discovery import Search
from stepscope_adapters.formats.follower import FileFollower

_TICK_SECONDS = 0.25
_Changes = queue.SimpleQueue[set[Path]]


@contextmanager
def following(
    db: Path, paths: Sequence[Path], formats: Sequence[Format]
) -> Iterator[tuple[str, Future[None]]]:
    """Yield the run, and a future that is done once the following has stopped. Raises what stopped it."""
    connect.check(db, write=True)
    for path in paths:
        if not (path.is_dir() or path.is_file()):
            raise BadInput(f"no file or folder at {path}, so it cannot be followed")
    search, stop = Search([path.resolve() for path in paths], formats, db), threading.Event()
    started: Future[str] = Future()
    with ThreadPoolExecutor(3, "follow") as threads:
        try:
            work = threads.submit(_follow, db, search, threads, started, stop)
            either: list[Future[Any]] = [started, work]
            wait(either, return_when="FIRST_COMPLETED")
            if started.done():
                yield started.result(), work
        finally:
            stop.set()
        work.result()


def _follow(
    db: Path, search: Search, threads: ThreadPoolExecutor, started: Future[str], stop: threading.Event
) -> None:
    changes = _Changes()
    folders = {path for path in search.paths if path.is_dir()}
    # A file's folder is watched, since the file may be replaced by another.
    parents = {path.parent for path in search.paths if path not in folders}
    watchers = [
        _watching(threads, paths, changes, stop, recursive=paths is folders)
        for paths in (folders, parents)
        if paths
    ]
    try:
        with import_run.importing(db) as (log, importer):
            follower = FileFollower(log, importer, search)
            obeyed = max(log.commands(follower.run_id), default=0)
            started.set_result(follower.run_id)
            follower.changed(search.paths)
            next_look = 0.0
            while not stop.is_set():
                with suppress(queue.Empty):
                    follower.changed(changes.get(not follower.work(), _TICK_SECONDS))
                if time.monotonic() >= next_look:
                    next_look = time.monotonic() + _TICK_SECONDS
                    follower.poll_companions()
                    for watcher in filter(Future.done, watchers):
                        watcher.result()
                    if any(it.name == "stop" for it in log.commands(follower.run_id, obeyed).values()):
                        break
    finally:
        stop.set()


def _watching(
    threads: ThreadPoolExecutor,
    paths: set[Path],
    changes: _Changes,
    stop: threading.Event,
    *,
    recursive: bool,
) -> Future[None]:
    """Return once the watch is set, so that no change falls between the first reading and that."""
    logging.getLogger("watchfiles").setLevel(logging.ERROR)
    batches = watchfiles.watch(
        *paths,
        watch_filter=None,
        debounce=100,
        step=40,
        stop_event=stop,
        rust_timeout=250,
        yield_on_timeout=True,
        recursive=recursive,
        ignore_permission_denied=True,
    )
    is_set = threading.Event()

    def pass_on() -> None:
        new_folders: set[Path] = set()
        try:
            for batch in batches:
                is_set.set()
                # A new folder may be filled before it is watched, so it is looked at once more.
                if changed := {Path(path) for _, path in batch} | new_folders:
                    changes.put(changed)
                added = (path for change, path in batch if change is watchfiles.Change.added)
                new_folders = set(map(Path, filter(os.path.isdir, added)))
        except (OSError, RuntimeError) as error:
            hint = "name fewer folders, or set WATCHFILES_FORCE_POLLING=1"
            raise Fault(f"cannot watch for changes ({error}); {hint}") from error
        finally:
            is_set.set()

    watcher = threads.submit(pass_on)
    is_set.wait()
    return watcher
