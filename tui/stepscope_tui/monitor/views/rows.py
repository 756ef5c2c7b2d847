"""This module defines `Rows`, which every view returns, and the helpers that lay rows out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rich.cells import cell_len
from rich.style import Style
from rich.text import Span, Text

Row = Text | Callable[[], Text]
"""A row that is costly to style is a function, called only if it comes into view."""


def made(row: Row) -> Text:
    return row if isinstance(row, Text) else row()


@dataclass(frozen=True)
class Rows:
    """`Rows` is the content of a pane: a number of rows, and a function that makes each one on demand."""

    length: int
    row: Callable[[int], Text]
    focus: Sequence[int] = ()
    """Rows to bring into view, as many as fit; the first matters most."""
    stride: int = 1
    """The rows of one entry, which bringing into view does not cut at the top."""

    @classmethod
    def of(cls, rows: Sequence[Row], focus: Sequence[int] = ()) -> "Rows":
        return cls(len(rows), lambda index: made(rows[index]), focus)


def message(width: int, height: int, title: str, *advice: str) -> Rows:
    """Centre a message in an empty pane."""
    rows = paragraph(title, width, "text.bold")
    for part in advice:
        rows += [Text(), *paragraph(part, min(width, 64), "muted")]
    for row in rows:
        row.rstrip()
        row.align("center", width)
    return Rows.of([Text()] * ((height - len(rows)) * 2 // 5) + rows)


def cell(content: str | Text, width: int, style: str = "", *, right: bool = False) -> Text:
    """Pad or cut the content to exactly `width` cells."""
    if width < 1:
        return Text()
    if isinstance(content, str):
        plain, spans = content, [Span(0, len(content), style)] * bool(style and content)
    else:
        plain = content.plain
        spans = [Span(0, len(plain), content.style)] * bool(content.style and plain) + content.spans
    if (gap := width - cell_len(plain)) < 0:
        fitted = Text(plain, spans=spans)
        fitted.truncate(width, overflow="ellipsis")
        return fitted
    # Most of a screen passes through here, and Rich's own padding takes thrice as long.
    if right:
        return Text(" " * gap + plain, spans=[span.move(gap) for span in spans])
    return Text(plain + " " * gap, spans=spans)


def spread(left: Text, right: Text, width: int) -> Text:
    """Put `right` at the right edge, and cut `left` to fit."""
    return Text.assemble(cell(left, width - right.cell_len - 1), " ", right) if right else cell(left, width)


def squeeze(parts: Sequence[tuple[int, Text]], width: int, gap: str = "  ") -> Text:
    """Join ranked parts, dropping the highest ranks until the rest fit."""
    kept = [part for part in parts if part[1]]
    while len(kept) > 1 and sum(part.cell_len + len(gap) for _, part in kept) - len(gap) > width:
        kept.remove(max(reversed(kept), key=lambda part: part[0]))
    return Text(gap).join(part for _, part in kept)


def wrap(clean: str, width: int, *, whole_words: bool = False) -> Iterator[str]:
    """Break lines at spaces where there are any. This takes linear time; Rich's wrapping is too slow."""
    width = max(width, 4)
    for line in clean.split("\n"):
        start = 0
        while True:
            piece = line[start : start + width]
            while (over := cell_len(piece) - width) > 0:
                piece = piece[: -((over + 1) // 2)]
            end = start + len(piece)
            if end < len(line) and line[end] == " ":
                end += 1
            elif end < len(line) and (space := piece.rfind(" ")) > (0 if whole_words else width // 2):
                piece, end = piece[:space], start + space + 1
            yield piece
            if (start := end) >= len(line):
                break


def wrap_styled(content: Text, width: int) -> list[Text]:
    """Like `wrap`, for one line with styles. Only a word that is wider than a row is cut."""
    plain, at, cuts = content.plain, 0, list[int]()
    for piece in wrap(plain, width, whole_words=True):
        if len(piece) == len(plain):
            return [content]
        at = plain.index(piece, at)
        cuts += at, (at := at + len(piece))
    return list(content.divide(cuts))[1::2]  # Every other part is the space between two rows.


def paragraph(
    clean: str, width: int, style: str = "", *, lead: Text | None = None, most: int | None = None
) -> list[Text]:
    """Wrap text with a hanging indent after `lead`. It ends in an ellipsis if it takes over `most` rows."""
    lead = lead or Text()
    room = width - lead.cell_len
    pieces = list(wrap(clean if most is None else clean[: (most + 1) * width], room))
    if most is not None and len(pieces) > most:
        pieces[most - 1 :] = [cell(f"{pieces[most - 1]} {pieces[most]}…", room).plain]
    indent = " " * lead.cell_len
    return [Text.assemble(indent if row else lead, (piece, style)) for row, piece in enumerate(pieces)]


def excerpt(
    lines: Sequence[str], width: int, most: int, style: str = "", lead: Text | None = None
) -> list[Text]:
    """Wrap the first line in `style`, then add a muted row per further line while there is room."""
    rows = paragraph(lines[0], width, style, lead=lead, most=most) if lines else []
    indent = " " * (lead.cell_len if lead else 0)
    room, rest = most - len(rows), list(lines[1:])
    if 0 < room < len(rest):
        rest[room - 1] += " …"
    return rows + [cell(indent + line, width, "muted") for line in rest[:room]]


def heading(title: str, width: int, note: str = "") -> Text:
    left = Text.assemble((title, "muted.bold"), " ")
    right = Text(f" {note}" if note else "", "muted")
    return Text.assemble(left, ("─" * (width - left.cell_len - right.cell_len), "faint"), right)


def bar(share: float | None, width: int, style: str) -> Text:
    """Draw a probability. An unknown one has no bar."""
    whole, part = divmod(round(max(0, min(share or 0, 1)) * width * 8), 8)
    drawn = "█" * whole + " ▏▎▍▌▋▊▉"[part].strip()
    return cell(drawn or ("▏" if share is not None else ""), width, style)


def gauge(used: float, limit: float, width: int) -> Text:
    """Draw how much of a budget is used. The used part is heavier as well as brighter."""
    share = max(0, min(used / limit, 1)) if limit > 0 else 1
    filled = max(round(share * width), 1 if used else 0)
    style = "bad" if share >= 0.9 else "warn" if share >= 0.7 else "good"
    return Text.assemble(("━" * filled, style), ("─" * (width - filled), "faint"))


def clickable(content: Text, action: str) -> Text:
    """`action` is Textual's syntax, so it must never hold outside text."""
    content.stylize(_click(action))
    return content


@lru_cache(1024)
def _click(action: str) -> Style:
    """Styles are cached, since Rich gives each new one an id that defeats its own caches."""
    return Style(meta={"@click": action})


def choice(content: Text, width: int, selected: bool, action: str) -> Text:
    """Draw a row of a list. The selected one has a mark as well as a colour."""
    row = Text.assemble(("▌" if selected else " ", "accent"), cell(content, width - 1))
    if selected:
        row.stylize_before("selected")
    return clickable(row, action)
