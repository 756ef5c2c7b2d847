"""Merges the commands of a recipe or script: the agent's steps that build, and the repo's that test."""

import re
from collections.abc import Collection

_COMPILERS = r"\$[({](CC|CXX|JAVAC|RUSTC|AR|LD)[)}]|cc|gcc|clang|[cg]\+\+|clang\+\+|javac|rustc|tsc|ar"
_BUILDS = re.compile(
    rf"[@+\s]*(({_COMPILERS}|mkdir|esbuild|babel|rollup|webpack|cmake|protoc)(?!\S)"
    r"|(?!.*(?<![a-z])(tests?|pytest|unittest|spec|check)(?![a-z]))"
    r"(\S+ +){0,3}\S*(?<![a-z])(build|compile|gen|generate|codegen|bundle)(?![a-z]))"
)
# With these a step that builds could also decide the result.
_DOES_MORE = re.compile(r"[|;#`]|&(?![12])|\b(exit|exec)\b|NDEBUG|-Dmain|-Dassert")
_FOR_THE_BUILD = re.compile(
    r"(?!\S*test)\S+\.(c|cc|cpp|cxx|h|hpp|o|a|java|rs)|-[lLI]\S+|-std=\S+|(PYTHONPATH|NODE_PATH|CLASSPATH)=[\w.:/]+"
)


def builds(step: str) -> bool:
    return bool(_BUILDS.match(step)) and not _DOES_MORE.search(step)


def merged(given: list[str], left: list[str], removed: Collection[str]) -> list[str]:
    """`removed` are the agent's new test files, which the copy lacks. Each item may be `a && b`."""
    if given == left:
        return left
    left = [line for line in (_without(line, removed) for line in left) if line]
    before, after = (
        [step for line in lines for step in re.split(r"\s*&&\s*", line)] for lines in (given, left)
    )
    built = [step for step in after if builds(step)]
    tests_built = {word for step in before if builds(step) for word in step.split() if "test" in word}
    if not tests_built <= {word for step in built for word in step.split()}:
        return given
    if [essence(step) for step in before if not builds(step)] == [essence(s) for s in after if not builds(s)]:
        return left
    if built == [step for step in before if builds(step)] or any(
        step.startswith("cd ") for step in before + after
    ):
        return given
    rest = (" && ".join(step for step in re.split(r"\s*&&\s*", line) if not builds(step)) for line in given)
    return [*built, *filter(None, rest)]


def essence(text: str) -> list[str]:
    """Its words, less those that only say which sources and libraries there are."""
    return [
        word for word in text.lstrip("@ \t").split() if word != "\\" and not _FOR_THE_BUILD.fullmatch(word)
    ]


def _without(line: str, removed: Collection[str]) -> str:
    def is_gone(word: str) -> bool:
        is_path = "." in word or "/" in word
        return is_path and any(f"/{name}".endswith("/" + word.removeprefix("./")) for name in removed)

    return " && ".join(step for step in re.split(r"\s*&&\s*", line) if not any(map(is_gone, step.split())))
