"""Logs what pytest and unittest do. It runs in the task's Python, 3.8 or later, and imports nothing early."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

_FOLDER = __file__.rpartition("/")[0]
_ROOT = os.environ.get("STEPSCOPE_ROOT", "/workspace") + os.sep
# Set while a runner works, so that the runners which its tests start are not taken for the check's own.
_BUSY = "STEPSCOPE_TESTING"
# This file says the same to a process that was started without our variables.
_BUSY_FILE = f"{_FOLDER}/busy"
_EXITS = r"\b(_?exit|quit)\(|\bSystemExit\b"
_RUNS_TESTS = r"(?m)^(?:if __name__ == .__main__.:\s+)?(?:[\w. ]+\()?(unittest|pytest)\.main\("


class _Log:
    def __init__(self) -> None:
        self.run = ""
        self.busy = False
        self.awaited = False
        """A script may yet start a runner, or else end as a plain program."""
        # Tests replace what is in `os`, and pyfakefs replaces the module.
        self._write, self._environ = os.write, os.environ
        self._open, self._close, self._unlink = os.open, os.close, os.unlink
        self._file = -1

    def expect(self, runner: str, optional: bool = False) -> None:
        self.awaited = optional
        if not self.run:
            if self._file < 0:
                self._file = os.open(f"{_FOLDER}/log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            self.run = os.urandom(8).hex()
            self._dumps = __import__("json").JSONEncoder().encode
            self.add("start", runner=runner, optional=optional)

    def start(self, runner: str) -> bool:
        if self.busy or _BUSY in self._environ:
            return False
        self.expect(runner)
        self.busy, self._environ[_BUSY] = True, "1"
        self._close(self._open(_BUSY_FILE, os.O_WRONLY | os.O_CREAT))
        return True

    def add(self, event: str, **fields: object) -> None:
        self._write(self._file, (self._dumps({"run": self.run, "event": event, **fields}) + "\n").encode())

    def end(self, event: str | None) -> None:
        if event:
            self.add(event)
        self.run, self.busy = "", False
        self._environ.pop(_BUSY, None)
        try:  # noqa: SIM105
            self._unlink(_BUSY_FILE)
        except FileNotFoundError:
            pass


_log = _Log()


def _origin(error: BaseException | None, function: str) -> dict[str, Any]:
    """The lines in the repo that an exception came through, and how far the test's function had got."""
    import linecache

    stack, line = [], 0
    cause = error.__context__ if error else None
    for raised in (error, cause if isinstance(cause, NotImplementedError) else None):
        trace = raised.__traceback__ if raised else None
        while trace:
            code = trace.tb_frame.f_code
            if code.co_name == function:
                line = line or trace.tb_lineno
            if code.co_filename.startswith(_ROOT) or not code.co_filename.startswith((os.sep, "<")):
                stack.append([code.co_filename, linecache.getline(code.co_filename, trace.tb_lineno or 0)])
            trace = trace.tb_next
    return {"stack": stack[:20] + stack[20:][-20:], "line": line}


