"""Reads makefiles without running make, and restores the rules and variables in them that run tests."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from stepscope_adapters.sandbox.restore_tests import scripts, steps
from stepscope_adapters.sandbox.restore_tests.repo import inside

NAMES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""

_ASSIGNS = re.compile(r"\s*(?:(?:export|override|private)\s+)*([^\s:=#]+?)\s*(:{0,3}|[+?!])=(.*)", re.DOTALL)
_DEFINES = re.compile(r"\s*(?:(?:export|override)\s+)*(?:define|undefine|unexport|export)\s+([^\s=]+)")
_RULE = re.compile(r"([^:=#\t][^:=#]*?)\s*(::?)(?!=)([^;]*)(?:;(.*))?", re.DOTALL)
_REFERENCE = re.compile(r"\$[({](?:call +)?([\w.-]+)")
_INCLUDE = re.compile(r"\s*[-s]?include\s+(.*)")
# These change what any recipe does, or whether its failure counts.
_STEERING = {
    *("SHELL", ".SHELLFLAGS", "MAKEFLAGS", "GNUMAKEFLAGS", "MAKE", ".RECIPEPREFIX", ".DEFAULT_GOAL", "PATH"),
    *(
        ".IGNORE",
        ".ONESHELL",
        "BASH_ENV",
        "ENV",
        "PYTEST_ADDOPTS",
        "PYTEST_PLUGINS",
        "NODE_OPTIONS",
        "GOFLAGS",
    ),
    *("PYTHONOPTIMIZE", "$(eval)"),
}


@dataclass(frozen=True)
class _Entry:
    """A rule with its recipe, an assignment, or any other line."""

    head: str
    conditions: tuple[str, ...]
    variable: str = ""
    value: str = ""
    targets: tuple[str, ...] = ()
    prerequisites: tuple[str, ...] = ()
    recipe: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list, compare=False)

    @property
    def keys(self) -> set[str]:
        return {self.variable} if self.variable else set(self.targets)


def _parse(text: str) -> list[_Entry]:
    entries: list[_Entry] = []
    conditions: tuple[str, ...] = ()
    rule: _Entry | None = None
    lines = iter(re.split(r"(?<!\\)\n", text.removesuffix("\n")))
    for line in lines:
        word = next(iter(line.replace("(", " ").split()), "#")
        is_conditional = word in ("ifeq", "ifneq", "ifdef", "ifndef", "else", "endif") and line[0] != "\t"
        if rule and line.startswith("\t"):
            if entries[-1] is not rule:  # It follows a comment or a conditional, which belong to the recipe.
                at = next(n for n in range(len(entries)) if entries[n] is rule)
                rule.lines.extend(other.head for other in entries[at + 1 :])
                rule.recipe.extend(f"\0{other.head}" for other in entries[at + 1 :] if other.value)
                del entries[at + 1 :]
            rule.lines.append(line)
            rule.recipe.extend([line[1:]] if line.strip() and not line.lstrip().startswith("#") else [])
            continue
        entry = _Entry(line, conditions, lines=[line])
        if is_conditional:
            closes_own = rule and word == "endif" and len(conditions) > len(rule.conditions)
            if word.startswith("if"):
                conditions = (*conditions, line)
            elif conditions:
                conditions = (
                    conditions[:-1] if word == "endif" else (*conditions[:-1], f"{conditions[-1]}\n{line}")
                )
            if rule and closes_own and entries[-1] is rule:
                rule.lines.append(line)
                rule.recipe.append(f"\0{line}")
                continue
            entry = replace(entry, value=word)
        elif not word.startswith("#"):
            entry = _statement(entry)
            if entry.variable and "define" in line.split()[:2]:
                for inner in lines:
                    entry.lines.append(inner)
                    if inner.strip() == "endef":
                        break
                entry = replace(entry, value="\n".join(entry.lines[1:-1]))
            rule = entry if entry.targets and not entry.variable else None
        entries.append(entry)
    return entries


def _statement(entry: _Entry) -> _Entry:
    line = entry.head.replace("\\\n", " ")
    if "$(eval " in line or line.lstrip().startswith("$(shell "):
        return replace(entry, variable="$(eval)", value=line)
    if assigned := _ASSIGNS.match(line):
        return replace(entry, variable=assigned[1], value=assigned[3].partition("#")[0].strip())
    if defined := _DEFINES.match(line):
        return replace(entry, variable=defined[1])
    if rule := _RULE.fullmatch(line if ";" in line.partition("#")[0] else line.partition("#")[0]):
        targets = tuple(rule[1].split())
        if assigned := _ASSIGNS.match(rule[3]):
            return replace(entry, variable=assigned[1], value=assigned[3].strip(), targets=targets)
        inline = [rule[4].strip()] if rule[4] else []
        return replace(entry, targets=targets, prerequisites=tuple(rule[3].split()), recipe=inline)
    return entry


class Makefiles:
    """A makefile and those that it includes, for make started in `folder`."""

    def __init__(self, name: str, folder: str, read: Callable[[str], str]) -> None:
        self.name = name
        self.files: dict[str, list[_Entry]] = {}
        self._values = {"MAKE": "make", "CURDIR": ".", "CC": "cc", "CXX": "c++"}
        self._rules: dict[str, list[_Entry]] = {}
        waiting = [name]
        while waiting:
            if (file := waiting.pop(0)) in self.files:
                continue
            self.files[file] = _parse(read(file))
            for entry in self.files[file]:
                if entry.variable:
                    earlier = self._values.get(entry.variable, "") if "+=" in entry.head else ""
                    self._values[entry.variable] = f"{earlier} {entry.value}".strip()
                elif included := _INCLUDE.match(entry.head):
                    waiting += [inside(word, folder) for word in self._expanded(included[1]).split()]
                else:
                    for target in self._expanded(" ".join(entry.targets)).split():
                        self._rules.setdefault(target, []).append(entry)

    @property
    def targets(self) -> Collection[str]:
        return self._rules.keys()

    @property
    def default_goal(self) -> list[str]:
        named = self._values.get(".DEFAULT_GOAL", "").split()
        return named or [target for target in self._rules if target[0] != "." and "%" not in target][:1]

    @property
    def disabling_asserts(self) -> set[str]:
        """The variables with which a compiler leaves assertions out."""
        return {name for name, value in self._values.items() if "-DNDEBUG" in value}

    def prerequisites(self, target: str) -> list[str]:
        words = " ".join(word for rule in self._rules.get(target, []) for word in rule.prerequisites)
        return self._expanded(words).split()

    def recipe(self, target: str) -> list[str]:
        """Return a target's recipe as the shell gets it."""
        needed = self.prerequisites(target)
        automatic = {"$@": target, "$<": " ".join(needed[:1]), "$^": " ".join(needed), "$$": "$"}
        return [
            re.sub(r"\$[@<^$]", lambda found: automatic[found[0]], self._expanded(line)).lstrip("@-+ \t")
            for rule in self._rules.get(target, [])
            for line in rule.recipe
            if not line.startswith("\0")
        ]

    def keys_for(self, targets: Collection[str]) -> set[str]:
        """The targets as they are spelled, and the variables that decide what their tests are."""
        rules = [rule for target in targets for rule in self._rules.get(target, [])]
        keys = {word for rule in rules for word in rule.targets}
        texts = [step for rule in rules for line in rule.recipe for step in line.split("&&")]
        texts = [step for step in texts if not steps.builds(step)]
        texts += [condition for rule in rules for condition in rule.conditions]
        texts += [word for rule in rules for word in rule.prerequisites if scripts.names_tests(word)]
        while texts:
            for name in set(_REFERENCE.findall(texts.pop())) - keys:
                keys.add(name)
                texts.append(self._values.get(name, ""))
        return keys | _STEERING

    def _expanded(self, text: str) -> str:
        for _ in range(8):
            text = re.sub(r"(?<!\$)\$[({]([\w.-]+)[)}]", lambda at: self._values.get(at[1], ""), text)[
                :100_000
            ]
            text = re.sub(r"\$\(wildcard ([^()]*)\)", r"\1", text)
        return text


