"""The monitor. It meets a run only in the store, so watching never slows or changes one."""

import asyncio
import gc
import os
import select
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path

from textual import events
from textual.app import App, SystemCommand
from textual.screen import Screen

from stepscope.errors import BadInput, Fault
from stepscope.store.reader import StoreReader
from stepscope_tui import text
from stepscope_tui.monitor import theme
from stepscope_tui.monitor.engines import Engines
from stepscope_tui.monitor.screens.base import StoreScreen
from stepscope_tui.monitor.screens.compare import CompareScreen
from stepscope_tui.monitor.screens.dialogs import Answer, Help, Leaving
from stepscope_tui.monitor.screens.input_dialogs import Picker, Prompt, take_in_order
from stepscope_tui.monitor.screens.run.screen import RunScreen
from stepscope_tui.monitor.screens.run_list import RunsScreen
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from stepscope_tui.monitor.state.comparison import MAX_COUNT, Comparison
from stepscope_tui.monitor.state.run_view import RunViewState
from stepscope_tui.monitor.widgets.screenshot import image_widget


def show(monitor: "Monitor") -> str | None:
    """Run the monitor until the user quits, and return the id of the run last shown."""
    # Drawing makes many short-lived objects. By default each full collection would stall a key for 100 ms.
    gc.freeze()
    gc.set_threshold(4000, 25, 200)
    threading.Thread(target=_end_with_the_terminal, daemon=True).start()
    if error := monitor.run():
        raise error
    if monitor.return_code:
        raise Fault("the monitor failed; the run and the store are not affected")
    return monitor.last_run


def _end_with_the_terminal() -> None:
    """A terminal that is not the controlling one closes without SIGHUP, and Textual would spin on it."""
    closing = select.poll()
    closing.register(0, select.POLLHUP)
    if any(event & select.POLLHUP for _, event in closing.poll()):
        os.kill(os.getpid(), signal.SIGTERM)