def _watch_pytest(config: Any) -> None:
    hook = sys.modules["pluggy"].HookimplMarker("pytest")

    class Plugin:
        outermost = False
        ending: str | None = None

        @hook(tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_load_initial_conftests(self, early_config: Any) -> None:
            self.outermost = _log.start("pytest")
            if self.outermost:
                early_config.add_cleanup(lambda: _log.end(self.ending))

        @hook(tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_cmdline_main(self, config: Any) -> None:
            listings = ("version", "help", "collectonly", "markers", "showfixtures")
            if any(getattr(config.option, name, False) for name in listings):
                self.ending = "cancel"

        @hook(hookwrapper=True)  # type: ignore[untyped-decorator]
        def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
            outcome = yield
            if not outcome.excinfo or session.testsfailed:
                self.ending = self.ending or "finish"

        # The report carries what is found here, since with xdist another process logs it.
        @hook(hookwrapper=True, tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
            outcome = yield
            if not outcome.excinfo:
                title = getattr(item, "originalname", None) or ""
                origin = _origin(call.excinfo.value, title) if call.excinfo else {"line": 0}
                if hasattr(outcome.get_result(), "wasxfail") and call.excinfo:
                    # Under an xfail mark, where the test fails is not what made it an xfail.
                    origin = origin if call.excinfo.typename == "XFailed" else {"line": 0}
                file = str(getattr(item, "path", None) or item.fspath)
                outcome.get_result().stepscope = {"title": title, "file": file, **origin}

        @hook(hookwrapper=True)  # type: ignore[untyped-decorator]
        def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
            outcome = yield
            if not outcome.excinfo and (raised := getattr(outcome.get_result(), "call", None)):
                file = str(getattr(collector, "path", None) or collector.fspath)
                error = raised.excinfo and raised.excinfo.value
                outcome.get_result().stepscope = {"file": file, **_origin(error, "")}

        def pytest_collectreport(self, report: Any) -> None:
            if not report.passed:
                self._note(report, "skipped" if report.skipped else "broken")

        def pytest_runtest_logreport(self, report: Any) -> None:
            if report.failed or report.skipped or (report.passed and report.when == "call"):
                self._note(report, report.outcome)

        def _note(self, report: Any, status: str) -> None:
            if self.outermost:
                said = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
                reason, marked = str(getattr(report, "wasxfail", said)), hasattr(report, "wasxfail")
                found = getattr(report, "stepscope", {})
                _log.add("test", name=report.nodeid, status=status, reason=reason, xfail=marked, **found)

    original = config.PytestPluginManager.__init__

    def with_plugin(manager: Any) -> None:
        original(manager)
        manager.register(Plugin(), "stepscope-probe")

    config.PytestPluginManager.__init__ = with_plugin


def _note_unittest(test: Any, status: str, error: BaseException | None, reason: str = "") -> None:
    test = getattr(test, "test_case", test)  # A subtest counts under its test's name.
    title, module = getattr(test, "_testMethodName", ""), type(test).__module__
    if module.startswith(("unittest.", "doctest")):  # These stand for a module, a fixture or a docstring.
        title, status = "", "broken" if status == "failed" else status
    if type(test).__name__ == "ModuleSkipped":
        return
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    found = _origin(error, title)
    _log.add("test", name=test.id(), title=title, status=status, reason=reason, file=file, **found)


def _watch_unittest(unittest: Any) -> None:
    listeners: dict[str, Callable[..., None]] = {
        "addSuccess": lambda test: _note_unittest(test, "passed", None),
        "addUnexpectedSuccess": lambda test: _note_unittest(test, "failed", None),
        "addFailure": lambda test, err: _note_unittest(test, "failed", err[1]),
        "addError": lambda test, err: _note_unittest(test, "failed", err[1]),
        "addExpectedFailure": lambda test, err: _note_unittest(test, "skipped", None, "expected failure"),
        "addSkip": lambda test, reason: _note_unittest(test, "skipped", sys.exc_info()[1], str(reason)),
        "addSubTest": lambda test, subtest, err: _note_unittest(
            test, "failed" if err else "passed", err and err[1]
        ),
    }
    run, program = unittest.TestSuite.run, unittest.TestProgram.__init__
    skip_module = unittest.loader._make_skipped_test

    def heard(listener: Callable[..., None], method: Callable[..., object]) -> Callable[..., object]:
        def both(*arguments: object, **named: object) -> object:
            if not named:
                listener(*arguments)
            return method(*arguments, **named)

        return both

    def watched_run(suite: Any, result: Any, *arguments: object, **named: object) -> object:
        if not _log.start("unittest"):
            return run(suite, result, *arguments, **named)
        names, ending = [name for name in listeners if hasattr(result, name)], None
        for name in names:
            setattr(result, name, heard(listeners[name], getattr(result, name)))
        try:
            returned = run(suite, result, *arguments, **named)
            ending = None if getattr(result, "shouldStop", False) and result.wasSuccessful() else "finish"
            return returned
        finally:
            for name in names:
                delattr(result, name)
            _log.end(ending)

    def watched_program(*arguments: object, **named: object) -> None:
        if _BUSY not in os.environ and not {"-h", "--help"} & set(sys.argv):
            _log.expect("unittest")  # Loading the tests already runs the code under test.
        program(*arguments, **named)

    def watched_skip(name: str, error: BaseException, *arguments: object) -> object:
        if _BUSY not in os.environ:
            _log.expect("unittest")  # A script may load the tests by itself.
            _log.add("test", name=name, status="skipped", reason=str(error), **_origin(error, ""))
        return skip_module(name, error, *arguments)

    unittest.TestSuite.run, unittest.TestProgram.__init__ = watched_run, watched_program
    unittest.loader._make_skipped_test = watched_skip


class _AfterImport:
    """An import finder that hands a module to its watcher once it has loaded."""

    def __init__(self) -> None:
        self._watchers = {"_pytest.config": _watch_pytest, "unittest": _watch_unittest}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not (watch := self._watchers.pop(name, None)):
            return None
        from importlib.util import find_spec

        try:
            spec: Any = find_spec(name)
        finally:
            self._watchers[name] = watch  # `python -m` looks a module up before it imports it.
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_watch(module: Any) -> None:
                load(module)
                if self._watchers.pop(name, None):
                    watch(module)

            spec.loader.exec_module = load_and_watch
        return spec


def _expect_script() -> None:
    """A script that ends in `unittest.main()` imports the code under test before any runner has started."""
    words, script = getattr(sys, "orig_argv", []), sys.argv[0] if getattr(sys, "argv", None) else ""
    if script == "-m" and "-m" in words[:-1]:
        script = words[words.index("-m") + 1].replace(".", os.sep) + ".py"
    if script.endswith(".py") and os.path.isfile(script):  # noqa: PTH113
        with open(script, encoding="latin-1") as file:  # noqa: PTH123
            text = file.read()
        if ".main(" in text and (found := __import__("re").search(_RUNS_TESTS, text)):
            is_test = "test" in script.lower() or script.startswith("hidden")
            if is_test and not __import__("re").search(_EXITS, text[: found.start()]):
                _log.expect(found[1])
            else:
                _await_runner(found[1])


def _await_runner(runner: str) -> None:
    """A program may end before its own tests, but a module that it imports may not end it."""
    import atexit
    import builtins

    load = builtins.__import__

    def watched_import(*arguments: Any, **named: Any) -> Any:
        if not _log.awaited and builtins.__import__ is watched_import:
            builtins.__import__ = load
        try:
            return load(*arguments, **named)
        except SystemExit:
            _log.awaited = False
            raise

    def cancel(process: int) -> None:
        if _log.awaited and os.getpid() == process:
            _log.end("cancel")

    _log.expect(runner, optional=True)
    builtins.__import__ = watched_import
    atexit.register(cancel, os.getpid())


if __name__ == "stepscope_probe" and not hasattr(sys, "_stepscope_probe"):
    sys._stepscope_probe = True  # type: ignore[attr-defined]
    if "STEPSCOPE_PROBE" in os.environ or not os.access(_BUSY_FILE, os.F_OK):
        sys.meta_path.insert(0, _AfterImport())
        if _BUSY not in os.environ:
            _expect_script()
