"""Finds the JavaScript that a browser would run in an HTML file."""

import html
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_html
from tree_sitter import Language, Node, Parser

_HTML = Language(tree_sitter_html.language())

_JAVASCRIPT = {"", "module"} | {
    f"{family}/{prefix}{name}"
    for family in ("text", "application")
    for prefix in ("", "x-")
    for name in ("javascript", "ecmascript")
}
# What these hold looks like markup, but is text or is never run.
_INERT = {"template", "noscript", "textarea", "title", "xmp", "noembed", "noframes", "iframe"}


@dataclass(frozen=True)
class Script:
    code: bytes
    line: int
    """Of its start in the file, from 1."""


def scripts_in(page: bytes) -> Iterator[Script]:
    """Script elements and event handlers, in the file's order."""
    stack = [Parser(_HTML).parse(page).root_node]
    while stack:
        node = stack.pop()
        match node.type:
            case "script_element" if _is_run(node.children[0]):
                for body in _children(node, "raw_text"):
                    yield Script(body.text or b"", body.start_point[0] + 1)
            case "attribute" if _name(node).startswith("on"):
                yield Script(_value(node).encode(), node.start_point[0] + 1)
            case "element" if _name(node.children[0]) in _INERT:
                pass
            case _:
                stack += reversed(node.named_children)


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _is_run(tag: Node) -> bool:
    attributes = {_name(attribute): _value(attribute) for attribute in _children(tag, "attribute")}
    kind = attributes.get("type", "").strip().lower()
    return kind in _JAVASCRIPT and not attributes.keys() & {"src", "nomodule"}


def _children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.named_children if child.type == kind]


def _name(node: Node) -> str:
    """Of a tag or an attribute."""
    return text_of(node.named_children[0]).lower() if node.named_children else ""


def _value(attribute: Node) -> str:
    quoted = "".join(text_of(part)[1:-1] for part in _children(attribute, "quoted_attribute_value"))
    return html.unescape(quoted or "".join(map(text_of, _children(attribute, "attribute_value"))))
