"""Lists the simple commands of a shell script, without running it."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_VARIABLE = re.compile(r"\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)")
_OWN_FOLDER = re.compile(r"\$\(.*dirname.*\)|`.*dirname.*`|\$\{(0|BASH_SOURCE\S*)%/\*\}")
_TOP = re.compile(r"\$\((pwd|git rev-parse --show-toplevel)\)")
_PASSES_ON = ("tee", "tail", "head", "cat")


@dataclass(frozen=True)
class ShellCommand:
    """`ShellCommand` is one simple command of a script, as its words."""

    words: list[str]
    examined: bool
    """Whether the script gives it input, reads its output, or expects it to fail."""


def commands(script: str, variables: Mapping[str, str]) -> Iterator[ShellCommand]:
    """Yield the commands in order. `variables` gives the top folder as `PWD`, and the script's as `HERE`."""
    known = dict(variables)
    waiting = [Parser(_BASH).parse(os.fsencode(script)).root_node]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.children)
        if node.type in ("variable_assignment", "for_statement"):
            name = node.child_by_field_name("name") or node.child_by_field_name("variable")
            values = [word for value in node.children_by_field_name("value") for word in _words(value, known)]
            known[_text(name)] = " ".join(values)
        elif node.type == "command":
            parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            words = [word for part in parts for word in _words(part, known)]
            if len(words) == 1 and words[0] in ("sh", "bash") and node.parent:
                words += re.findall(r"< *([\w./-]+)", _text(node.parent))[:1]
                yield ShellCommand(words, False)
            elif words:
                yield ShellCommand(words, _is_examined(node))


def _text(node: Node | None) -> str:
    return os.fsdecode(node.text or b"") if node else ""


def _words(node: Node, known: Mapping[str, str]) -> list[str]:
    text = _text(node)
    if text.startswith("'") and text.endswith("'"):
        return [text[1:-1]]
    is_loose = text.startswith(("$", "(")) or bool(re.fullmatch(r'"\$\{?\w+\}?"', text))
    text = _TOP.sub("$PWD", _OWN_FOLDER.sub("$HERE", text))
    text = _VARIABLE.sub(lambda found: known.get(found[1] or found[3], found[2] or found[0]), text)
    text = re.sub(r'\\(["$ ])|"', lambda found: found[1] or "", text)
    return text.strip("()").split() if is_loose else [text]


def _is_examined(node: Node) -> bool:
    while parent := node.parent:
        if parent.type in ("command_substitution", "process_substitution"):
            return True
        if parent.type == "negated_command":
            return not (parent.parent and parent.parent.type == "if_statement")
        if parent.type == "pipeline":
            others = [part for part in parent.named_children if part != node]
            if not all(_text(part).startswith(_PASSES_ON) for part in others):
                return True
        if parent.type == "redirected_statement":
            redirects = " ".join(map(_text, parent.children_by_field_name("redirect")))
            if re.search(r"(?<![2>])[<>]+ *(?![<> ]|&|/dev/null|\S*log\b)", redirects):
                return True
        node = parent
    return False
