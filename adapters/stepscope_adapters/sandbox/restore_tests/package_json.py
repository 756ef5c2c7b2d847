"""Restores the scripts of a package.json that run tests, and its settings for test runners."""

import json
import os
import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import Any

from stepscope_adapters.sandbox.restore_tests import steps

_SETTINGS = ("jest", "mocha", "ava", "tap", "vitest", "jasmine", "c8", "nyc")


def scripts_of(text: str) -> dict[str, str]:
    scripts = (_parsed(text) or {}).get("scripts")
    return {k: v for k, v in scripts.items() if isinstance(v, str)} if isinstance(scripts, dict) else {}


def run_together(script: str, scripts: Mapping[str, str]) -> list[str]:
    """The scripts that npm-run-all is given."""
    words = re.findall(r"[\w:*-]+", script) if re.search(r"npm-run-all|\brun-[sp]\b", script) else []
    return [name for name in scripts if any(fnmatchcase(name, word) for word in words)]


def restored(given: str, left: str, names: Collection[str], removed: Collection[str]) -> str:
    original, package = _parsed(given), _parsed(left)
    if original is None or package is None:
        return given
    before, scripts = scripts_of(given), scripts_of(left)
    for name in names:
        scripts[name] = " && ".join(steps.merged([before[name]], [scripts.get(name, "")], removed))
        for other in {f"pre{name}", f"post{name}"} & scripts.keys() - set(names):
            kept = steps.merged([before.get(other, "")], [scripts[other]], removed)
            if kept := list(
                filter(None, kept if other in before else filter(_only_builds, [scripts[other]]))
            ):
                scripts[other] = " && ".join(kept)
            else:
                del scripts[other]
    changed = package | ({"scripts": scripts} if scripts != scripts_of(left) else {})
    for key in (*_SETTINGS, *(["config"] if "npm_package_config" in given else [])):
        if key in original:
            changed[key] = original[key]
        else:
            changed.pop(key, None)
    return left if changed == package else json.dumps(changed, indent=2) + "\n"


def _only_builds(script: str) -> bool:
    return all(map(steps.builds, re.split(r"\s*&&\s*", script)))


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        package = json.loads(os.fsencode(text))
    except (ValueError, RecursionError):
        return None
    return package if isinstance(package, dict) else None
