"""This module gives flags and phases their words and colours."""

from collections.abc import Iterable

from rich.text import Text

from stepscope.log.flags.detector import RaisedFlag
from stepscope.log.flags.names import Flag
from stepscope_tui import text
from stepscope_tui.monitor.state.activity import Phase

SIGN = "⚑"

_GRAVE = {Flag.LOOP, Flag.SILENT, Flag.TAMPERED}
_PHASE_STYLES = {
    Phase.STARTING: "muted",
    Phase.RETRY: "warn.bold",
    Phase.COMMAND: "link",
    Phase.ACTION: "link",
    Phase.HOOK: "rival",
    Phase.GRADING: "rival",
    Phase.HELD: "warn.bold",
    Phase.PERSON: "warn.bold",
}


def style_of(flag: Flag) -> str:
    return "bad" if flag in _GRAVE else "warn"


def word(flag: Flag) -> str:
    return flag.replace("_", " ")


def words(raised: RaisedFlag) -> str:
    return word(raised.flag) + (f" ×{raised.times}" if raised.times else "")


def signed(raised: RaisedFlag) -> Text:
    return Text(f"{SIGN} {words(raised)}", f"{style_of(raised.flag)}.bold")


def latest_of_each(flags: Iterable[RaisedFlag]) -> list[RaisedFlag]:
    """Return one row for each flag, the most urgent first."""
    latest = {raised.flag: raised for raised in flags}
    return [latest[flag] for flag in Flag if flag in latest] if latest else []


def age(seconds: float) -> str:
    """Format a ticking time in at most five characters."""
    whole = max(0, int(seconds))
    if whole < 60:
        return f"{whole}s"
    return text.clock(whole).removeprefix("0") if whole < 3600 else f"{whole // 3600}h{whole // 60 % 60:02}"


def phase(shown: Phase) -> Text:
    return Text(shown.value, _PHASE_STYLES.get(shown, "accent"))
