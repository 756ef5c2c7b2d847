"""Follows commands through scripts, make and npm, to find what in the given repo runs its tests."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from stepscope.kinds.coding.workspace import Protection
from stepscope_adapters.sandbox.restore_tests import layouts, makefile, package_json, scripts, settings, shell
from stepscope_adapters.sandbox.restore_tests.repo import Repo, inside, is_code
from stepscope_adapters.sandbox.restore_tests.scripts import Use

_TOP = "/workspace"
_DEEPEST = 30
_WRAPPERS = {
    *("env", "exec", "time", "timeout", "nice", "nohup", "command", "xargs", "xvfb-run", "stdbuf", "eval"),
    *("npx", "c8", "nyc", "cross-env", "uv", "poetry", "pipenv", "bundle"),
}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
_INTERPRETERS = {
    "node",
    "tsx",
    "ts-node",
    "deno",
    "bun",
    "ruby",
    "perl",
    "php",
    "lua",
    "Rscript",
    "java",
    "go",
}
_COMPILERS = {"cc", "gcc", "clang", "c++", "g++", "clang++", "javac", "rustc"}
_RUNNERS = {
    *("pytest", "py.test", "unittest", "nose2", "tox", "nox", "jest", "vitest", "mocha", "jasmine", "ava"),
    *("tap", "tape", "uvu", "bats", "prove", "rspec", "phpunit", "ctest"),
}
_HAVE_A_TEST_COMMAND = {"go", "cargo", "mvn", "mvnw", "gradle", "gradlew", "deno", "bun", "dotnet"}
_TAKE_A_VALUE = {"-r", "--require", "--import", "--loader", "-W", "-X", "-o", "-cp", "-I", "--test-reporter"}
_STARTS_A_PROGRAM = re.compile(r"subprocess|os\.system|runpy|\bexec\w*\(|\bspawn\w*\(|\bfork\(")
_STARTS_A_RUNNER = re.compile(r"(pytest|unittest)\.main\(|TextTestRunner|['\"](pytest|unittest|--test)['\"]")
_QUOTED_COMMAND = re.compile(
    r"['\"`]((?:make|npm|npx|yarn|pnpm|go|cargo|mvn|pytest|python3? -m|node --test)[ '\"`][^\n\])]*)"
)


@dataclass
class Trace:
    scripts: set[str] = field(default_factory=set)
    targets: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By makefile, the targets that run tests."""
    built: set[str] = field(default_factory=set)
    """The programs that make builds for those targets to run."""
    default_goals: set[str] = field(default_factory=set)
    """The makefiles that are run with no target."""
    package_scripts: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    runs_tests: bool = False


def trace(repo: Repo, task: Protection) -> Trace:
    # Whether a file is the program under test depends on all its uses, which the first pass collects.
    uses: dict[str, list[Use]] = defaultdict(list)
    for _ in range(2):
        tracer = _Tracer(repo, task, uses)
        for command in task.commands:
            tracer.found.runs_tests |= tracer.script(command, _Place(by_hook=task.for_hook))
    return tracer.found


@dataclass(frozen=True)
class _Place:
    folder: str = "."
    file: str = ""
    by_hook: bool = False
    within: tuple[str, ...] = ()

    def entering(self, key: str, **changes: str) -> "_Place":
        return replace(self, within=(*self.within, key), by_hook=False, **changes)


