"""The examples of a browser hook and of graders, run with the real command."""

import shutil
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_browser_hook_allows_the_saved_form_and_blocks_the_other(project):
    shutil.copytree(EXAMPLES / "browser_hook", project.folder, dirs_exist_ok=True)
    project.run()
    assert project.endings("task || ' ' || setup") == {
        "saves plain": ("passed", "done"),
        "saves careful": ("passed", "done"),
        "forgets plain": ("failed", "false_done"),
        "forgets careful": ("failed", "stuck"),
    }
    sql = "SELECT task, hook, verdict, v.reason FROM verdicts v JOIN attempts ON attempts.id = attempt_id"
    assert set(project.sql(sql)) == {
        ("saves", "no-warning", "allow", ""),
        ("forgets", "no-warning", "block", 'The page still says "Unsaved changes".'),
    }

    suite = project.folder / "suite.toml"
    suite.write_text(suite.read_text().replace("phrases", "phrase"))
    assert "hooks[0].phrase: unknown key 'phrase'; did you mean" in project.refusal("run", "suite.toml")


def test_the_graders_pass_the_solutions_and_fail_wrong_work(project):
    shutil.copytree(EXAMPLES / "grader", project.folder, dirs_exist_ok=True)
    project.stepscope("check", "suite.toml")

    suite = project.folder / "suite.toml"
    suite.write_text(suite.read_text().replace("Book Heron", "Book Gull").replace("int(row", "(row"))
    project.run()
    assert set(project.sql("SELECT task, outcome, detail FROM attempts")) == {
        ("book", "failed", "not met: it is the cheapest that is fast enough (Booked: Gull)"),
        ("sort", "failed", "not met: sorted.csv has every fare, cheapest first"),
    }
