def test_another_package_adds_a_model_and_a_hook(project):
    project.write(
        "plugins/mine.py",
        """
        from stepscope.coding.hook import Hook, Verdict
        from stepscope.model import Message, Model

        class Idle(Model):
            abilities = frozenset({"chat"})

            async def chat(self, conversation):
                return Message("assistant", "Done.")

        class Broken(Hook):
            async def judge(self, stop):
                return Verdict("block", "Once more.") if stop.number == 1 else 1 / 0
        """,
    )
    project.write("plugins/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    project.write(
        "plugins/mine-1.dist-info/entry_points.txt",
        "[stepscope.apis]\nidle = mine:Idle\n[stepscope.hooks]\nbroken = mine:Broken\n",
    )
    project.write("repo/README", "")
    task = {"id": "a", "kind": "coding", "repo": "repo", "request": "Anything."}
    project.suite(models={"m": {"api": "idle"}}, setups={"s": {"hooks": ["broken"]}}, tasks=[task])

    assert "unknown api 'idle'" in project.refusal("run", "suite.toml")
    project.run("--setup", "s", PYTHONPATH=str(project.folder / "plugins"))
    assert project.sql("SELECT verdict, reason FROM verdicts") == [
        ("block", "Once more."),
        ("error", "ZeroDivisionError: division by zero"),
    ]
    assert project.endings() == {"a": ("invalid", "harness_error")}
