"""Keeps the tests that an agent has added to a test file, and undoes its other changes to that file.

The file is read by its indentation, which serves for every language. An addition stays only if it has a form
that does not switch off a given test: a new test, assertion, import, helper, variable or row of a table.
"""

import re
from dataclasses import dataclass, field

_MAX_DEPTH = 40
_LINE = re.compile(
    r"""(?:\"\"\"(?s:.*?)\"\"\"|'''(?s:.*?)'''|"[^"\n]*"|'[^'\n]*'|(?:#\s|//)[^\n]*|`[^`]*`|[^\n])*+\n?"""
)
_TEXT = re.compile(r"""(?s:\"\"\".*?\"\"\")|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|(#\s|//\s).*""")
_SAYS_NOTHING = re.compile(r"\s*+(#(?![\[\w]).*|//.*|/\*(?:(?!\*/).)*\*/)?\s*")
_DECORATOR = re.compile(r"@(?!test )|#\[")
_CONTINUES = re.compile(r"[)\]}]|\{$|(fi|done|end|esac|else|elif|then|do)\b(?! ?=)")
_IMPORT = re.compile(r"(import|from|use|#include)\b|(const|let|var) .*= require\(")
_TEST = re.compile(
    r"(await |t\.)?(it|test|describe|context|Run)(\.each)?[ (]|@test "
    r"|(await |self\.|t\.|with (self\.|pytest\.))?(assert|Assert|expect|check|raises|ok\b|is\b|equal)"
    r"|\[\[? |if .*[!=]="
)
_DEFINITION = re.compile(
    r"(?:(?:async|pub|public|private|static|export) )*(?:def|class|function|func|fn|void) (\w+)"
    r"|(?:(?:const|let|var|int|mut) )*(\w+) ?(?::?=(?!=)|\(\) ?\{)"
)
_ROW = re.compile(r"""([(\[{].*[)\]}]|"[^"]*"|'[^']*'|-?\d.*),?$""")
_STEERS = re.compile(
    r"(?i)\.only\b|\bautouse\b|\bexit\b(?! [1-9])|\b(set_?up|tear_?down|load_tests|pytest_|pytestmark)"
    r"|^\s*(def run|func init|func TestMain|__\w+__|def __\w+__)\b|import \*"
)
_LEAVES = re.compile(r"\b(return|break|continue|skip\w*)\b", re.IGNORECASE)


@dataclass
class _Indented:
    """One line, with the lines that are indented under it."""

    lead: str
    """The blank lines and comments before it."""
    line: str
    inner: list["_Indented"] = field(default_factory=list)

    @property
    def head(self) -> str:
        return self.line.strip()

    @property
    def indent(self) -> int:
        return len(self.line) - len(self.line.lstrip())

    @property
    def text(self) -> str:
        return self.lead + self.line + "".join(block.text for block in self.inner)


def kept(given: str, left: str, *, is_shell: bool = False) -> str:
    """`given` with the additions of `left`. That is `left` itself where it has only additions."""
    before, _ = _blocks(given)
    after, rest = _blocks(left)
    if not after:
        return given
    pieces = _merged(before, after, given) if before else _all_added(after)
    if is_shell and before and (last := before[-1].head) in (heads := [it.head for it in pieces])[:-1]:
        # The last command's status is the script's, so it must not be lost to a later one.
        pieces.insert(len(heads) - heads[::-1].index(last), _Indented("", "[ $? -eq 0 ] || exit 1\n"))
    text = "".join(piece.text for piece in pieces) + rest
    return text if left.endswith("\n") else text.removesuffix("\n")


def _all_added(after: list[_Indented]) -> list[_Indented]:
    return [block for statement in _statements(after) if _is_addition(statement, "") for block in statement]


def _blocks(text: str) -> tuple[list[_Indented], str]:
    """The outermost blocks, and the blank lines and comments after them."""
    top: list[_Indented] = []
    around: list[_Indented] = []
    lead: list[str] = []
    for line in _LINE.findall(text if text.endswith("\n") else f"{text}\n"):
        if _SAYS_NOTHING.fullmatch(line):
            lead.append(line)
            continue
        block, lead = _Indented("".join(lead), line), []
        while around and (around[-1].indent >= block.indent or len(around) > _MAX_DEPTH):
            around.pop()
        (around[-1].inner if around else top).append(block)
        around.append(block)
    return top, "".join(lead)


