"""The dialog that asks for a model."""

from collections.abc import Iterable
from functools import partial

from rich.text import Text

from stepscope_tui import text
from stepscope_tui.monitor.screens.input_dialogs import Option, Picker
from stepscope_tui.monitor.views.rows import spread


def model_picker(title: str, note: str, names: Iterable[str], own: str) -> Picker[str]:
    """A name that is typed is taken as `--model` takes it."""

    def row(name: str, width: int) -> Text:
        remark = Text("as before" if name == own else "", "muted")
        return spread(Text(f"  {text.one_line(name)}", "text.bold"), remark, width)

    return Picker(title, note, [Option(name, partial(row, name)) for name in dict.fromkeys(names)], typed=str)
