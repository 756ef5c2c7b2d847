"""This module gives a task's files to a page: through a field, a file chooser or a drop zone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stepscope.kinds.browser.driver import Refused
from stepscope.kinds.browser.page import FILE_CHOOSER, Action, Element, Operation, Page
from stepscope_adapters.chromium.actions import ask, on_screen
from stepscope_adapters.chromium.observation import Seen, Target
from stepscope_adapters.chromium.window import Window


def chosen_file(files: Sequence[Path], action: Action) -> Path:
    if not 1 <= (position := action.option or 0) <= len(files):
        raise Refused(f"there is no file {action.option}")
    return files[position - 1]


async def upload(window: Window, target: Target, file: Path, files: Sequence[Path]) -> None:
    """A field that takes many files keeps those that it holds."""
    taker = await ask(window, target, "aimFile")
    if "point" in taker:
        x, y = await on_screen(window, target, taker["point"])
        data = {"items": [], "files": [str(file)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            await window.send("Input.dispatchDragEvent", {"type": kind, "x": x, "y": y, "data": data})
        return
    kept = [other for other in files if other.name in taker["held"] and other != file]
    field = await window.handle(target.place.frame, target.node)
    await window.send("DOM.setFileInputFiles", {"objectId": field, "files": [*map(str, [*kept, file])]})


@dataclass(frozen=True)
class FileChooser:
    """`FileChooser` presents the chooser that a click has opened as a small page."""

    seen: Seen
    field: int
    """The browser's id of the file field behind it."""
    files: Sequence[Path]

    def page(self) -> Page:
        elements = [
            Element(index=1, role=FILE_CHOOSER, label="the file chooser", operations=[Operation.UPLOAD]),
            Element(index=2, role="button", label="Cancel", operations=[Operation.CLICK]),
        ]
        under, names = self.seen.page, [file.name for file in self.files]
        return Page(url=under.url, title=under.title, text="Choose a file", elements=elements, files=names)

    async def answer(self, action: Action) -> None:
        if action.operation is Operation.UPLOAD:
            files = [str(chosen_file(self.files, action))]
            await self.seen.window.send(
                "DOM.setFileInputFiles", {"backendNodeId": self.field, "files": files}
            )
        elif action.operation is not Operation.CLICK:
            raise Refused("a file chooser is open, and must be answered first")
