"""This module tells from a tool call's words whether it runs tests, edits files or only reads."""

import re
from enum import Enum
from functools import lru_cache

_LONGEST = 20_000
_EDIT_TOOLS = re.compile(
    r"(^|__)((multi|notebook|file|search)_?)?(edit|write|patch|replace|create|insert)(_?(\w+_)?files?)?$"
    r"|^file_change$|str_replace|apply_(patch|diff)|editor$"
)
_TEST_TOOLS = re.compile(r"(?<![a-z])(py|run)?tests?(?![a-z])")
_WAIT_TOOLS = re.compile(r"^(bash|task)_?output$|^write_stdin$|(?<![a-z])wait")
_READ_TOOLS = re.compile(r"^(read|view|grep|glob|ls|list|search|find|todo|web|skill|think|update_plan)")
_EDITOR_VIEW = re.compile(r"view\b")

_HERE_DOCUMENT = re.compile(r"<<-? ?['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:^\t*\1$|\Z)", re.MULTILINE | re.DOTALL)
_INNER_SHELL = re.compile(r"\b(?:ba|z)?sh -\w*c (?:'([^']*)'|\"([^\"]*)\")")
# A comment is taken out in the same pass, since an apostrophe in it opens no quotation.
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"|(?<!\S)#.*")
_SEPARATOR = re.compile(r"&&|(?<![<>])&(?!>)|[;|\n()]")
_WRAPPERS = re.compile(
    r"(?:(?:\w+=\S*|sudo|env|time|nice|npx|bunx|do|then|if|!|\{|xvfb-run|timeout \S+|(?:ba|z)?sh -\w*c"
    r"|(?:uv|poetry|pipenv|pdm|hatch|conda|coverage) run|bundle exec)\s+)*"
)
_OPTION, _MOST_OPTIONS = re.compile(r"[-\d]"), 8
_TESTS = re.compile(
    r"(\S*/)?(pytest|py\.test|tox|nox|nose\w*|jest|vitest|mocha|ava|tape?|rspec|phpunit|ctest|bats|prove)\b"
    r"|((\S*python[\d.]*|py|''|\$\S+)( -\w+( [^-]\S*)?)* )?"
    r"-m (coverage run -m )?(pytest|unittest|doctest|nose2?|tox|nox)\b"
    r"|(\S*/)?(cargo|go|npm|yarn|pnpm|bun|deno|node|make|just|mvnw?|gradlew?|dotnet|mix|rake|rails|swift|sbt"
    r"|bazel|zig|playwright|django-admin|python[\d.]* (\S*/)?(manage|setup)\.py)"
    r"\b(?! (install|add|i) ).*[ :-](\w*test\w*|check|verify)\b"
    r"|((\S*/)?(python[\d.]*|node|ruby|perl|php|bash|sh)( -\S+)* |\S*/)"
    r"\S*((?<!la)test|spec\b|check(?!out)|verify)(s?/|[^/\s]*(\s|$))"
)
_WRITES = re.compile(
    r"(sed|perl)\b.* (-[a-zE0-9]*i|--in-place)|(patch|apply_patch|git apply)\b|tee (-a )?(?!/tmp/|/dev/)\S"
    r"|(?!git )(echo|cat|printf)\b[^>]*(?<!\d)>>? ?(?![>& ]|/tmp/|/dev/)"
)
_WRITES_IN_CODE = re.compile(r"\.write_text\(|\bopen\([^()\n]{1,200}, *['\"][wa]|writeFileSync\(")
_READS = re.compile(
    r"(cd|ls|cat|head|tail|e?grep|rg|pwd|wc|nl|tree|which|echo|sort|sleep|true|sed -n"
    r"|find(?!.* -(exec|delete))|git (status|diff|log|show|grep|blame))(?![\w-])[^>]*(\d>[^>]*)?$"
)


class Effect(Enum):
    """An effect is what a tool call is known to do to the work."""

    TESTS = "tests"
    EDITS = "edits"
    READS = "reads"
    UNKNOWN = "unknown"


def effects(tool: str, command: str, test: str | None = None) -> tuple[Effect, ...]:
    """Return the effects of a call's parts, in their order. `test` is the task's own test command."""
    tool = tool.lower()
    if is_editor(tool, command):
        return (Effect.EDITS,)
    if _READ_TOOLS.match(tool) or _EDIT_TOOLS.search(tool):
        return (Effect.READS,)
    if _TEST_TOOLS.search(tool):
        return (Effect.TESTS,)
    command = _shortened(command)
    own = [part for part in _parts(test or "") if not _READS.match(part)]
    in_code = (Effect.EDITS,) if _WRITES_IN_CODE.search(command) else ()
    return in_code + tuple(_effect(part, own) for part in _parts(command))


def is_editor(tool: str, command: str) -> bool:
    """Say whether a call is an edit by a tool that is made for that."""
    return bool(_EDIT_TOOLS.search(tool)) and not _EDITOR_VIEW.match(command)


def waits(tool: str, command: str) -> bool:
    """Say whether a call waits for something else, such as a build that runs in the background."""
    return bool(_WAIT_TOOLS.search(tool)) or (
        "sleep " in command and any(part.startswith("sleep ") for part in _parts(_shortened(command)))
    )


def _shortened(command: str) -> str:
    """The middle of a very long command is a file's content."""
    return command[: _LONGEST // 2] + command[-_LONGEST // 2 :] if len(command) > _LONGEST else command


@lru_cache(64)
def _parts(command: str) -> list[str]:
    """The simple commands of a shell script, without their quoted text and what merely starts them."""
    script = _INNER_SHELL.sub(r"\1\2", _HERE_DOCUMENT.sub(r"\2", command))
    parts = (" ".join(part.split()) for part in _SEPARATOR.split(_QUOTED.sub(_blank, script)))
    return [part[wrappers.end() :][:500] for part in parts if part and (wrappers := _WRAPPERS.match(part))]


def _blank(quoted: re.Match[str]) -> str:
    return "" if quoted[0].startswith("#") else "''"


def _effect(part: str, own_test: list[str]) -> Effect:
    if _WRITES.match(part):
        return Effect.EDITS
    # It is not known which of a wrapper's options take a value, so the command may start at any word.
    words = part.split(" ", _MOST_OPTIONS) if _OPTION.match(part) else [part]
    starts = (" ".join(words[first:]) for first in range(len(words)))
    if any(_TESTS.match(start) or start.startswith(tuple(own_test)) for start in starts):
        return Effect.TESTS
    return Effect.READS if _READS.match(part) else Effect.UNKNOWN