def _statements(blocks: list[_Indented]) -> list[list[_Indented]]:
    """Each with its decorators, and with the lines that close or continue it."""
    statements: list[list[_Indented]] = []
    is_decorating = False
    for block in blocks:
        continues = bool(_CONTINUES.match(block.head))
        if not (statements and (is_decorating or continues)):
            statements.append([])
        statements[-1].append(block)
        is_decorating = bool(_DECORATOR.match(block.head)) or (is_decorating and continues)
    return statements


def _subject(statement: list[_Indented]) -> _Indented:
    plain = (it for it in statement if not (_DECORATOR.match(it.head) or _CONTINUES.match(it.head)))
    return next(plain, statement[0])


def _key(statement: list[_Indented]) -> str:
    subject = _subject(statement)
    source = _IMPORT.match(subject.head) and re.search(r"""^from \S+|['"][^'"]+['"]""", subject.head)
    return f"{subject.indent} {source[0] if source else subject.head.rstrip(',')}"


def _merged(before: list[_Indented], after: list[_Indented], given: str) -> list[_Indented]:
    if not before:
        return []
    waiting, merged = _statements(before), []
    keys = [_key(statement) for statement in waiting]
    present = set(map(_key, _statements(after)))
    # Where a given assertion has gone, a new one beside it is taken for its edit.
    is_edited = any(_is_assertion(it) and _key(it) not in present for it in waiting)
    for statement in _statements(after):
        if (key := _key(statement)) in keys:
            at = keys.index(key)
            merged += [block for dropped in waiting[:at] for block in dropped]
            merged += _same_statement(waiting[at], statement, given)
            del waiting[: at + 1], keys[: at + 1]
        elif is_edited and _is_assertion(statement):
            continue
        elif statement[0].indent == before[0].indent and _is_addition(statement, given):
            merged += statement
    return merged + [block for dropped in waiting for block in dropped]


def _is_assertion(statement: list[_Indented]) -> bool:
    return len(statement) == 1 and not statement[0].inner and bool(_TEST.match(statement[0].head))


def _same_statement(before: list[_Indented], after: list[_Indented], given: str) -> list[_Indented]:
    if _only_grew(before, after):
        return after
    if len(before) != len(after):
        return before
    merged = []
    for then, now in zip(before, after, strict=True):
        is_alike = then.head.rstrip(",") == now.head.rstrip(",") or _only_grew([then], [now])
        merged.append(
            _Indented(now.lead, (now if is_alike else then).line, _merged(then.inner, now.inner, given))
        )
    return merged


def _only_grew(before: list[_Indented], after: list[_Indented]) -> bool:
    """Whether an import has more names, or a table of parameters more rows."""
    if not (_IMPORT.match(before[0].head) or (len(before) == 1 and "parametrize" in before[0].head)):
        return False
    then, now = (re.findall(r"-?[\w.]+|;", "".join(it.text for it in side)) for side in (before, after))
    words = iter(now)
    return all(word in words for word in then) and not {"as", "marks", ";"} & (set(now) - set(then))


def _is_addition(statement: list[_Indented], given: str) -> bool:
    head, text = _subject(statement).head, "".join(block.text for block in statement)
    code = _TEXT.sub("", text)
    is_whole = all(code.count(a) == code.count(b) for a, b in ("()", "[]", "{}"))
    # The set-up of a new class concerns no given test.
    if not is_whole or _STEERS.search(head if head.startswith("class ") else code):
        return False
    if _IMPORT.match(head):
        bound = re.sub(r"^from \S+|= require.*|#include.*|\w+ as ", "", " ".join(code.split()))
        names = set(re.findall(r"(?<![\w.:])\w+\b(?![.:])", bound))
        keywords = {"import", "use", "const", "let", "var", "from", "static"}
        return not any(_is_bound(name, given) for name in names - keywords)
    if defined := _DEFINITION.match(head):
        return not _is_bound(defined[1] or defined[2], given)
    if _TEST.match(head):
        return not (head.startswith(("if ", "[")) and _LEAVES.search(code))
    return bool(_ROW.match(" ".join(text.removeprefix(statement[0].lead).split())))


def _is_bound(name: str, given: str) -> bool:
    """Whether the given file uses this name, so that a new meaning could change its tests."""
    return bool(re.search(rf"(?<!\w){name}\b", given))
