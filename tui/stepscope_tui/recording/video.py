"""Writes frames as an MP4 or a GIF. The file appears whole or not at all."""

import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from PIL import Image

from stepscope.errors import BadInput, Fault
from stepscope_adapters import install_hints
from stepscope_tui.recording.gif import Gif

FPS = 25
"""A frame lasts a whole number of hundredths of a second, which is all that a GIF can express."""


class Video(Protocol):
    """A video takes frames one by one, and writes them to its file."""

    def add(self, frame: Image.Image) -> None:
        """All frames have one size. The caller may go on drawing on this one."""

    def finish(self, seconds: float) -> None:
        """`seconds` is the true length, within half a frame of that of the frames."""


@contextmanager
def written(path: Path, seconds: float) -> Iterator[Video]:
    ending = path.suffix.lower()
    if ending not in (".mp4", ".gif"):
        raise BadInput(f"{path}: the name must end in .mp4 or .gif")
    ffmpeg = _ffmpeg() if ending == ".mp4" else None
    draft = path.with_name(f".stepscope-{secrets.token_hex(4)}.part")
    try:
        with ExitStack() as cleanup:
            if path.exists() and not path.is_file():
                raise BadInput(f"{path}: cannot be written: it is not a file")
            cleanup.callback(draft.unlink, missing_ok=True)
            file = cleanup.enter_context(draft.open("xb"))
            video: Video = Mp4(ffmpeg, draft, cleanup) if ffmpeg else Gif(file, FPS)
            yield video
            video.finish(seconds)
            file.close()
            draft.replace(path)
    except OSError as error:
        raise BadInput(f"{path}: cannot be written: {error.strerror or error}") from error


def _ffmpeg() -> str:
    if program := shutil.which("ffmpeg"):
        return program
    command = install_hints.system_command("ffmpeg")
    raise BadInput(f"an MP4 needs ffmpeg, which is not installed: {command} (a GIF needs nothing)")


class Mp4:
    """An MP4 is written by piping its frames to ffmpeg."""

    def __init__(self, ffmpeg: str, path: Path, cleanup: ExitStack) -> None:
        self._ffmpeg, self._path, self._cleanup = ffmpeg, path, cleanup
        self._complaints = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process: subprocess.Popen[bytes] | None = None

    def add(self, frame: Image.Image) -> None:
        process = self._process = self._process or self._start(frame)
        assert process.stdin
        try:
            process.stdin.write(frame.tobytes())
        except BrokenPipeError:
            raise self._failure(process) from None

    def finish(self, seconds: float) -> None:
        assert self._process
        self._process.communicate()
        if self._process.returncode:
            raise self._failure(self._process)

    def _start(self, first: Image.Image) -> subprocess.Popen[bytes]:
        options = (
            f"-v error -y -f rawvideo -pix_fmt rgb24 -s {first.width}x{first.height} -r {FPS} -i pipe:"
            # The colour space is named, since players would otherwise guess it and shift the colours.
            " -vf scale=out_color_matrix=bt709 -colorspace bt709"
            " -color_primaries bt709 -color_trc iec61966-2-1"
            " -c:v libx264 -preset veryfast -crf 18 -pix_fmt yuv420p -movflags +faststart -f mp4"
        )
        command = [self._ffmpeg, *options.split(), f"file:{self._path}"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=self._complaints)
        self._cleanup.callback(_end, process)
        return process

    def _failure(self, process: subprocess.Popen[bytes]) -> Fault:
        status = process.wait()
        self._complaints.seek(0)
        said = self._complaints.read().decode(errors="replace").strip().partition("\n")[0]
        return Fault(f"ffmpeg failed: {said or f'exit status {status}'}")


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    if process.stdin:
        with suppress(BrokenPipeError):
            process.stdin.close()
