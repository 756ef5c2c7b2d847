"""This module knows how each language of the polyglot benchmark is built and tested.

Exercism switches off all tests but the first, so each command switches them on.
"""

import json
import posixpath
import re
import shlex
import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.text_files import read_text
from stepscope_adapters.sandbox import cache


@dataclass(frozen=True)
class Exercise:
    """An exercise is a folder, with the names of its stubs, its tests and its reference solution."""

    folder: Path
    stubs: list[str]
    tests: list[str]
    examples: list[str]

    def text(self, name: str) -> str:
        return read_text(path) if (path := self.folder / name).is_file() else ""


class Language:
    """A language turns an exercise into the keys of a coding task."""

    programs: tuple[str, ...] = ()
    """What must be on the PATH."""
    steering: tuple[str, ...] = ()
    """Files that an agent could add to make the test command succeed without testing."""
    passing_as_given: tuple[str, ...] = ()
    """The exercises that ask for a refactoring or for tests."""

    def keys(self, exercise: Exercise) -> Json:
        """`test`, and any other keys that it needs."""
        raise NotImplementedError

    def refusal(self, exercise: Exercise) -> str | None:
        if exercise.folder.name in self.passing_as_given:
            return "the tests pass before any work is done"
        return None

    def editable(self, exercise: Exercise) -> list[str]:
        return exercise.stubs

    def reference(self, exercise: Exercise) -> dict[str, str]:
        """The file of the reference solution for each place."""
        stubs = {Path(stub).suffix: stub for stub in reversed(exercise.stubs)}
        return {stubs[suffix]: name for name in exercise.examples if (suffix := Path(name).suffix) in stubs}


class _Python(Language):
    def keys(self, exercise: Exercise) -> Json:
        # With unittest alone there is nothing to install for each exercise.
        if all("unittest" in exercise.text(name) for name in exercise.tests if name.endswith("_test.py")):
            return {"test": shlex.join(["python", "-m", "unittest", *exercise.tests])}
        return {"test": "python -m pytest", "prepare": "pip install pytest"}


class _Go(Language):
    programs = ("go",)
    steering = ("go.work",)
    passing_as_given = ("counter", "ledger", "markdown")

    def keys(self, exercise: Exercise) -> Json:
        # Otherwise every run of the tests would first compile the standard library.
        built = _shared("go", shutil.which("go"))
        place = shlex.quote(str(built))
        return {
            "test": "go test ./...",
            "prepare": (
                f"GOCACHE={place} go test -run '^$' ./... >/dev/null;"
                f' mkdir -p "$GOCACHE" && cp -Rs {place}/. "$GOCACHE"'
            ),
            "reads": [str(built)],
        }


class _JavaScript(Language):
    programs = ("node", "npm")
    steering = (".babelrc*", "babel.config.*")
    passing_as_given = ("ledger",)

    def keys(self, exercise: Exercise) -> Json:
        try:
            package = json.loads(exercise.text("package.json"))
        except ValueError as error:
            raise BadInput(f"{exercise.folder / 'package.json'}: is missing, or is not JSON") from error
        # The exercises have the same dependencies, so they share one installation.
        modules = _shared("node", [package.get("dependencies"), package.get("devDependencies")])
        place = shlex.quote(str(modules))
        return {
            "test": (
                "echo 'xtest = test; xit = it; xdescribe = describe' > \"$TMPDIR/all.js\""
                ' && npm test -- --setupFilesAfterEnv "$TMPDIR/all.js"'
            ),
            "prepare": (
                f"test -e {place}/complete || (mkdir -p {place} && cp package.json {place} && cd {place}"
                f" && npm install --no-audit --no-fund && touch complete) && ln -s {place}/node_modules ."
            ),
            "reads": [str(modules)],
        }


