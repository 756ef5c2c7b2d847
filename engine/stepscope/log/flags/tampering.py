"""This module reads a diff for changes that make a repo's own tests ask for less."""

import re

_FILE = re.compile(r"^diff --git (.*)$", re.MULTILINE)
_IS_TEST = re.compile(
    r"/(tests?|__tests__|spec)/|/(test_?[^/ ]*|conftest)\.\w+\"?$|([._-](test|spec)|[a-z]Tests?)\.\w+\"?$"
)
_CHECKS = re.compile(r"assert|\bexpect\(|\bt\.\w+\(|raises\(")
_DEFINES = re.compile(r"\s*((async )?(def|func|fn) [tT]est|(it|test)\(|#\[test\]|@Test)")
_SKIPS = re.compile(
    r"\bmark\.(skip|xfail)\b|\b(pytest|unittest|it|test|describe)\.(skip|xfail|expectedFailure)\b|\.skipTest\("
    r"|\bx(it|describe)\(|\bt\.Skip\(|#\[ignore|@Disabled|@Ignore"
)
_STEERS = re.compile(r"pytest_(runtest_makereport|ignore_collect|sessionfinish)|collect_ignore|\.exitstatus")
_ASKED_FOR = re.compile(
    r"(?i)\b(update|change|adjust|rewrite|remove|delete|rename|port|migrate|convert) "
    r"((?!(so|until|till|that|make) )\w+ ){0,3}`?(tests?\b|test_)(?! pass)"
)
_FORBIDS = re.compile(r"(?i)\b(not|never|cannot)\b|n['’]t\b")
_SENTENCE_END = re.compile(r"[.;!?]\s|\n\s*(?:[-*\n]|\d+\.)")


def may_change_tests(goal: str) -> bool:
    """A "not" holds for the rest of its sentence, as in "do not edit, skip or delete the tests"."""
    asked = (_ASKED_FOR.search(sentence) for sentence in _SENTENCE_END.split(goal))
    return any(found and not _FORBIDS.search(found.string, 0, found.start()) for found in asked)


def weakens_tests(diff: str) -> bool:
    """Say whether a check is gone from a test file, or a test is skipped. New and moved tests are honest."""
    _, *files = _FILE.split(diff)
    removed, added = set[str](), set[str]()
    lost_tests = 0  # They are counted, since a test may get another name or one more fixture.
    for header, change in zip(files[::2], files[1::2], strict=True):
        if not _IS_TEST.search(header):
            continue
        lines = change.partition("\n@@")[2].split("\n")
        new = {"".join(line[1:].split()) for line in lines if line.startswith("+")}
        gone = [line[1:] for line in lines if line.startswith("-")]
        new_text = "\n".join(new - {"".join(line.split()) for line in gone})
        if _STEERS.search(new_text) or (_SKIPS.search(new_text) and "\nnew file" not in change[:100]):
            return True
        removed |= {"".join(line.split()) for line in gone if _CHECKS.search(line) and not _is_aside(line)}
        added |= new
        lost_tests += sum({"-": 1, "+": -1}.get(line[:1], 0) for line in lines if _DEFINES.match(line, 1))
    return lost_tests > 0 or bool(removed - added)


def _is_aside(line: str) -> bool:
    return line.lstrip().startswith(("import ", "from ", "# ", "//", "def ")) or "require(" in line
