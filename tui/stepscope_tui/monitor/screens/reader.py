"""This module shows the whole of a step's texts a page at a time, however long they are."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult

from stepscope_tui import text
from stepscope_tui.monitor.screens.base import MAX_TO_COPY, StoreScreen, bindings, set_title
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.state.documents import Document
from stepscope_tui.monitor.views.header_and_footer import tab_strip
from stepscope_tui.monitor.views.request import reader_page
from stepscope_tui.monitor.views.rows import spread
from stepscope_tui.monitor.widgets.pane import Pane

_FAR = 10**9


class ReaderScreen(StoreScreen):
    """This screen pages through a step's texts, and searches and copies them."""

    scopes = ("reader", "everywhere")
    BINDINGS = bindings(*scopes)

    def __init__(self, session: MonitorSession, documents: Sequence[Document], first: int) -> None:
        super().__init__(session)
        self._documents, self._index, self._page = documents, first, 0
        self._sought, self._found = "", -1
        """`_found` is where in the whole text."""

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        yield Pane("text", "panel")
        yield Pane("footer", "bar")

    @property
    def has_pages(self) -> bool:
        return len(self._document.starts) > 1

    @property
    def has_sought(self) -> bool:
        return bool(self._sought)

    @property
    def _document(self) -> Document:
        return self._documents[self._index]

    def action_line_down(self) -> None:
        self._slide(1)

    def action_line_up(self) -> None:
        self._slide(-1)

    def action_screen_down(self) -> None:
        self._slide(max(self.pane("text").size.height - 1, 1))

    def action_screen_up(self) -> None:
        self._slide(-max(self.pane("text").size.height - 1, 1))

    def action_next_page(self) -> None:
        self._turn_to(self._page + 1)

    def action_previous_page(self) -> None:
        self._turn_to(self._page - 1)

    def action_start(self) -> None:
        self._turn_to(0)
        self.pane("text").slide(-_FAR)

    def action_end(self) -> None:
        self._turn_to(_FAR)
        self.pane("text").slide(_FAR)

    def action_open_tab(self, index: int) -> None:
        self._index, self._found = index % len(self._documents), -1
        self._turn_to(0)

    def action_next_text(self) -> None:
        self.action_open_tab(self._index + 1)

    def action_previous_text(self) -> None:
        self.action_open_tab(self._index - 1)

    def action_find(self) -> None:
        def typed(sought: str | None) -> None:
            if sought:
                self._sought, self._found = sought, self._document.starts[self._page] - 1
                self.action_find_next()

        self.app.push_screen(Prompt("FIND", "in this text, in any case", self._sought), typed)

    def action_find_next(self) -> None:
        pattern, whole = re.compile(re.escape(self._sought), re.IGNORECASE), self._document.readable
        match = pattern.search(whole, self._found + 1) or pattern.search(
            whole, 0, self._found + len(self._sought)
        )
        self._found = match.start() if match else -1
        if match:
            self._turn_to(bisect_right(self._document.starts, self._found) - 1)
        else:
            self.say(f"“{self._sought}” is not in this text.", "warning")

    def action_copy(self) -> None:
        document, name = self._document, f"the {self._document.name.lower()}"
        if len(document.whole) > MAX_TO_COPY:
            self.copy(
                f"page {self._page + 1} of {name}, which is too long to copy whole", document.page(self._page)
            )
        else:
            self.copy(name, document.whole)

    def _slide(self, rows: int) -> None:
        """Scrolling goes on from one page to the next."""
        page = self._page + (1 if rows > 0 else -1)
        if not self.pane("text").slide(rows) and 0 <= page < len(self._document.starts):
            self._turn_to(page)
            self.pane("text").slide(0 if rows > 0 else _FAR)

    def _turn_to(self, page: int) -> None:
        self._page = max(0, min(page, len(self._document.starts) - 1))
        self.draw()

    def draw(self) -> None:
        document, pane, names = self._document, self.pane("text"), [each.name for each in self._documents]
        step_view, pages = document.step_view, len(document.starts)
        size = Text(text.counted(len(document.whole), "character"), "muted")
        self.pane("header").show_line(
            lambda width: spread(tab_strip(names, self._index, width - size.cell_len - 1), size, width)
        )
        title = f"STEP {step_view.n} · {text.one_line(step_view.attempt.task, 60)} · {document.name}"
        set_title(pane, title, f"page {self._page + 1}/{pages}" if pages > 1 else "")
        pane.highlight(self._sought)
        found = self._found - document.starts[self._page]
        pane.show(partial(reader_page, document, self._page, found), (self._index, self._page))
        self.draw_footer()