class _Rust(Language):
    programs = ("cargo",)
    steering = (".cargo", "build.rs")
    _MANIFEST = ".meta/Cargo-example.toml"

    def keys(self, exercise: Exercise) -> Json:
        fetches = ["cargo fetch"] if self._crates(exercise, "Cargo.toml") else []
        targets = []
        if self._needs_more_crates(exercise):
            fetches += [
                'cd "$(mktemp -d)" && mkdir src && touch src/lib.rs',
                f"printf %s {shlex.quote(exercise.text(self._MANIFEST))} > Cargo.toml && cargo fetch",
            ]
            # The agent may edit the manifest, in which `autotests = false` would leave nothing to fail.
            targets = [word for name in exercise.tests for word in ("--test", Path(name).stem)]
        test = shlex.join(["cargo", "test", "--offline", *targets, "--", "--include-ignored"])
        return {"test": test, "prepare": " && ".join(fetches) or None}

    def editable(self, exercise: Exercise) -> list[str]:
        return [name for name in exercise.stubs if name != "Cargo.toml" or self._needs_more_crates(exercise)]

    def reference(self, exercise: Exercise) -> dict[str, str]:
        manifest = {"Cargo.toml": self._MANIFEST} if self._needs_more_crates(exercise) else {}
        return super().reference(exercise) | manifest

    def _needs_more_crates(self, exercise: Exercise) -> bool:
        return not self._crates(exercise, self._MANIFEST) <= self._crates(exercise, "Cargo.toml")

    @staticmethod
    def _crates(exercise: Exercise, manifest: str) -> set[str]:
        try:
            tables = tomllib.loads(exercise.text(manifest))
        except tomllib.TOMLDecodeError as error:
            raise BadInput(f"{exercise.folder / manifest}: is not valid TOML: {error}") from error
        return {*tables.get("dependencies", ()), *tables.get("dev-dependencies", ())}


class _Cpp(Language):
    programs = ("cmake", "make", "c++")
    steering = ("CMakeCache.txt",)

    def keys(self, exercise: Exercise) -> Json:
        # CMakeLists.txt takes the names of the files from that of its folder. Building runs the tests.
        link = f'"$TMPDIR"/{shlex.quote(exercise.folder.name)}'
        return {
            "test": (
                f'ln -sfn "$PWD" {link} && cmake -S {link} -B "$TMPDIR/build" -DEXERCISM_RUN_ALL_TESTS=1'
                ' && cmake --build "$TMPDIR/build"'
            )
        }

    def refusal(self, exercise: Exercise) -> str | None:
        has_boost = any(Path(p, "include/boost/date_time").is_dir() for p in ("/usr", "/usr/local"))
        if re.search(r"find_package\(Boost", exercise.text("CMakeLists.txt")) and not has_boost:
            return "Boost's date_time library is not installed"
        return None


class _Java(Language):
    programs = ("java", "javac")
    steering = ("settings.gradle*", "gradle.properties", "buildSrc")
    passing_as_given = ("ledger", "tree-building")
    _FETCH = (
        'allprojects { tasks.register("fetch") { doLast {'
        " configurations.testCompileClasspath.resolve(); configurations.testRuntimeClasspath.resolve() } } }"
    )

    def keys(self, exercise: Exercise) -> Json:
        # The exercises share Gradle itself, which is far larger than their dependencies.
        gradle = _shared("gradle", exercise.text("gradle/wrapper/gradle-wrapper.properties"))
        place = shlex.quote(str(gradle))
        program = f"{place}/wrapper/dists/*/*/*/bin/gradle --no-daemon"
        return {
            "test": f"{program} --offline cleanTest test",
            "prepare": (
                f"java -version && GRADLE_USER_HOME={place} sh gradlew --version"
                f' && echo {shlex.quote(self._FETCH)} > "$HOME/fetch.gradle"'
                f' && {program} --init-script "$HOME/fetch.gradle" fetch'
            ),
            "reads": [str(gradle)],
            "env": {
                "JAVA_TOOL_OPTIONS": "-Djunit.jupiter.conditions.deactivate=org.junit.*DisabledCondition"
            },
        }

    def reference(self, exercise: Exercise) -> dict[str, str]:
        source = posixpath.dirname(exercise.stubs[0])
        files = sorted(exercise.folder.glob(".meta/src/reference/java/*.java"))
        names = [str(path.relative_to(exercise.folder)) for path in files] or exercise.examples
        return {posixpath.join(source, Path(name).name): name for name in names}

    def editable(self, exercise: Exercise) -> list[str]:
        given = sorted(exercise.folder.glob("src/main/**/*.java"))
        return list(dict.fromkeys([*exercise.stubs, *(str(p.relative_to(exercise.folder)) for p in given)]))


def _shared(name: str, key: object) -> Path:
    """A folder of the cache that the `prepare` of many tasks fills, and that their sandboxes only read."""
    folder = cache.place(f"polyglot-{name}", key)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


LANGUAGES = {
    "cpp": _Cpp(),
    "go": _Go(),
    "java": _Java(),
    "javascript": _JavaScript(),
    "python": _Python(),
    "rust": _Rust(),
}
