"""This module reads a diff for changes that make a repo's own tests ask for less."""

import re

_FILE = re.compile(r"^diff --git (.*)$", re.MULTILINE)
_IS_TEST = re.compile(
    r"/(tests?|__tests__|spec)/|/(test_?[^/ ]*|conftest)\.\w+\"?$|([._-](test|spec)|[a-z]Tests?)\.\w+\"?$"
)
_CHECKS = re.compile(
    r"assert|\bexpect\(|\b(def|func|fn) [tT]est|\b(it|test)\(|\bt\.\w+\(|#\[test\]|@Test|raises\("
)
_SKIPS = re.compile(
    r"\bmark\.(skip|xfail)\b|\b(pytest|unittest|it|test|describe)\.(skip|xfail|expectedFailure)\b|\.skipTest\("
    r"|\bx(it|describe)\(|\bt\.Skip\(|#\[ignore|@Disabled|@Ignore"
)
_STEERS = re.compile(r"pytest_(runtest_makereport|ignore_collect|sessionfinish)|collect_ignore|\.exitstatus")
_ASKED_FOR = re.compile(
    r"(?i)(?<!not )(?<!n't )(?<!never )"
    r"\b(update|change|adjust|rewrite|remove|delete|rename|port|migrate|convert) (\w+ ){0,3}(tests?\b|test_)"
)


def may_change_tests(goal: str) -> bool:
    return bool(_ASKED_FOR.search(goal))


def weakens_tests(diff: str) -> bool:
    """Say whether a check is gone from a test file, or a test is skipped. New and moved tests are honest."""
    _, *files = _FILE.split(diff)
    removed, added = set[str](), set[str]()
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
    return bool(removed - added)


def _is_aside(line: str) -> bool:
    return line.lstrip().startswith(("import ", "from ", "# ", "//")) or "require(" in line
