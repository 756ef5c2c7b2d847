"""This module defines the keys that look closer at the step shown."""

from stepscope_tui.kinds.registry import presenter_of
from stepscope_tui.monitor.screens.playback import PlayingScreen
from stepscope_tui.monitor.screens.reader import ReaderScreen
from stepscope_tui.monitor.screens.run.key_group import KeyGroup
from stepscope_tui.monitor.screens.run.panes import AttemptPanes
from stepscope_tui.monitor.screens.transcript import TranscriptScreen
from stepscope_tui.monitor.state.documents import Document, documents
from stepscope_tui.monitor.state.run_view import RunViewState
from stepscope_tui.monitor.widgets.pane import Pane


class DetailKeys(KeyGroup):
    """These keys switch and scroll the tabs, zoom, open the transcript and the reader, and copy."""

    def __init__(self, screen: PlayingScreen, state: RunViewState, panes: AttemptPanes) -> None:
        super().__init__(screen, state)
        self._panes = panes

    @property
    def has_step_pane(self) -> bool:
        return self.has_attempt and not self._panes.narrow

    def action_open_tab(self, name: str) -> None:
        self._panes.open_tab(self.step_view, name)
        self.screen.moved()

    def action_next_tab(self, by: int = 1) -> None:
        names, name = self._panes.tabs_of(self.step_view)
        self.action_open_tab(names[(names.index(name) + by) % len(names)])

    def action_previous_tab(self) -> None:
        self.action_next_tab(-1)

    def action_scroll_tab_down(self) -> None:
        self._scroll(self._panes.scrolled, 1)

    def action_scroll_tab_up(self) -> None:
        self._scroll(self._panes.scrolled, -1)

    def action_scroll_step_down(self) -> None:
        self._scroll(self._panes.step, 1)

    def action_scroll_step_up(self) -> None:
        self._scroll(self._panes.step, -1)

    def action_read(self) -> None:
        self.stop_on_step()
        texts = documents(self.step_view)
        step = self.step_view.step
        source = presenter_of(self.attempt.kind).step_source(self.step_view, step) if step else None
        # A page or an item is short and already in view, so what is wanted beside it is the request.
        first = 0 if source and source[0] == self._open_tab else self._of_open_tab(texts)
        self.screen.app.push_screen(ReaderScreen(self.session, texts, first))

    def action_transcript(self) -> None:
        state = self.state
        n = None if state.position is None and self.step_view.running else self.step_view.n
        state.playing = False
        self.screen.moved()
        self.screen.app.push_screen(
            TranscriptScreen(
                self.session, state.timelines[0], n, sought=state.sought, on_close=self.screen.action_go_to
            )
        )

    def action_whole_goal(self) -> None:
        self._panes.toggle_goal(self.step_view)
        self.screen.draw()

    def action_zoom(self) -> None:
        self.state.zoomed = None if self.state.zoomed else "tabs"
        self.screen.draw()

    def action_zoom_next(self) -> None:
        panes = [None, *(["step"] if not self._panes.narrow else []), "steps", "attempts", None]
        zoomed = self.state.zoomed
        self.state.zoomed = panes[(panes.index(zoomed) if zoomed in panes else 0) + 1]
        self.screen.draw()

    def action_copy(self) -> None:
        texts = documents(self.step_view)
        document = texts[self._of_open_tab(texts)]
        self.screen.copy(f"the {document.name.lower()}", document.whole)

    def action_copy_id(self) -> None:
        self.screen.copy(f"the id {self.attempt.id}", self.attempt.id)

    @property
    def _open_tab(self) -> str:
        return self._panes.tabs_of(self.step_view)[1]

    def _of_open_tab(self, texts: list[Document]) -> int:
        return next((index for index, each in enumerate(texts) if each.name == self._open_tab), 0)

    def _scroll(self, pane: Pane, direction: int) -> None:
        pane.turn(direction)
        self.screen.moved()
