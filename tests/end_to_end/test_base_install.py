"""A first run needs only the base install, and imports no library that it does not use."""

import json

from stepscope_adapters.install_hints import EXTRAS

UNUSED = ["scipy", "sklearn", "aiohttp", "bs4", *(module for module, _ in EXTRAS.values())]


def test_tickets_and_its_report_run_without_them(project):
    for module in UNUSED:
        project.write(f"absent/{module}.py", f"raise ModuleNotFoundError('{module} is not installed')")
    absent = {"PYTHONPATH": str(project.folder / "absent")}
    project.stepscope("run", "tickets", "--model", "keywords", "--plain", **absent)
    report = json.loads(project.stepscope("report", "--format", "json", **absent).stdout)
    assert [(row["model"], row["attempts"], row["invalid"]) for row in report["rows"]] == [("keywords", 2, 0)]