class Monitor(App[Exception], inherit_bindings=False):
    """Exits with the error that the command should report, if there is one."""

    CSS_PATH = "monitor.tcss"
    TITLE = "stepscope"

    def __init__(
        self,
        db: Path,
        *,
        run_id: str | None = None,
        attempt_ids: Sequence[str] = (),
        owner: bool = False,
        sandbox: bool = True,
    ) -> None:
        """Opens on `attempt_ids` paused at step 1, else on `run_id`, else on the list of runs.

        `owner` says that this command started the engine, so that quitting asks what should become of it.
        """
        super().__init__()
        self.db, self._open = db, ExitStack()
        self.engines = Engines(db, sandbox=sandbox)
        self._open.callback(self.engines.close)
        self.last_run: str | None = None
        self._first: StoreScreen
        if len(attempt_ids := list(dict.fromkeys(attempt_ids))) > 1:
            self._first = CompareScreen(Comparison(self.store, attempt_ids))
        elif run_id or attempt_ids:
            watch = RunViewState(self.store, run_id, attempt_ids)
            self._first = RunScreen(watch, reports=owner or not (attempt_ids or watch.poller.slow_to_report))
            self.engines.run_ids += [watch.poller.run.id] if owner else []
        else:
            self._first = RunsScreen()
            if self.has_store:
                self.store.runs()  # a file that is no store is refused before the screen opens
        image_widget()
        for name in (theme.DARK, theme.LIGHT):
            self.register_theme(theme.textual_theme(name))
        self.theme = theme.DARK
        self.ansi_theme_dark, self.ansi_theme_light = map(theme.code_colours, (theme.DARK, theme.LIGHT))

    @property
    def has_store(self) -> bool:
        return "store" in vars(self) or (self.db.exists() and self.db.stat().st_size > 0)

    @cached_property
    def store(self) -> StoreReader:
        return self._open.enter_context(StoreReader(self.db))

    def on_mount(self) -> None:
        self.push_screen(self._first)
        self.set_interval(1, self._tell_of_deaths)

    def on_unmount(self) -> None:
        self._open.close()

    async def on_event(self, event: events.Event) -> None:
        """Keys typed ahead, such as `/failed` at once, must reach the dialog that the first of them opens."""
        if isinstance(event, events.Key) and not event.is_forwarded:
            await asyncio.sleep(0)  # lets a worker get as far as its dialog
            while self.return_code is None and not self.screen.is_mounted:
                await asyncio.sleep(0.002)
            if isinstance(self.screen, Prompt | Picker) and await take_in_order(self.screen, event):
                return
        await super().on_event(event)

    def open_run(self, run_id: str) -> None:
        with self._or_say_why():
            self.push_screen(RunScreen(RunViewState(self.store, run_id)))

    def open_attempt(self, attempt_id: str, n: int | None = None) -> None:
        """At step `n`, or its latest."""
        with self._or_say_why():
            watch = RunViewState(self.store, replayed=[attempt_id])
            watch.position = n or None
            self.push_screen(RunScreen(watch))

    @contextmanager
    def _or_say_why(self) -> Iterator[None]:
        """Another terminal may have deleted the run."""
        try:
            yield
        except BadInput as error:
            self.in_view.say(str(error), "error")

    def compare(self, attempt_ids: Sequence[str], read: Sequence[AttemptTimeline] = ()) -> None:
        ids = list(dict.fromkeys(attempt_ids))
        if len(ids) < 2:
            self.in_view.say(
                "There is nothing to compare it with. Pick attempts with v, then press c.", "warning"
            )
        elif len(ids) > MAX_COUNT:
            self.in_view.say(
                f"These are {len(ids)} attempts, and {MAX_COUNT} fit. Pick some with v.", "warning"
            )
        else:
            with self._or_say_why():
                self.push_screen(CompareScreen(Comparison(self.store, ids, read=read)))

    def go_back(self) -> None:
        """Behind the first screen lies the list of runs."""
        if sum(isinstance(screen, StoreScreen) for screen in self.screen_stack) > 1:
            self.pop_screen()
        else:
            self.switch_screen(RunsScreen())

    def ask_about_run(self, run_id: str, then: Callable[[], object]) -> None:
        def answered(answer: Answer | None) -> None:
            if answer == "leave" or (answer and self.in_view.write("The run was not stopped", stop)):
                then()

        def stop(store: StoreReader) -> None:
            if store.run(run_id).live:  # a request left over must not stop the run's resumption
                store.ask_to_stop(run_id)

        held = len(self.store.summaries("run_id = ? AND held", run_id))
        self.push_screen(Leaving(run_id, held), answered)

    def get_system_commands(self, screen: Screen[object]) -> Iterator[SystemCommand]:
        for action in screen.working_actions() if isinstance(screen, StoreScreen) else []:
            if action.name != "command_palette":
                title = f"{action.title:<42}{'  '.join(action.shown_keys)}"
                yield SystemCommand(title, "", partial(self.run_action, action.call))

    def action_switch_theme(self) -> None:
        self.theme = theme.LIGHT if self.theme == theme.DARK else theme.DARK

    def action_help(self) -> None:
        if isinstance(self.screen, StoreScreen):
            self.push_screen(Help(self.screen.working_actions()))

    async def action_quit(self) -> None:
        ours = self.engines.run_ids
        self._quit([run.id for run in self.store.runs() if run.live and run.id in ours] if ours else [])

    def _quit(self, live: list[str]) -> None:
        if live:
            self.ask_about_run(live[0], then=partial(self.call_later, self._quit, live[1:]))
        else:
            self.exit()

    @property
    def in_view(self) -> StoreScreen:
        """The screen in use, under any dialog."""
        screens = (screen for screen in reversed(self.screen_stack) if isinstance(screen, StoreScreen))
        return next(screens, self._first)

    def _tell_of_deaths(self) -> None:
        for words in self.engines.deaths():
            self.notify(text.one_line(words), severity="error", timeout=20, markup=False)
