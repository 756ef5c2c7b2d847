"""This module defines the keys of the list of attempts."""

from stepscope.store import queries
from stepscope.store.attempt_names import to_compare
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.screens.run.key_group import KeyGroup
from stepscope_tui.monitor.state import filters
from stepscope_tui.monitor.state.comparison import MAX_COUNT


class AttemptListKeys(KeyGroup):
    """These keys select, filter and order the attempts, and pick some for a comparison."""

    @property
    def has_others(self) -> bool:
        return len(self.state.attempts) > 1

    def action_select(self, index: int) -> None:
        self.state.select_index(index)
        self.screen.moved()

    def action_next_attempt(self) -> None:
        self.action_select(self.state.index + 1)

    def action_previous_attempt(self) -> None:
        self.action_select(self.state.index - 1)

    def action_filter(self) -> None:
        before = self.state.query
        self.state.poller.forget_labels()  # another terminal may have added some
        hint = "such as: failed   model:jev   flag:loop   task:mail -passed"
        prompt = Prompt("FILTER", hint, before, on_change=self._filter)
        self.screen.app.push_screen(prompt, lambda query: self._filter(before if query is None else query))

    def action_sort(self) -> None:
        self.state.order = filters.after(self.state.order, filters.ATTEMPT_ORDERS)
        self.relist()

    def action_pick(self) -> None:
        picked, attempt_id = self.state.picked, self.attempt.id
        if attempt_id in picked:
            picked.remove(attempt_id)
        elif len(picked) < MAX_COUNT:
            picked.append(attempt_id)
        else:
            words = f"At most {MAX_COUNT} attempts fit side by side. v on a picked one drops it."
            self.screen.say(words, "warning")
        self.screen.moved()

    def action_compare(self) -> None:
        state, shown = self.state, self.attempt
        if state.picked:
            ids = state.picked if len(state.picked) > 1 else [*state.picked, shown.id]
        else:
            rivals = queries.attempts_at_task(state.store, shown.run_id, shown.task)
            ids = [each.id for each in to_compare(rivals, MAX_COUNT, shown)]
            if shown.forked_from and state.store.has_attempt(shown.forked_from):
                ids.insert(0, shown.forked_from)
        state.playing = False
        self.session.navigator.compare(ids, state.at_hand)

    def action_back(self) -> None:
        state = self.state
        if state.zoomed:
            state.zoomed = None
            self.screen.draw()
        elif state.query or state.sought or state.picked:
            state.query, state.sought, state.found, state.picked = "", "", {}, []
            self.relist()
        elif state.returns_to_board:
            self.session.navigator.open_board(state)
        else:
            self.session.navigator.go_back()

    def _filter(self, query: str) -> None:
        self.state.query = query.strip()
        self.relist()
