"""Finds the names that stand for a reader's input: a control on the page, or the pointer's position."""

from collections.abc import Sequence

from tree_sitter import Node

from stepscope.kinds.artifact import syntax
from stepscope.kinds.artifact.syntax import text_of

_COORDINATES = {kind + axis for kind in ("client", "page", "screen", "offset", "movement") for axis in "XY"}
_EMPTY = {b"0", b"null", b"undefined", b"false", b"true"}


def controls(roots: Sequence[Node]) -> set[str]:
    """Return the names of controls, such as `dragSlider` in `ui.dragSlider.value`."""
    owners = (_owner(node, {"value", "valueAsNumber"}) for node in syntax.descendants(*roots))
    return {text_of(name) for owner in owners if owner and (name := syntax.last_name(owner))}


def pointer_names(roots: Sequence[Node]) -> set[str]:
    """The names that are set from a pointer event's coordinates, and otherwise only cleared."""
    nodes = syntax.descendants(*roots)
    positions: set[int] = set()
    pointed: set[str] = set()
    others: set[str] = set()
    for node in reversed(nodes):  # children first
        owner = _owner(node, _COORDINATES)
        inherits = node.type not in syntax.FUNCTIONS and any(c.id in positions for c in node.named_children)
        if inherits or (owner and owner.type != "this"):
            positions.add(node.id)
        target, value = _assignment(node)
        if target and value and (name := syntax.last_name(target)):
            if value.id in positions:
                pointed.add(text_of(name))
            elif value.named_child_count or value.text not in _EMPTY:
                others.add(text_of(name))
    return pointed - others


def _owner(node: Node, properties: set[str]) -> Node | None:
    """Return `a` in `a.b`, if `b` is one of `properties`."""
    name = node.child_by_field_name("property") if node.type == "member_expression" else None
    return node.child_by_field_name("object") if name and text_of(name) in properties else None


def _assignment(node: Node) -> tuple[Node | None, Node | None]:
    if node.type == "augmented_assignment_expression":
        return node.child_by_field_name("left"), node.child_by_field_name("right")
    return syntax.binding(node) or (None, None)
