"""The keys that find an attempt or a step: filter, order, search, marks and comparisons."""

import asyncio

from textual import work

from stepscope.store.reader import StoreReader
from stepscope.store.search import search
from stepscope_tui.monitor.screens.base import REFUSALS
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.screens.run.layout import RunLayout
from stepscope_tui.monitor.state import filters
from stepscope_tui.monitor.state.comparison import MAX_COUNT


class SearchKeys(RunLayout):
    @property
    def has_others(self) -> bool:
        return len(self.run_watch.attempts) > 1

    @property
    def has_step(self) -> bool:
        return self.has_attempt and self.moment.step is not None

    @property
    def has_marks(self) -> bool:
        return self.has_attempt and bool(self.run_watch.found or self.moment.marked)

    def action_select(self, index: int) -> None:
        self.run_watch.select_index(index)
        self.moved()

    def action_next_attempt(self) -> None:
        self.action_select(self.run_watch.index + 1)

    def action_previous_attempt(self) -> None:
        self.action_select(self.run_watch.index - 1)

    def action_filter(self) -> None:
        before = self.run_watch.query
        hint = "such as: failed   model:jev   reason:stuck   task:mail -passed"
        prompt = Prompt("FILTER", hint, before, on_change=self._filter)
        self.app.push_screen(prompt, lambda query: self._filter(before if query is None else query))

    def action_sort(self) -> None:
        self.run_watch.order = filters.after(self.run_watch.order, filters.ATTEMPT_ORDERS)
        self._relist()

    @work(exclusive=True, group="search")
    async def action_search(self) -> None:
        watch = self.run_watch
        hint = "in decisions, pages, items, output, diffs, verdicts and traces"
        sought = await self.app.push_screen_wait(Prompt("SEARCH EVERY STEP", hint, watch.sought))
        if sought is None:
            return
        try:
            found = await asyncio.to_thread(self._search, sought) if sought else {}
        except REFUSALS as error:
            self.say(f"The search failed: {error}", "error")
            return
        if sought and not found:
            self.say(f"No step holds “{sought}”.", "warning")
            return
        watch.query, watch.sought, watch.found = "", sought, found
        self._relist()
        if matches := self._matches():
            self._show(*matches[0])

    def action_next_mark(self, by: int = 1) -> None:
        """After a search these are its matches, in all the attempts listed."""
        index = self.run_watch.index
        places = self._matches() or [(index, n) for n in self.moment.marked]
        here = index, self.moment.n
        ahead = [place for place in places[::by] if (place > here if by > 0 else place < here)]
        if places:
            self._show(*(ahead or places[::by])[0])

    def action_previous_mark(self) -> None:
        self.action_next_mark(-1)

    @work
    async def action_bookmark(self) -> None:
        watch, attempt_id, n = self.run_watch, self.moment.attempt.id, self.moment.n
        self.action_go_to(n)
        note = None
        if (attempt_id, n) not in watch.bookmarks:
            note = await self.app.push_screen_wait(Prompt(f"BOOKMARK STEP {n}", "a note, if you like"))
            if note is None:
                return
        if self.write("The bookmark was not saved", lambda store: store.bookmark(attempt_id, n, note)):
            watch.bookmarks = watch.store.bookmarks(watch.poller.run.id)
            self._relist()

    def action_pick(self) -> None:
        picked, attempt_id = self.run_watch.picked, self.moment.attempt.id
        if attempt_id in picked:
            picked.remove(attempt_id)
        elif len(picked) < MAX_COUNT:
            picked.append(attempt_id)
        else:
            self.say(f"At most {MAX_COUNT} attempts fit side by side. v on a picked one drops it.", "warning")
        self.moved()

    def action_compare(self) -> None:
        watch, shown = self.run_watch, self.moment.attempt
        if watch.picked:
            ids = watch.picked if len(watch.picked) > 1 else [*watch.picked, shown.id]
        else:
            ids = [
                each.id for each in watch.store.summaries("run_id = ? AND task = ?", shown.run_id, shown.task)
            ]
            if shown.forked_from and watch.store.db["attempts"].count_where("id = ?", [shown.forked_from]):
                ids.insert(0, shown.forked_from)
        watch.playing = False
        self.monitor.compare(ids, watch.at_hand)

    def action_back(self) -> None:
        watch = self.run_watch
        if watch.query or watch.sought or watch.picked:
            watch.query, watch.sought, watch.found, watch.picked = "", "", {}, []
            self._relist()
        else:
            super().action_back()

    def _filter(self, query: str) -> None:
        self.run_watch.query = query.strip()
        self._relist()

    def _relist(self) -> None:
        self.run_watch.relist()
        if self.run_watch.index < 0:
            self.run_watch.select_index(0)
        self.moved()

    def _search(self, sought: str) -> dict[str, list[int]]:
        with StoreReader(self.run_watch.store.path) as store:  # a connection belongs to one thread
            return search(store, self.run_watch.poller.run.id, sought)

    def _matches(self) -> list[tuple[int, int]]:
        """Positions in the list, with step numbers."""
        watch = self.run_watch
        places = ((watch.index_of(attempt_id), n) for attempt_id, ns in watch.found.items() for n in ns)
        return sorted(place for place in places if place[0] >= 0)

    def _show(self, index: int, n: int) -> None:
        if index >= 0:
            self.run_watch.select_index(index)
        self.action_go_to(n)
