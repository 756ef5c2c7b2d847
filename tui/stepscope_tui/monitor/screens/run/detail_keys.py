"""The keys that look closer at the step shown: its tabs, its whole texts and its screenshot."""

from stepscope_tui.monitor.screens.reader import ReaderScreen
from stepscope_tui.monitor.screens.run.layout import RunLayout
from stepscope_tui.monitor.screens.screenshot import PictureScreen
from stepscope_tui.monitor.state.documents import Document, documents


class DetailKeys(RunLayout):
    @property
    def has_step_pane(self) -> bool:
        return self.has_attempt and not self.has_class("-narrow")

    @property
    def has_screenshot(self) -> bool:
        browses = self.has_attempt and self.moment.attempt.kind == "browser"
        return browses and any(step.screenshot for step in self.moment.steps)

    def action_next_tab(self, by: int = 1) -> None:
        names, name = self.tabs()
        self.action_open_tab(names[(names.index(name) + by) % len(names)])

    def action_previous_tab(self) -> None:
        self.action_next_tab(-1)

    def action_scroll_tab_down(self) -> None:
        self._turn("tab", 1)

    def action_scroll_tab_up(self) -> None:
        self._turn("tab", -1)

    def action_scroll_step_down(self) -> None:
        self._turn("step", 1)

    def action_scroll_step_up(self) -> None:
        self._turn("step", -1)

    def action_read(self) -> None:
        self.action_go_to(self.moment.n)
        texts = documents(self.moment)
        # The page is short and already in view, so what is wanted beside it is the request.
        first = 0 if self.tabs()[1] in ("Page", "Item") else self._of_open_tab(texts)
        self.app.push_screen(ReaderScreen(texts, first))

    def action_enlarge(self) -> None:
        self.moved()
        self.app.push_screen(PictureScreen(self.run_watch))

    def action_copy(self) -> None:
        texts = documents(self.moment)
        document = texts[self._of_open_tab(texts)]
        self.copy(f"the {document.name.lower()}", document.whole)

    def action_copy_id(self) -> None:
        self.copy(f"the id {self.moment.attempt.id}", self.moment.attempt.id)

    def _of_open_tab(self, texts: list[Document]) -> int:
        return next((index for index, each in enumerate(texts) if each.name == self.tabs()[1]), 0)

    def _turn(self, pane: str, direction: int) -> None:
        self.pane(pane).turn(direction)
        self.moved()
