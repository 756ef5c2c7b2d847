"""The monitor. It reads the store and nothing else, so watching never slows or changes a run."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from textual.app import App, SystemCommand
from textual.screen import Screen

from stepscope.errors import BadInput, Fault
from stepscope.store.reader import Store
from stepscope_tui import text
from stepscope_tui.monitor import theme
from stepscope_tui.monitor.base import StoreScreen
from stepscope_tui.monitor.dialogs import Answer, Help, Leaving
from stepscope_tui.monitor.picture import image_widget
from stepscope_tui.monitor.run_screen import RunScreen
from stepscope_tui.monitor.runs_screen import RunsScreen
from stepscope_tui.monitor.state.watch import Watch


def show(
    db: Path, *, run_id: str | None = None, attempt_ids: Sequence[str] = (), owner: bool = False
) -> str | None:
    """Run the monitor until the user quits, and return the id of the run last shown.

    It opens on `attempt_ids` paused at step 1, else on `run_id`, else on the list of runs. `owner` says that
    this command started the engine, so that quitting a live run asks what should become of it.
    """
    app = Monitor(db, run_id=run_id, attempt_ids=attempt_ids, owner=owner)
    if error := app.run():
        raise error
    if app.return_code:
        raise Fault("the monitor failed; the run and the store are not affected")
    return app.last_run


class Monitor(App[Exception], inherit_bindings=False):
    """Exits with the error that the command should report, if there is one."""

    CSS_PATH = "monitor.tcss"
    TITLE = "stepscope"

    def __init__(
        self, db: Path, *, run_id: str | None = None, attempt_ids: Sequence[str] = (), owner: bool = False
    ) -> None:
        super().__init__()
        self._db, self._owner, self._open = db, owner, ExitStack()
        self._first: RunScreen | RunsScreen
        if run_id or attempt_ids:
            store = self._open.enter_context(Store(db))
            self._first = RunScreen(Watch(store, run_id, attempt_ids), reports=not attempt_ids)
        else:
            self._first = RunsScreen(db)
        image_widget()
        for name in (theme.DARK, theme.LIGHT):
            self.register_theme(theme.textual_theme(name))
        self.theme = theme.DARK
        self.ansi_theme_dark, self.ansi_theme_light = map(theme.code_colours, (theme.DARK, theme.LIGHT))

    @property
    def last_run(self) -> str | None:
        first = self._first
        return first.run_watch.feed.run.id if isinstance(first, RunScreen) else first.last_opened

    def on_mount(self) -> None:
        self.push_screen(self._first)

    def on_unmount(self) -> None:
        self._open.close()

    def get_system_commands(self, screen: Screen[object]) -> Iterator[SystemCommand]:
        for action in screen.working_actions() if isinstance(screen, StoreScreen) else []:
            if action.name != "command_palette":
                title = f"{action.title:<44}{'  '.join(action.shown_keys)}"
                yield SystemCommand(title, "", partial(self.run_action, action.call))

    def action_switch_theme(self) -> None:
        self.theme = theme.LIGHT if self.theme == theme.DARK else theme.DARK

    def action_help(self) -> None:
        if isinstance(self.screen, StoreScreen):
            self.push_screen(Help(self.screen.working_actions()))

    async def action_quit(self) -> None:
        if self._owner and isinstance(self.screen, RunScreen) and self.screen.run_watch.feed.run.live:
            self.action_ask_about_run()
        else:
            self.exit()

    def action_ask_about_run(self) -> None:
        if isinstance(self.screen, RunScreen):
            run_id = self.screen.run_watch.feed.run.id
            self.push_screen(Leaving(run_id), partial(self._leave, run_id))

    def _leave(self, run_id: str, answer: Answer | None) -> None:
        try:
            if answer == "stop":
                with Store(self._db, write=True) as store:
                    # A request left over after the run has ended must not stop its resumption.
                    if store.run(run_id).live:
                        store.ask_to_stop(run_id)
        except (BadInput, sqlite3.Error) as error:
            self.notify(
                text.one_line(f"The run could not be stopped: {error}"), severity="error", markup=False
            )
        else:
            if answer:
                self.exit()
