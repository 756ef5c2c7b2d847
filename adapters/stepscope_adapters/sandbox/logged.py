"""Runs a program that builds something for the cache, shows its progress and keeps its log."""

import os
import re
import select
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stepscope.errors import BadInput
from stepscope.masking import credentials
from stepscope.masking.finder import Finder, replaced

MAX_SECONDS = 1800

_SHOW_EVERY_SECONDS = 1.0
_SILENT_SECONDS = 20
_MAX_LINE_BYTES = 2**16
_MAX_SHOWN = 200
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def call(
    what: str,
    argv: Sequence[str],
    cwd: Path,
    log: Path,
    env: Mapping[str, str] | None = None,
    *,
    title: str = "",
) -> None:
    """Add the program's output to `log`, less the keys that it was given. Raises `BadInput`."""
    keys = Finder(key for name, value in os.environ.items() for key in credentials.in_setting(name, value))
    last: list[str] = []
    show_at = 0.0
    with (
        log.open("a", encoding="utf-8", errors="replace", buffering=1) as written,
        subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as running,
    ):
        written.write(f"$ {title or shlex.join(argv)}\n")
        try:
            for line in _lines(running):
                text = _ESCAPES.sub("", replaced(line, keys.in_text(line), lambda _: "[removed]")).rstrip()
                written.write(f"{text}\n")
                last = [*last[-1:], text.strip()] if text else last
                if text and time.monotonic() >= show_at:
                    show_at = time.monotonic() + _SHOW_EVERY_SECONDS
                    say(f"  {text[:_MAX_SHOWN]}")
        except TimeoutError:
            raise BadInput(
                f"{what}: did not finish in {MAX_SECONDS // 60} minutes; its log is {log}"
            ) from None
        finally:
            running.kill()
    if running.returncode:
        said = " | ".join(line[-2 * _MAX_SHOWN :] for line in last) or "no output"
        raise BadInput(f"{what}: exit status {running.returncode}: {said}; its log is {log}")


def say(text: str) -> None:
    """Control characters are spelled out, since the text comes from outside."""
    shown = "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
    print(shown, file=sys.stderr, flush=True)


def _lines(running: "subprocess.Popen[bytes]") -> Iterator[str]:
    """Until the program has ended, although a child of it may keep the pipe open."""
    assert running.stdout is not None
    began = heard = time.monotonic()
    rest, is_open = b"", True
    while True:
        has_ended = running.poll() is not None
        if (now := time.monotonic()) > began + MAX_SECONDS:
            raise TimeoutError
        if now > heard + _SILENT_SECONDS:
            heard = now
            say(f"  Still running after {now - began:.0f} s")
        if is_open and select.select([running.stdout], [], [], 0 if has_ended else 0.2)[0]:
            chunk = os.read(running.stdout.fileno(), _MAX_LINE_BYTES)
            is_open, heard = bool(chunk), now
            *whole, rest = re.split(rb"\r\n?|\n", rest + chunk)
            if len(rest) > _MAX_LINE_BYTES:
                whole, rest = [*whole, rest], b""
            yield from (line.decode(errors="replace") for line in whole)
        elif has_ended:
            break
        elif not is_open:
            with suppress(subprocess.TimeoutExpired):
                running.wait(0.2)
    if rest:
        yield rest.decode(errors="replace")
