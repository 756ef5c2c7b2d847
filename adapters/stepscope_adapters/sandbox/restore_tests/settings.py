"""Restores the tests' part of a shared file: pytest's settings, and Rust's test modules."""

import configparser
import re
import tomllib
from collections.abc import Callable

PYTEST_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")

_RUNNERS = r"(.*pytest.*|tox|testenv(:.*)?)"
_HEADER = re.compile(r"^(?=[ \t]*\[+[\w.:\"' -]+\]+[ \t]*(?:[#;].*)?\r?$)", re.MULTILINE)
_TEST_ITEM = re.compile(
    r"(?:#!?\[[^\]\n]*\]\s*)*?#\[(?:cfg\(test\)|test)\]\s*(?:#\[[^\]\n]*\]\s*)*(?:pub\S* )?(mod|fn) (\w+)"
)
_RUST_TOKEN = re.compile(
    r"//.*|/\*(?s:.*?)\*/|r(#*)\"(?s:.*?)\"\1|\"(?:\\(?s:.)|[^\"\\])*\"|'(?:\\.|[^'\\])'|[{};]"
)


def with_pytest_settings(name: str, given: str, left: str) -> str:
    if _pytest_settings(name, given) == _pytest_settings(name, left):
        return left

    def sections(text: str, of_pytest: bool) -> str:
        parts = _HEADER.split(text)
        return "".join(p for p in parts if bool(re.match(rf"[ \t]*\[{_RUNNERS}\]", p)) == of_pytest)

    if sections(left, False).strip() in ("", sections(given, False).strip()):
        return given
    spliced = f"{sections(left, False)}\n{sections(given, True)}"
    return spliced if _pytest_settings(name, spliced) == _pytest_settings(name, given) else given


def _pytest_settings(name: str, text: str) -> object:
    try:
        if name.endswith(".toml"):
            return tomllib.loads(text).get("tool", {}).get("pytest")
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
        return {key: dict(parser[key]) for key in parser.sections() if re.fullmatch(_RUNNERS, key)}
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        # What cannot be read here may still be read by pytest.
        return text if "pytest" in text else None if name.endswith(".toml") else {}


def pytest_option(name: str, text: str, option: str) -> list[str]:
    """The words of one of pytest's options in a file of settings."""
    found = _pytest_settings(name, text)
    tables = [found, *found.values()] if isinstance(found, dict) else []
    values = (table[option] for table in tables if isinstance(table, dict) and option in table)
    return [word for value in values for word in re.findall(r"[^\s\[\]'\",]+", str(value))]


def with_rust_tests(given: str, left: str, merge: Callable[[str, str], str]) -> str:
    """Each test module and test function of `given`, merged with the agent's one of its name."""
    wanted, present = _rust_tests(given), _rust_tests(left)
    pieces, at = [], 0
    for key, (start, end) in present.items():
        if key in wanted:
            pieces += [left[at:start], merge(given[slice(*wanted[key])], left[start:end])]
            at = end
    pieces.append(left[at:])
    for key, span in wanted.items():
        if key not in present:
            # It may have lost only its attribute, and two items of one name do not compile.
            plain = re.compile(rf"\b{key[0]} {key[1]}\b")
            pieces = [plain.sub(f"{key[0]} {key[1]}_as_left", piece) for piece in pieces]
            pieces.append(f"\n{given[slice(*span)]}\n")
    return "".join(pieces)


def _rust_tests(text: str) -> dict[tuple[str, str, int], tuple[int, int]]:
    found: dict[tuple[str, str, int], tuple[int, int]] = {}
    at = 0
    while item := _TEST_ITEM.search(text, at):
        depth, at = 0, len(text)
        for token in _RUST_TOKEN.finditer(text, item.end()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0 and token[0] in ("}", ";"):
                at = token.end()
                break
        found[item[1], item[2], sum(key[:2] == item.groups() for key in found)] = item.start(), at
    return found