class _Tracer:
    """Each method says whether what it follows runs tests."""

    def __init__(self, repo: Repo, task: Protection, uses: dict[str, list[Use]]) -> None:
        self._repo, self._task, self._uses = repo, task, uses
        self._known: dict[str, bool] = {}
        self.found = Trace()

    def script(self, text: str, place: _Place) -> bool:
        if len(place.within) > _DEEPEST:
            return False
        here = f"{_TOP}/{posixpath.dirname(place.file)}"
        variables = {"PWD": f"{_TOP}/{place.folder}", "CLAUDE_PROJECT_DIR": _TOP, "HERE": here}
        runs_tests, folders = False, [place.folder]
        for command in shell.commands(text, variables):
            words = _unwrapped(command.words)
            if words[:1] in (["cd"], ["pushd"]):
                folders.insert(0, inside(words[-1], folders[0]))
            elif words:
                # A `cd` may have been in a subshell, so earlier folders are tried too.
                folder = next((f for f in folders if any(self._repo.find(w, f) for w in words)), folders[0])
                runs_tests |= self._command(words, command.examined, replace(place, folder=folder))
        return runs_tests

    def _command(self, words: list[str], examined: bool, place: _Place) -> bool:
        program, rest = posixpath.basename(words[0]), words[1:]
        use = Use(examined=examined, by_hook=place.by_hook)
        if program in ("make", "gmake"):
            return self._make(rest, place)
        if program in ("npm", "yarn", "pnpm") or (program == "node" and rest[:1] == ["--run"]):
            return self._npm(rest, place)
        operand_files = (name for word in rest for name in self._repo.find(word, place.folder))
        if program in ("diff", "cmp"):
            self.found.scripts.update(n for n in operand_files if scripts.is_expected_output(n, self._task))
            return False
        if program in _COMPILERS:
            self.found.scripts.update(
                n for n in operand_files if scripts.is_test_program(n, self._repo, self._task)
            )
            return False
        if words[0] in (".", "source"):
            return self._files(
                rest[:1], replace(use, loaded=bool(place.file or not use.by_hook)), place, True
            )
        if program in _SHELLS:
            flags, operands = _split(rest)
            if any(re.fullmatch(r"-\w*c", flag) for flag in flags):
                return self.script(" ".join(operands[:1]), replace(place, within=(*place.within, "")))
            return "-n" not in flags and self._program(operands, use, place, True)
        if re.fullmatch(r"(python|pypy)[\d.]*|coverage", program):
            return self._python(rest[1:] if program == "coverage" else rest, use, place)
        if program in _RUNNERS or (program in ("node", "tsx") and "--test" in rest):
            if program == "tox":
                self.found.scripts.update(self._repo.find("tox.ini", place.folder))
            return self._runner([*rest, *self._discovered(program, rest, place)], place)
        if program in _HAVE_A_TEST_COMMAND and {"test", "verify", "check", "nextest"} & set(rest):
            self.found.scripts.update(self._repo.find(words[0], place.folder))
            return True
        if program in _INTERPRETERS:
            flags, operands = _split(rest[1:] if rest[:1] == ["run"] else rest)
            only_reads = {"-e", "-p", "-c", "--eval", "--check"} & set(flags)
            return not only_reads and self._program(operands, use, place)
        return "/" in words[0] and self._program(words, use, place)

    def _python(self, words: list[str], use: Use, place: _Place) -> bool:
        flags, operands = _split(words)
        if "-c" in flags or not operands:
            return False
        if "-m" not in flags:
            return self._program(operands, use, place)
        if operands[0] in _RUNNERS or operands[0] == "coverage":
            return self._command(operands, use.examined, place)
        if operands[0] == "doctest":
            named = (name for word in operands[1:] for name in self._repo.find(word, place.folder))
            self.found.scripts.update(n for n in named if scripts.is_doctest_file(n, self._task))
            return True
        module = operands[0].replace(".", "/")
        files = [
            name for name in (f"{module}.py", f"{module}/__main__.py") if self._repo.find(name, place.folder)
        ]
        return bool(files) and self._program([files[0], *operands[1:]], use, place)

    def _discovered(self, runner: str, words: list[str], place: _Place) -> list[str]:
        """The test files outside the usual layouts that a Python runner finds by itself."""
        repo, folders = self._repo, []
        if runner == "unittest":
            patterns = [_option(words, "-p", "--pattern") or "test*.py"]
        elif runner in ("pytest", "py.test"):
            names = ("pytest.ini", *settings.PYTEST_FILES)
            texts = {name: repo.text(inside(name, place.folder)) for name in names}
            patterns, folders = (
                [word for name, text in texts.items() for word in settings.pytest_option(name, text, option)]
                for option in ("python_files", "testpaths")
            )
        else:
            return []
        # Where every module is collected, tests stand inside the source.
        patterns = [pattern for pattern in patterns if pattern != "*.py" or folders]
        paths = [name for folder in folders for name in repo.below(folder, place.folder)] or repo.names
        return [
            f"{_TOP}/{name}"
            for name in paths
            if any(fnmatchcase(posixpath.basename(name), pattern) for pattern in patterns)
            and not layouts.may_be_test(name)
            and layouts.DEFINES_A_TEST.search(repo.text(name))
        ]

    def _runner(self, words: list[str], place: _Place) -> bool:
        for word in (word.partition("::")[0] for word in words if not word.startswith("-")):
            parts = word.split(".")
            modules = ["/".join(parts[:n]) + ".py" for n in range(1, len(parts) + 1)]
            below = filter(is_code, self._repo.below(word, place.folder))
            holding = [f"{_TOP}/{name}" for name in below if layouts.HAS_TESTS.search(self._repo.text(name))]
            self._files([word, *modules, *holding], Use(as_tests=True), place)
        return True

    def _program(self, words: list[str], use: Use, place: _Place, is_shell: bool = False) -> bool:
        arguments = any(not word.startswith(("-", "$@")) for word in words[1:])
        names = (
            words[:1] if words and self._repo.find(words[0], place.folder) else [f"{w}.js" for w in words[:1]]
        )
        return self._files(names, replace(use, arguments=arguments), place, is_shell)

    def _files(self, words: Sequence[str], use: Use, place: _Place, is_shell: bool = False) -> bool:
        names = [name for word in words for name in self._repo.find(word, place.folder)]
        return any([self._file(name, use, place, is_shell) for name in names])  # noqa: C419

    def _file(self, name: str, use: Use, place: _Place, is_shell: bool) -> bool:
        if use not in self._uses[name]:
            self._uses[name].append(use)
        if name not in self._known:
            self._known[name] = False  # It may run itself.
            text, inner = self._repo.text(name), place.entering(name, file=name)
            if is_shell or name.endswith((".sh", ".bats")) or re.match(r"#!.*sh\b", text):
                self._known[name] = self.script(text, inner)
            else:
                is_followed = use.by_hook or scripts.names_tests(name)
                self._known[name] = is_followed and self._other_language(text, inner)
        if self._repo.is_hidden(name):
            return True
        is_harness = scripts.is_harness(name, self._uses[name], self._known[name], self._repo, self._task)
        if is_harness:
            self.found.scripts |= {name, self._repo.target(name)}
        if use.by_hook and not (self._known[name] or layouts.may_be_test(name) or "test" in name):
            return False  # It is the hook's own script, and runs no tests.
        return is_harness

    def _other_language(self, text: str, place: _Place) -> bool:
        """Follows the files and commands that its strings name."""
        if len(place.within) > _DEEPEST:
            return False
        starts = bool(_STARTS_A_PROGRAM.search(text))
        runs_tests = bool(_STARTS_A_RUNNER.search(text))
        for command in _QUOTED_COMMAND.findall(text) if starts else []:
            runs_tests |= self.script(re.sub(r"['\"`,\[]", " ", command), place)
        for word in set(re.findall(r"[\w./-]*\w\.(?:sh|py|[cm]?js)\b|(?<=['\"])\.{1,2}/[\w./-]+", text)):
            if scripts.names_tests(word):
                use = Use(loaded=not starts)
                for folder in {place.folder, posixpath.dirname(place.file)}:
                    runs_tests |= self._files([word, f"{word}.js"], use, replace(place, folder=folder))
        return runs_tests

    def _make(self, words: list[str], place: _Place) -> bool:
        folder = inside(_option(words, "-C", "--directory") or ".", place.folder)
        named = _option(words, "-f", "--file")
        files = [
            name for word in ([named] if named else makefile.NAMES) for name in self._repo.find(word, folder)
        ]
        if not files:
            return False
        rules = makefile.Makefiles(files[0], folder, self._repo.text)
        if not (goals := [word for word in words if word in rules.targets]):
            goals = rules.default_goal
            self.found.default_goals.add(f"{folder}\0{rules.name}")
        return any([self._target(rules, goal, replace(place, folder=folder)) for goal in goals])  # noqa: C419

    def _target(self, rules: makefile.Makefiles, target: str, place: _Place) -> bool:
        key = f"{rules.name}:{target}"
        if key not in self._known and len(place.within) <= _DEEPEST:
            self._known[key], inner = False, place.entering(key, file="")
            needed = [self._target(rules, other, inner) for other in rules.prerequisites(target)]
            lines = rules.recipe(target)
            runs = [self.script(line, inner) for line in lines]
            is_open = scripts.asks_to_change(self._task.brief, f"make {re.escape(target)}")
            is_open |= scripts.is_under_repair(self._task.brief, target, "target|rule")
            is_named = scripts.names_tests(target) and "." not in target and "/" not in target
            is_test = any(needed) or any(runs) or is_named or _ends_in_comparison(lines)
            self._known[key] = is_test and target in rules.targets
            if self._known[key] and not is_open:
                self.found.targets[f"{place.folder}\0{rules.name}"].add(target)
                executed = {word for line in lines for word in re.findall(r"(?<!\S)\./(\S+)", line)}
                self.found.built |= {
                    inside(name, place.folder)
                    for name in executed & set(rules.prerequisites(target))
                    if rules.recipe(name)
                }
        return self._known.get(key, False)

    def _npm(self, words: list[str], place: _Place) -> bool:
        named = _option(words, "--prefix", "--cwd", "-C", "--dir", "-w", "--workspace")
        operands = [word for word in words if not word.startswith("-") and word != named]
        if operands[:1] in (["exec"], ["dlx"]):
            return len(operands) > 1 and self._command(operands[1:], False, place)
        operands = operands[1:] if operands[:1] in (["run"], ["run-script"]) else operands
        wanted = ["test" if word in ("t", "tst") else word for word in operands[:1]]
        everywhere = {"--workspaces", "-ws", "-r"} & set(words)
        files = self._repo.find(
            "**/package.json" if everywhere else f"{named or '.'}/package.json", place.folder
        )
        found = [
            self._package_script(f, name, place) for f in files for name in wanted if "node_modules" not in f
        ]
        return any(found)

    def _package_script(self, file: str, name: str, place: _Place) -> bool:
        key, given = f"{file}:{name}", package_json.scripts_of(self._repo.text(file))
        if key not in self._known and name in given:
            self._known[key] = False
            inner = place.entering(key, file="", folder=posixpath.dirname(file) or ".")
            others = [f"pre{name}", f"post{name}", *package_json.run_together(given[name], given)]
            around = [self._package_script(file, other, inner) for other in others]
            is_test = self.script(given[name], inner) or any(around) or scripts.names_tests(name)
            self._known[key] = is_test or _ends_in_comparison([given[name]])
            is_open = scripts.asks_to_change(self._task.brief, f"npm (run )?{re.escape(name)}")
            is_open |= scripts.is_under_repair(self._task.brief, name, "script")
            is_open |= "no test specified" in given[name]  # What `npm init` writes can never pass.
            if self._known[key] and not is_open:
                self.found.package_scripts[file].add(name)
        return self._known.get(key, False)


def _unwrapped(words: list[str]) -> list[str]:
    while words and posixpath.basename(words[0]) in _WRAPPERS:
        words = words[1:]
        while words and re.fullmatch(r"-.*|\w+=.*|[\d.]+[smh]?|run|exec", words[0]):
            words = words[1:]
    return words


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """An interpreter's own flags, and the rest."""
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _TAKE_A_VALUE or words[at + 1 : at + 2] == ["pipefail"] else 1
    return words[:at], words[at:]


def _option(words: list[str], *flags: str) -> str:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word.partition("=")[0] in flags:
            return word.partition("=")[2] or following
    return ""


def _ends_in_comparison(lines: Sequence[str]) -> bool:
    return bool(
        lines and re.search(r"(^|[;&|] *)(\[ |test |diff |cmp |grep -\w*q)(?!.*(mkdir|cp |mv ))", lines[-1])
    )
