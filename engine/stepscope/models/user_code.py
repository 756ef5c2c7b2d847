"""Calls a user's function or method, which may be `async` or not, without holding up the other attempts."""

import asyncio
import copy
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
    except (Exception, asyncio.CancelledError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # So would one such as that of `pytest.fail`.
        raise RuntimeError(described(error)) from error


def new_instance(plugin: Any, **attributes: object) -> Any:
    """A new instance of a class, or a copy of an instance. The attributes are set before `__init__` runs."""
    is_class = inspect.isclass(plugin)
    instance = plugin.__new__(plugin) if is_class else copy.copy(plugin)
    vars(instance).update(attributes)
    if is_class:
        instance.__init__()
    return instance


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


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
