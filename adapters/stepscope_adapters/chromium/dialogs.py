"""This module shows a native alert, confirm or prompt to the model as a small page."""

from playwright.async_api import Dialog

from stepscope.kinds.browser.driver import Refused
from stepscope.kinds.browser.page import Action, Element, Operation, Page


class DialogPage:
    """`DialogPage` presents one open dialog as a page, and turns an action into its answer."""

    def __init__(self, dialog: Dialog, url: str, title: str) -> None:
        self.dialog = dialog
        self._url = url
        self._title = title
        self._typed = _well_formed(dialog.default_value)

    def page(self) -> Page:
        message = _well_formed(self.dialog.message)
        elements = []
        if self.dialog.type == "prompt":
            elements.append(
                Element(
                    index=1,
                    role="textbox",
                    label=message,
                    operations=[Operation.TYPE_TEXT],
                    value=self._typed,
                )
            )
        for label in ("OK",) if self.dialog.type == "alert" else ("OK", "Cancel"):
            elements.append(
                Element(index=len(elements) + 1, role="button", label=label, operations=[Operation.CLICK])
            )
        focused = 1 if self.dialog.type == "prompt" else None
        return Page(url=self._url, title=self._title, text=message, elements=elements, focused=focused)

    def answer(self, action: Action) -> bool | None:
        """True for OK, False for Cancel, and None if the dialog stays open."""
        if action.operation is Operation.WAIT:
            return None
        if action.operation is Operation.PRESS_ENTER:
            return True
        for element in self.page().elements:
            if element.index == action.element and action.operation in element.operations:
                if action.operation is Operation.CLICK:
                    return element.label == "OK"
                self._typed = _well_formed(action.text or "")
                return None
        raise Refused("a dialog is open, and must be answered first")

    async def close(self, accepted: bool) -> None:
        await (self.dialog.accept(self._typed) if accepted else self.dialog.dismiss())


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()
