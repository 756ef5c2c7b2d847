"""This module links the ES modules in `js/` into the scripts that run in a page.

Chromium's debugging protocol evaluates plain scripts, and a page's content security policy could forbid a
dynamic import. So each module becomes a function that returns its exports. Only this much is supported:
`import { a, b } from "./file.js";` and `export` before a `const`, `function` or `class`. `make lint` checks
the modules.
"""

import re
from graphlib import TopologicalSorter
from pathlib import Path

FOLDER = Path(__file__).parent / "js"
ENTRIES = ("instrumentation.js", "reader.js", "script_actions.js", "script_origin.js")

_IMPORT = re.compile(r'^import (\{[\w\s,]+\}) from "\./([\w.]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|(?:async )?function|class) (\w+))", re.MULTILINE)


def modules(entry: Path) -> dict[str, str]:
    """Return the source of `entry` and all that it imports, by file name, with each after its imports."""
    sources: dict[str, str] = {}
    order: TopologicalSorter[str] = TopologicalSorter()
    waiting = [entry.name]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = entry.with_name(name).read_text(encoding="utf-8")
            imported = [file for _, file in _IMPORT.findall(sources[name])]
            order.add(name, *imported)
            waiting += imported
    return {name: sources[name] for name in order.static_order()}


def link(entry: Path) -> str:
    """Return an expression that runs the modules, and whose value is an object of the entry's exports."""
    parts = []
    for name, source in modules(entry).items():
        exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r'const \1 = $modules["\2"];', source))
        if other := re.search(r"^(import|export)\b.*", body, re.MULTILINE):
            raise SyntaxError(f"{name}: this form cannot be linked: {other[0]}")
        parts.append(f'$modules["{name}"] = (() => {{\n{body}\nreturn {{ {exports} }};\n}})();\n')
    return f'(($modules) => {{\n{"".join(parts)}return $modules["{entry.name}"];\n}})({{ __proto__: null }})'


INSTRUMENTATION = f"{link(FOLDER / 'instrumentation.js')};\n//# sourceURL=stepscope-instrumentation\n"
"""This runs among the page's own scripts, before them. Its name tells it from an agent's in a stack trace."""
READER = f"globalThis.stepscope ??= {link(FOLDER / 'reader.js')}; 0"
"""This runs in an isolated world, which shares the page's nodes but none of its JavaScript."""
SCRIPT_ACTIONS, SCRIPT_ORIGIN = (f"{link(FOLDER / f'script_{name}.js')};" for name in ("actions", "origin"))
"""These report what an outside agent's scripts click. They run in an isolated world and in the page's."""
