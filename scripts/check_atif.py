"""Runs Harbor's own validator on what `stepscope export --format atif` writes.

    python scripts/check_atif.py [--python PYTHON3.12] [--venv FOLDER] [STORE...]

Without a store it makes keyless runs of every kind of task, and imports the tests' trajectories.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from stepscope.store.reader import StoreReader

HARBOR = "harbor==0.26.0"

_ROOT = Path(__file__).parents[1]
_STEPSCOPE = Path(sys.executable).with_name("stepscope")
_MAKING = [
    ["run", "demo", "--task", "subscribe", "--task", "search", "--task", "discount", "--plain"],
    ["run", "simulations", "--model", "script", "--task", "float", "--plain"],
    ["run", "tickets", "--model", "keywords", "--task", "resolved", "--plain"],
    ["import", str(_ROOT / "tests/adapters/formats/samples")],
]
# One process for all files, since importing Harbor takes seconds.
_VALIDATE = """
import json, sys
from harbor.utils.trajectory_validator import TrajectoryValidator
errors = {}
for file in json.load(sys.stdin):
    validator = TrajectoryValidator()
    errors[file] = [] if validator.validate(file) else validator.get_errors()
print(json.dumps(errors))
"""


def _harbor(python: str, venv: Path) -> Path:
    """Harbor needs Python 3.12, so it gets an environment of its own."""
    inside = venv / "bin/python"
    if not inside.exists():
        subprocess.run([python, "-m", "venv", venv], check=True)
    subprocess.run([inside, "-m", "pip", "install", "-qq", HARBOR], check=True)
    return inside


def _stepscope(db: Path, *words: str) -> None:
    subprocess.run([_STEPSCOPE, *words, "--db", db], check=True, stdout=subprocess.DEVNULL)


def _exported(stores: list[Path], folder: Path) -> list[Path]:
    if not stores:
        stores = [folder / "made.db"]
        for words in _MAKING:
            _stepscope(stores[0], *words)
    for position, db in enumerate(stores):
        with StoreReader(db) as store:
            runs = [run.id for run in store.runs()]
        _stepscope(db, "export", *runs, "--format", "atif", "-o", str(folder / str(position)))
    return sorted(folder.glob("*/*.json"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", nargs="*", type=Path)
    parser.add_argument("--python", default="python3.12")
    parser.add_argument("--venv", type=Path, default=Path.home() / ".cache/stepscope-harbor")
    given = parser.parse_args()
    harbor = _harbor(given.python, given.venv)
    with tempfile.TemporaryDirectory() as folder:
        documents = {
            str(file): json.loads(file.read_bytes()) for file in _exported(given.stores, Path(folder))
        }
        control = Path(folder, "control.json")
        control.write_text(json.dumps(next(iter(documents.values())) | {"verdicts": []}))
        names = json.dumps([*documents, str(control)]).encode()
        errors = json.loads(subprocess.check_output([harbor, "-c", _VALIDATE], input=names))
    if not errors.pop(str(control)):
        print("the validator accepted a file with an unknown key, so it proves nothing")
        return 1
    valid: Counter[str] = Counter()
    for file, document in documents.items():
        origin = document["extra"].get("imported_from")
        valid[f"imported {origin}" if origin else document["extra"]["kind"]] += not errors[file]
        for error in errors[file]:
            print(f"{Path(file).name}: {error}")
    kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(valid.items()))
    print(f"{HARBOR}: {valid.total()} of {len(documents)} files valid ({kinds})")
    return int(valid.total() < len(documents))


if __name__ == "__main__":
    sys.exit(main())
