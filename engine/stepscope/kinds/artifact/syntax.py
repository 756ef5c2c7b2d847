"""This module holds what the grader needs to know of JavaScript's grammar."""

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

_JAVASCRIPT = Language(tree_sitter_javascript.language())

PROPERTIES = {"property_identifier", "private_property_identifier"}
NAMES = PROPERTIES | {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
CALLS = {"call_expression", "new_expression"}
FUNCTIONS = {
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "arrow_function",
    "method_definition",
}

# The fields that hold the target and the value.
_BINDINGS = {
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "assignment_pattern": ("left", "right"),
    "object_assignment_pattern": ("left", "right"),
    "pair": ("key", "value"),
    "pair_pattern": ("value", "key"),
    "field_definition": ("property", "value"),
    "class_declaration": ("name", "body"),
}
_WRAPPERS = {
    "parenthesized_expression",
    "member_expression",
    "subscript_expression",
    "ternary_expression",
    "await_expression",
    "spread_element",
    "arguments",
    "array",
    "array_pattern",
    "object_pattern",
    "formal_parameters",
}
_OPERATORS = {"+", "-", "*", "/", "%", "**"}
_ARITHMETIC = _OPERATORS | {f"{operator}=" for operator in _OPERATORS} | {"++", "--", "<", "<=", ">", ">="}
_MAKE_TEXT = {"toFixed", "toPrecision", "toExponential", "toString", "toLocaleString", "String", "join"}
_TEXT_LITERALS = ("string", "template_string")
# These do arithmetic on vectors and lists. `add` and `scale` are left out, since sets, class lists and
# canvases also have them.
_SUMS = {"mult", "mul", "multiply", "multiplyScalar", "div", "divide", "sub", "subtract", "reduce"}
_CONVERSIONS = {"Number", "parseFloat", "parseInt"}
# These tidy a number for display as often as they compute with it.
_ROUNDINGS = {"Math.round", "Math.floor", "Math.ceil", "Math.trunc"}


def parse(code: str) -> Node:
    return Parser(_JAVASCRIPT).parse(code.encode()).root_node


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def descendants(*roots: Node) -> list[Node]:
    """Return the roots and all below them, with parents before their children."""
    nodes = list(roots)
    for node in nodes:
        nodes += node.named_children
    return nodes


def arithmetic(root: Node) -> set[int]:
    """The ids of the nodes that calculate or compare numbers, other than to join, format or place text."""
    nodes = descendants(root)
    bindings = filter(None, map(binding, nodes))
    worded = {text_of(target) for target, value in bindings if value and value.type in _TEXT_LITERALS}
    texts = {node.id for node in nodes if node.type == "identifier" and text_of(node) in worded}
    formatted: set[int] = set()
    for node in nodes:  # parents first
        if node.id in formatted or _formats(node) or _draws_text(node):
            formatted.update(child.id for child in node.named_children)
    found: set[int] = set()
    for node in reversed(nodes):  # children first
        joins = node.type == "parenthesized_expression" or _operator(node) in ("+", "+=")
        if _is_text(node) or (joins and any(child.id in texts for child in node.named_children)):
            texts.add(node.id)
        elif _is_math(node) or (node.type != "unary_expression" and _operator(node) in _ARITHMETIC):
            found.add(node.id)
    return found - formatted


def passes_value_on(node: Node) -> bool:
    return node.type in _WRAPPERS or (
        _operator(node) in ("||", "??", "&&") or (node.type == "unary_expression" and _operator(node) in "+-")
    )


def binding(node: Node) -> tuple[Node, Node | None] | None:
    """The target and the value, if the node gives something a name."""
    if node.type not in _BINDINGS:
        return None
    target, value = map(node.child_by_field_name, _BINDINGS[node.type])
    return (target, value) if target else None


def last_name(node: Node) -> Node | None:
    """Return `c` in `a.b.c`."""
    return node if node.type in NAMES else node.child_by_field_name("property")


def parameters(function: Node) -> dict[str, int]:
    """The positions of the plain parameters, by name."""
    listed = function.child_by_field_name("parameters")
    nodes = _without_comments(listed) if listed else function.children_by_field_name("parameter")
    names = (node.child_by_field_name("left") or node for node in nodes)
    return {text_of(name): position for position, name in enumerate(names) if name.type == "identifier"}


def class_name(method: Node) -> str | None:
    declaration = method.parent and method.parent.parent
    name = declaration and declaration.child_by_field_name("name")
    return text_of(name) if name else None


def call_parts(call: Node) -> tuple[Node, list[Node]]:
    """What is called, and its arguments."""
    arguments = call.child_by_field_name("arguments")
    return _without_comments(call)[0], _without_comments(arguments) if arguments else []


def converts(callee: Node) -> bool:
    """Whether a call gives back more or less its argument."""
    return text_of(callee) in _CONVERSIONS | _ROUNDINGS


def _operator(node: Node) -> str:
    operator = node.child_by_field_name("operator")
    return operator.type if operator else ""


def _is_text(node: Node) -> bool:
    if node.type == "call_expression":
        name = last_name(call_parts(node)[0])
        return name is not None and text_of(name) in _MAKE_TEXT
    return node.type in _TEXT_LITERALS


def _formats(node: Node) -> bool:
    """Say whether a node formats a number, as `(share * 100).toFixed(1)` does unless it is converted back."""
    name = last_name(call_parts(node)[0]) if node.type == "call_expression" else None
    numeric = node.parent is not None and node.parent.type in ("unary_expression", "arguments")
    return name is not None and text_of(name) in ("toFixed", "toPrecision") and not numeric


def _draws_text(node: Node) -> bool:
    name = last_name(call_parts(node)[0]) if node.type == "call_expression" else None
    return name is not None and text_of(name) in ("fillText", "strokeText")


def _is_math(node: Node) -> bool:
    if node.type != "call_expression":
        return False
    callee = call_parts(node)[0]
    owner, method = callee.child_by_field_name("object"), callee.child_by_field_name("property")
    if method is not None and text_of(method) in _SUMS:
        return True
    return owner is not None and owner.type == "identifier" and owner.text == b"Math" and not converts(callee)


def _without_comments(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]