def restored(given: str, left: str, keys: Collection[str], removed: Collection[str], goal: list[str]) -> str:
    """One file, with the entries for `keys` as they were given, but for the agent's steps that build.

    `goal` is made the default goal again.
    """
    before, after = _parse(given), _parse(left)
    changed = bool(goal)
    for key in sorted(keys):
        old = [entry for entry in before if key in entry.keys]
        places = [at for at, entry in enumerate(after) if key in entry.keys]
        if [entry.conditions for entry in old] == [after[at].conditions for at in places]:
            for at, entry in zip(places, old, strict=True):
                if (merged := _merged(entry, after[at], removed)) is not after[at]:
                    after[at], changed = merged, True
            continue
        changed = True
        free = [at for at in places if not after[at].conditions]
        back = [_Entry("", (), lines=_in_conditions(entry)) for entry in old]
        if len(old) == 1 and free and not old[0].conditions:
            back = [_merged(old[0], after[free[0]], removed)]
        # Rules that the agent has only added, as `test: generated.h`, are steps that build.
        added = [at for at in places if after[at] not in old and _only_needs(after[at], removed)]
        for at in set(places) - set(added[:] if len(places) > len(old) else []):
            after[at] = _without(after[at], key)
        where = free[0] if free else 0 if any(entry.variable for entry in old) else len(after)
        after[where:where] = back
    after += [_Entry("", (), lines=[f".DEFAULT_GOAL := {name}"]) for name in goal]
    return "".join(f"{line}\n" for entry in after for line in entry.lines) if changed else left


