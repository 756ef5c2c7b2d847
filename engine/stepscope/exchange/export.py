"""This module defines the formats that `stepscope export` writes, but for ATIF, which an adapter brings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stepscope.errors import BadInput
from stepscope.exchange.training_data import decisions, final_pages
from stepscope.store import delete_and_copy
from stepscope.store.reader import StoreReader


@dataclass(frozen=True)
class ExportRequest:
    """A request names the runs to export, and how training data is to be split."""

    store: StoreReader
    run_ids: Sequence[str]
    split: str
    test_share: float


@dataclass(frozen=True)
class ExportFormat:
    """An export format writes runs to a path that does not exist yet."""

    suffix: str
    """By default the export is named after its first run, with this ending."""
    write: Callable[[ExportRequest, Path], str]
    """It returns what to tell the user."""
    is_folder: bool = False


def _store(request: ExportRequest, target: Path) -> str:
    run_id, *others = request.run_ids
    if others:
        raise BadInput("a store is exported one run at a time")
    delete_and_copy.export(request.store.path, run_id, target)
    return f"Run {run_id} is in {target}."


def _decisions(request: ExportRequest, target: Path) -> str:
    return decisions.write(request.store, request.run_ids, target, request.split, request.test_share)


def _final_pages(request: ExportRequest, target: Path) -> str:
    return final_pages.write(request.store, request.run_ids, target)


FORMATS = {
    "sqlite": ExportFormat(".db", _store),
    "decisions": ExportFormat("-decisions.jsonl", _decisions),
    "done-check": ExportFormat("-done-check.jsonl", _final_pages),
}
