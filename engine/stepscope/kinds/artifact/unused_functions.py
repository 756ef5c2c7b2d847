"""Finds the functions that a page declares and can never call."""

import re
from collections import defaultdict
from collections.abc import Sequence

from tree_sitter import Node

from stepscope.kinds.artifact import syntax
from stepscope.kinds.artifact.syntax import text_of

# With these a page can call a function by a name that it works out.
_GLOBAL_OBJECTS = {"window", "globalThis", "self"}


def find(roots: Sequence[Node]) -> set[int]:
    """The ids of the functions whose names occur only in themselves, or in other such functions."""
    declared: dict[int, str] = {}
    named_in: dict[str | None, set[str]] = defaultdict(set)
    stack: list[tuple[Node, str | None]] = [(root, None) for root in roots]
    while stack:
        node, function = stack.pop()
        if name := _declared_name(node):
            function = declared[node.id] = name
        elif node.type in syntax.NAMES:
            named_in[function].add(text_of(node))
        elif node.type == "string_fragment":  # As in `setInterval("step()")`.
            named_in[function].update(re.findall(r"[\w$]+", text_of(node)))
        elif node.type == "subscript_expression" and text_of(node.children[0]) in _GLOBAL_OBJECTS:
            return set()
        stack += ((child, function) for child in node.named_children)
    reached, waiting = set(named_in[None]), list(named_in[None])
    while waiting:
        waiting += (new := named_in[waiting.pop()] - reached)
        reached |= new
    return set() if "eval" in reached else {at for at, name in declared.items() if name not in reached}


def _declared_name(node: Node) -> str | None:
    """Of `function f() {}` and `const f = () => {}`. The browser may call a method, so none is listed."""
    value = node.child_by_field_name("value") if node.type == "variable_declarator" else None
    is_function = node.type == "function_declaration" or (
        value is not None and value.type in syntax.FUNCTIONS
    )
    name = node.child_by_field_name("name") if is_function else None
    return text_of(name) if name else None