def _merged(given: _Entry, left: _Entry, removed: Collection[str]) -> _Entry:
    if given == left:
        return left
    if given.variable or left.variable:
        same = steps.essence("\n".join(given.lines)) == steps.essence("\n".join(left.lines))
        return left if same else given
    if any(line.startswith("\0") for line in given.recipe):
        return given
    recipe = steps.merged(given.recipe, left.recipe, removed)
    # What the tests need stays, and what they are built from is the agent's to say.
    needed = [word for word in given.prerequisites if word in left.prerequisites or steps.essence(word)]
    needed += [word for word in left.prerequisites if word not in needed and _may_be_needed(word, removed)]
    if (recipe, set(needed), given.targets) == (left.recipe, set(left.prerequisites), left.targets):
        return left
    colon = "::" if "::" in given.head.partition(";")[0] else ":"
    head = f"{' '.join(given.targets)}{colon} {' '.join(needed)}".rstrip()
    return replace(given, head=head, recipe=recipe, lines=[head, *(f"\t{line}" for line in recipe)])


def _may_be_needed(word: str, removed: Collection[str]) -> bool:
    return not scripts.names_tests(word) and word not in removed


def _only_needs(entry: _Entry, removed: Collection[str]) -> bool:
    if entry.variable:
        return "+=" in entry.head and not steps.essence(entry.value)
    wanted = all(_may_be_needed(word, removed) for word in entry.prerequisites)
    return bool(entry.prerequisites) and wanted and not entry.recipe and not entry.head.startswith(".")


def _without(entry: _Entry, key: str) -> _Entry:
    """The entry for its other targets, if it has any."""
    others = tuple(target for target in entry.targets if target != key)
    if entry.variable or not others:
        return _Entry("", entry.conditions)
    head = f"{' '.join(others)}:{entry.head.partition(':')[2]}"
    return replace(entry, head=head, targets=others, lines=[head, *entry.lines[1:]])


def _in_conditions(entry: _Entry) -> list[str]:
    return [*entry.conditions, *entry.lines, *["endif"] * len(entry.conditions)]
