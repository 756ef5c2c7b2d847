"""New runs that start from a stored one: forks, and the failed tasks again."""

from support import calc
from support import shop as pages
from support.model_server import ModelServer, openai_chat
from support.shop import decider, follows_goal

LATEST = "(SELECT id FROM attempts ORDER BY rowid DESC LIMIT 1)"


def test_a_browser_fork_repeats_the_actions_and_says_when_the_page_differs(project, shop, monkeypatch):
    def steps():
        return project.sql(f"SELECT target, decided_by FROM steps WHERE attempt_id = {LATEST} ORDER BY n")

    with ModelServer(follows_goal) as server:
        project.suite(models={"jev": decider(server)}, tasks=[shop.task("a", "Emma, Home, Bare")])
        project.run()
        ((origin,),) = project.sql("SELECT id FROM attempts WHERE reason = 'false_done'")
        fork = ["fork", origin, "--step", 3, "--choose", "click:1"]

        asked = len(server.requests)
        assert "differs" not in project.stepscope(*fork).stdout
        assert steps() == [("Emma", "fork"), ("Home", "fork"), ("Dune", "person"), (None, "model")]
        assert len(server.requests) == asked + 1
        ending = f"SELECT outcome, assisted, forked_from, cost_usd FROM attempts WHERE id = {LATEST}"
        assert project.sql(ending) == [("passed", 1, origin, 0.01)]

        monkeypatch.setitem(pages.PAGES, "/", '<a href="/sale">Sale</a> ' + pages.PAGES["/"])
        assert "the page now differs" in project.stepscope(*fork).stdout
        assert [target for target, _ in steps()] == ["Emma", "Home", "Dune", None]

        monkeypatch.setitem(pages.PAGES, "/", '<a href="/sale">Sale</a>')
        assert "'Emma' is no longer offered" in project.stepscope(*fork).stdout

    assert "not offered" in project.refusal("fork", origin, "--step", 3, "--choose", "CLICK:9")
    assert "no step 9" in project.refusal("fork", origin, "--step", 9)
    project.stepscope("verify")


def test_a_coding_fork_restores_that_turns_workspace_for_another_model(project):
    def finishes(request):
        return (
            openai_chat(bash=f"cat notes; {calc.RIGHT}")
            if calc.turn_of(request) == 1
            else openai_chat("Done.")
        )

    turns = calc.plays(half=["echo planned | tee notes", f"rm notes; {calc.WRONG}"])
    with ModelServer(turns) as first, ModelServer(finishes) as second:
        tasks = [calc.task(project)]
        project.suite(models={"weak": calc.author(first)}, tasks=tasks)
        project.run()
        ((origin,),) = project.sql("SELECT id FROM attempts")
        project.suite(models={"weak": calc.author(first), "strong": calc.author(second)}, tasks=tasks)
        project.stepscope("fork", origin, "--step", 2, "--model", "strong", "--text", "Keep the fraction.")

    assert project.endings("model") == {"weak": ("failed", "false_done"), "strong": ("passed", "done")}
    said = [
        message["content"]
        for message in second.requests[-1].json["messages"]
        if message["role"] != "assistant"
    ]
    assert said[2:] == ["planned", "Keep the fraction.", "planned"]


def test_only_the_failed_tasks_run_again_and_a_run_can_be_deleted_by_name(project, shop):
    with ModelServer(follows_goal) as server:
        project.suite(
            models={"jev": decider(server)}, tasks=[shop.task("good", "Dune"), shop.task("b[a]d", "Emma")]
        )
        project.run("--name", "first")
        project.stepscope("run", "--only", "failed", "--from", "first")
        assert "no invalid task" in project.run("--only", "invalid").stdout

    assert project.sql("SELECT task FROM attempts ORDER BY rowid") == [("good",), ("b[a]d",), ("b[a]d",)]
    assert "--yes" in project.refusal("rm", "first")
    assert "first" in project.stepscope().stdout
    project.stepscope("rm", "first", "--yes")
    assert project.sql("SELECT task FROM attempts") == [("b[a]d",)]
    project.stepscope("export", "--format", "sqlite", "-o", "one.db")
    assert "1 attempt," in project.stepscope("verify", "--db", "one.db").stdout


def test_a_coding_fork_has_what_a_diff_lacks_or_is_refused(project):
    makes = (
        r"mkdir empty; chmod 600 calc.py; echo out > .gitignore; printf '\\\xe9' > out; ln out same;"
        " git add -A; git commit -qm first; echo plan > /tmp/notes"
    )
    look = "stat -c '%n %a %h' calc.py empty out; od -c out; git log --oneline; cat /tmp/notes"
    with ModelServer(calc.plays(half=[makes, look, "head -c 9000000 /dev/zero > out"])) as server:
        project.suite(models={"coder": calc.author(server)}, tasks=[calc.task(project)])
        project.run()
        ((origin,),) = project.sql("SELECT id FROM attempts")
        project.stepscope("fork", origin, "--step", 2)

    first, again = (it.json["messages"][-1]["content"] for it in server.requests if calc.turn_of(it) == 2)
    assert first == again and "calc.py 600" in first and "plan" in first
    assert "over 8 MB" in project.refusal("fork", origin, "--step", 4)
