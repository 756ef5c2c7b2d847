"""This module defines how a video should look, and which part of the attempts it shows."""

from dataclasses import dataclass
from pathlib import Path

from stepscope_tui.monitor import theme

FULL_HD, HD = (1920, 1080), (1280, 720)


def default_size(file: Path) -> tuple[int, int]:
    """A GIF is for a web page, where its bytes count."""
    return HD if file.suffix.lower() == ".gif" else FULL_HD


@dataclass(frozen=True)
class ClipOptions:
    """`ClipOptions` holds the options of `stepscope record`."""

    speed: float = 1
    layout: str = "pages"
    size: tuple[int, int] = FULL_HD
    title: str = ""
    start: float = 0
    end: float | None = None
    """Both are seconds on the attempts' own clock."""
    hold: float = 1
    """How many seconds the last frame stays, at any speed."""
    light: bool = False

    @property
    def theme(self) -> str:
        return theme.LIGHT if self.light else theme.DARK

    @property
    def scale(self) -> float:
        """Return the size against full HD."""
        return min(max(self.size) / FULL_HD[0], min(self.size) / FULL_HD[1])
