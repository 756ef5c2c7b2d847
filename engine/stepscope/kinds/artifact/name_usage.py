"""Reads from a page's scripts which names take part in a computation, and which are only named.

A name takes part if its value reaches arithmetic, directly or through assignments, arguments and returns;
or if it is defined by arithmetic and then used. Parameters belong to their function; other names are global.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from stepscope.kinds.artifact import inputs, syntax, unused_functions
from stepscope.kinds.artifact.scripts import scripts_in
from stepscope.kinds.artifact.syntax import text_of


@dataclass(frozen=True)
class Mention:
    """A mention is one use of a name in a page's scripts, which may take part in a computation."""

    identifier: str
    line: int
    computes: bool
    control: bool
    """Its `value` is read, as that of a slider is."""
    pointer: bool
    """It is only ever given the pointer's position."""


@dataclass(frozen=True)
class _Place:
    """What surrounds a node."""

    operand: bool = False
    into: str | None = None
    """The name that its value goes to."""
    defining: frozenset[str] = frozenset()
    """The names in whose definition it stands."""
    function: str | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    """For each parameter in scope, a name that a call can also work out: `function#position`."""
    written: bool = False

    def apart(self) -> "_Place":
        """Return the context of a child whose value does not become its parent's."""
        return replace(self, operand=False, into=None, written=False)


@dataclass(frozen=True)
class _Seen:
    identifier: str
    name: str
    line: int
    place: _Place


Children = Iterator[tuple[Node, _Place]]


def mentions(page: bytes) -> list[Mention]:
    """Every identifier in the page's scripts, in order. Comments and strings hold none."""
    scripts = [(syntax.parse(script.code), script.line) for script in scripts_in(page)]
    roots = [root for root, _ in scripts]
    reader = _Reader(unused_functions.find(roots))
    for root, first_line in scripts:
        reader.read(root, first_line)
    reaching = _reaching_arithmetic(reader.seen)
    in_use = reader.calculated & {seen.name for seen in reader.seen if not seen.place.written}

    def computes(seen: _Seen) -> bool:
        if seen.place.written:
            return seen.name in in_use
        return seen.place.operand or seen.place.into in reaching

    controls, pointers = inputs.controls(roots), inputs.pointer_names(roots)
    return [
        Mention(name := seen.identifier, seen.line, computes(seen), name in controls, name in pointers)
        for seen in reader.seen
    ]


def _reaching_arithmetic(everything: list[_Seen]) -> set[str]:
    sources = defaultdict(set)
    for seen in everything:
        sources[seen.place.into].add(seen.name)
    found = {seen.name for seen in everything if seen.place.operand}
    pending = list(found)
    while pending:
        new = sources[pending.pop()] - found
        found |= new
        pending += new
    return found


class _Reader:
    def __init__(self, unused: set[int]) -> None:
        self._unused = unused
        self.seen: list[_Seen] = []
        self.calculated: set[str] = set()
        """The names whose definition holds arithmetic."""

    def read(self, root: Node, first_line: int) -> None:
        sums = syntax.arithmetic(root)
        # A stack, since generated code may nest deeper than Python recurses.
        stack = [(root, _Place())]
        while stack:
            node, place = stack.pop()
            if node.type in syntax.NAMES:
                line = first_line + node.start_point[0]
                self.seen.append(_Seen(text_of(node), _name(node, place), line, place))
            elif node.id in self._unused:  # Its names are only named, and no value passes through them.
                names = (inner for inner in syntax.descendants(node) if inner.type in syntax.NAMES)
                self.seen += (
                    _Seen(text_of(it), "", first_line + it.start_point[0], _Place()) for it in names
                )
            elif node.id in sums:
                self.calculated |= place.defining
                stack += reversed(list(_operands(node, place)))
            else:
                stack += reversed(list(_children(node, place)))


def _name(node: Node, place: _Place) -> str:
    text = text_of(node)
    return text if node.type in syntax.PROPERTIES else place.parameters.get(text, text)


def _operands(node: Node, place: _Place) -> Children:
    inner = replace(place.apart(), operand=True)
    return ((child, inner) for child in node.named_children)


def _children(node: Node, place: _Place) -> Children:
    if node.type in syntax.FUNCTIONS:
        return _function(node, place)
    if binding := syntax.binding(node):
        return _binding(*binding, place)
    if node.type in syntax.CALLS:
        return _call(node, place)
    if node.type == "for_in_statement":
        return _loop(node, place)
    if node.type == "return_statement":
        place = replace(place, into=place.function)
    elif not syntax.passes_value_on(node):
        place = place.apart()
    condition = node.child_by_field_name("condition")
    return ((child, place.apart() if child == condition else place) for child in node.named_children)


def _loop(node: Node, place: _Place) -> Children:
    """`for (const force of forces)` gives each item to `force`."""
    item, items, body = map(node.child_by_field_name, ("left", "right", "body"))
    if item and items:
        yield item, replace(place.apart(), written=True)
        yield items, replace(place.apart(), into=_name(item, place))
    if body:
        yield body, place.apart()


def _binding(target: Node, value: Node | None, place: _Place) -> Children:
    last = syntax.last_name(target)
    name = _name(last, place) if last else None
    if last and (owner := target.child_by_field_name("object")):
        yield owner, place.apart()
    yield last or target, replace(place.apart(), written=True)
    if value:
        defining = place.defining | {name} if name else place.defining
        yield value, replace(place.apart(), into=name, defining=defining)


def _function(node: Node, place: _Place) -> Children:
    own = node.child_by_field_name("name")
    name = text_of(own) if own else place.into
    if name == "constructor":
        name = syntax.class_name(node)
    parameters = {
        parameter: f"{name or node.id}#{position}" for parameter, position in syntax.parameters(node).items()
    }
    inner = replace(
        place.apart(),
        function=name,
        parameters=place.parameters | parameters,
        defining=place.defining | {name} if name else place.defining,
    )
    body = node.child_by_field_name("body")
    for child in node.named_children:
        yield child, replace(inner, into=name) if child == body else replace(inner, written=True)


def _call(node: Node, place: _Place) -> Children:
    callee, arguments = syntax.call_parts(node)
    yield callee, replace(place, written=False)
    last = syntax.last_name(callee)
    for position, argument in enumerate(arguments):
        if syntax.converts(callee):
            yield argument, place
        else:
            yield argument, replace(place.apart(), into=last and f"{text_of(last)}#{position}")
