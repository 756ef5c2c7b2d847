"""Calls a user's function or method, which may be `async` or not, without holding up the other attempts."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


async def call_user_code(function: Callable[..., Any], *arguments: object) -> Any:
    """The result of `function(*arguments)`. A plain function runs in a thread of its own."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        result = await _in_thread(function, arguments)
        return await result if inspect.isawaitable(result) else result
    except SystemExit as error:  # The event loop would pass it on, and so end the whole run.
        raise RuntimeError(f"it called sys.exit({error.code!r})") from error


async def _in_thread(function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    done: Future[tuple[Any, BaseException | None]] = Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            done.set_result((function(*arguments), None))
        except BaseException as error:  # A future cannot hold every exception, such as StopIteration.
            done.set_result((None, error))

    # It is a daemon and in no pool, so one that hangs delays neither other calls nor the end of the run.
    threading.Thread(target=work, name="plug-in", daemon=True).start()
    result, error = await asyncio.wrap_future(done)
    if error is not None:
        raise error
    return result
