"""This module defines the keys that find a step."""

import asyncio

from stepscope.store.reader import StoreReader
from stepscope.store.search import search
from stepscope_tui.monitor.screens.base import REFUSALS
from stepscope_tui.monitor.screens.hits import SEARCH_HINT, pattern_of, search_every_run
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.screens.run.key_group import KeyGroup


class SearchKeys(KeyGroup):
    """These keys search the steps, bookmark them, and jump between the marked ones."""

    @property
    def has_step(self) -> bool:
        return self.has_attempt and self.step_view.step is not None

    @property
    def has_marks(self) -> bool:
        return self.has_attempt and bool(self.state.found or self.step_view.marked)

    def action_search(self) -> None:
        """A new search cancels one that is still running."""
        self.screen.run_worker(self._ask_and_search(), group="search", exclusive=True)

    async def action_search_all(self) -> None:
        await search_every_run(self.screen)

    def action_next_mark(self, by: int = 1) -> None:
        """After a search the marks are its matches, in all the attempts listed."""
        index = self.state.index
        places = self._matches() or [(index, n) for n in self.step_view.marked]
        here = index, self.step_view.n
        ahead = [place for place in places[::by] if (place > here if by > 0 else place < here)]
        if places:
            self._show(*(ahead or places[::by])[0])

    def action_previous_mark(self) -> None:
        self.action_next_mark(-1)

    async def action_bookmark(self) -> None:
        state, attempt_id, n = self.state, self.attempt.id, self.step_view.n
        self.stop_on_step()
        note = None
        if (attempt_id, n) not in state.bookmarks:
            note = await self.ask(Prompt(f"BOOKMARK STEP {n}", "a note, if you like"))
            if note is None:
                return
        if self.screen.write("The bookmark was not saved", lambda store: store.bookmark(attempt_id, n, note)):
            state.bookmarks = state.store.bookmarks(state.poller.run.id)
            self.relist()

    async def _ask_and_search(self) -> None:
        state = self.state
        sought = await self.ask(Prompt("SEARCH EVERY STEP", SEARCH_HINT, state.sought))
        if sought is None:
            return
        try:
            found = await asyncio.to_thread(self._search, sought) if sought else {}
        except REFUSALS as error:
            self.screen.say(f"The search failed: {error}", "error")
            return
        if sought and not found:
            self.screen.say(f"No step holds “{sought}”.", "warning")
            return
        state.query, state.sought, state.found = "", sought, found
        self.relist()
        if matches := self._matches():
            self._show(*matches[0])

    def _search(self, sought: str) -> dict[str, list[int]]:
        with StoreReader(self.session.db) as store:  # a connection belongs to one thread
            return search(store, self.state.poller.run.id, pattern_of(sought))

    def _matches(self) -> list[tuple[int, int]]:
        """Each match is a position in the list and a step number."""
        state = self.state
        places = ((state.index_of(attempt_id), n) for attempt_id, ns in state.found.items() for n in ns)
        return sorted(place for place in places if place[0] >= 0)

    def _show(self, index: int, n: int) -> None:
        if index >= 0:
            self.state.select_index(index)
        self.screen.action_go_to(n)
