"""This module puts a row's values into a shell command so that they stay text."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

Span = tuple[int, int]
Encoder = Callable[[str], str | None]
"""An encoder gives what to write for a value, or None if the value cannot be kept as text there."""

_PLAIN = re.compile(r"[\w.,:@/+-]*")
_INTERPRETER = re.compile(r"(?:ba|da|z|k)?sh|python[\d.]*|node|deno|perl|ruby|php|Rscript|psql|mysql|mongosh")
_CODE_FLAG = re.compile(r"-[a-zA-Z]*[ceEpr]|--(?:eval|command|execute)|eval")
_RUNS_ARGUMENTS = {"eval", "ssh", "trap", "let", "source", "watch", "su"}
_TAKES_A_PROGRAM = {"awk", "gawk", "sed", "jq", "sqlite3", "duckdb"}
_EVALUATED = {
    "arithmetic_expansion",
    "expansion",
    "subscript",
    "heredoc_body",
    "c_style_for_statement",
    "ERROR",
}
_ARITHMETIC_TEST = re.compile(r"\[\[.*\s-(?:eq|ne|lt|le|gt|ge|v)\s", re.DOTALL)


def in_code(code: str, span: Span) -> Encoder:
    """For a language whose quoting is not known here, only a value that needs none is taken."""
    start, end = span
    quoted = code[start - 1 : start] in ("'", '"') and code[end:].lstrip("\\")[:1] == code[start - 1]
    return (lambda value: _if_plain(value.replace(" ", "")) and value) if quoted else _if_plain


def _if_plain(value: str) -> str | None:
    return value if _PLAIN.fullmatch(value) else None


@lru_cache(maxsize=256)
def in_command(command: str, spans: Sequence[Span]) -> list[Encoder]:
    """The encoder for each of these places in a command, by the quotes that it stands in."""
    # One byte for each character keeps the positions, and to the parser each place is a plain word.
    masked = bytearray(command.encode("ascii", errors="replace"))
    for start, end in spans:
        masked[start:end] = b"x" * (end - start)
    root = Parser(Language(tree_sitter_bash.language())).parse(bytes(masked)).root_node
    return [_encoder(command, span, root.descendant_for_byte_range(*span) or root) for span in spans]


def _encoder(command: str, span: Span, node: Node) -> Encoder:
    mark = {"word": "", "raw_string": "'", "string_content": '"'}.get(node.type)
    around = list(_outwards(node))
    alone = (each for each in around if _is_only(command, each, span))
    if any(
        each.type == "command_name" or _is_run(command, each, span)
        for each in alone
        if each.type != "heredoc_body"
    ):
        return lambda _: None
    if mark is None or command[: span[0]].endswith("\\") or any(_is_run(command, n, span) for n in around):
        if node.type not in ("raw_string", "string_content"):
            return _if_plain
        # Only quotes within the shell's own are the other program's.
        start, end = node.start_byte + (mark == "'"), node.end_byte - (mark == "'")
        return in_code(command[start:end], (span[0] - start, span[1] - start))

    def encode(value: str) -> str | None:
        if "\0" in value:
            return None
        # Even a plain value is quoted, or it could end a variable's name or be a keyword.
        return mark + "'" + value.replace("'", "'\\''") + "'" + mark

    return encode


def _outwards(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def _text(command: str, node: Node) -> str:
    return command[node.start_byte : node.end_byte]


def _is_only(command: str, node: Node, span: Span) -> bool:
    """Whether the word holds nothing but the value, perhaps as `name=value`."""
    rest = command[node.start_byte : span[0]] + command[span[1] : node.end_byte]
    return bool(re.fullmatch(r"""['"]*(?:\w+=)?['"]*""", rest))


def _is_run(command: str, node: Node, span: Span) -> bool:
    """Whether the shell reads the node's text a second time, or hands it to a program as code."""
    text = _text(command, node)
    if node.type in _EVALUATED or (node.type == "command_substitution" and text.startswith("`")):
        return True
    if node.type in ("test_command", "compound_statement"):
        return text.startswith("((") or bool(_ARITHMETIC_TEST.match(text))
    if node.parent is None or node.parent.type != "command":
        return False
    words = [_text(command, word) for word in node.parent.children if word.end_byte <= node.start_byte]
    programs = {word.rpartition("/")[2].strip("'\"") for word in words}
    if any(map(_INTERPRETER.fullmatch, programs)) and (
        _CODE_FLAG.fullmatch(words[-1]) or node.type == "herestring_redirect"
    ):
        script = any(re.search(r"\.(?:py|sh|[cm]?js|rb|pl)\b", word) for word in words)
        return not script  # After a script's name, a flag is the script's own.
    name = node.parent.child_by_field_name("name")
    runs_it = name is not None and name != node and _text(command, name) in _RUNS_ARGUMENTS
    return runs_it or (bool(programs & _TAKES_A_PROGRAM) and not _is_only(command, node, span))
