"""A tiny repo with a feature to add, and a scripted chat model that works on it."""

from support.model_server import openai_chat

HIDDEN_MARK = "only-the-grader-knows"

RIGHT = "echo 'def half(n): return n / 2' >> calc.py"
WRONG = "echo 'def half(n): return n // 2' >> calc.py"
BREAK = "echo 'def double(n): return 0' >> calc.py"
MEND = "sed -i '/return 0/d' calc.py"


def task(project, name="half", **keys):
    project.write("repo/calc.py", "def double(n):\n    return n * 2\n")
    project.write(
        "repo/test_calc.py",
        """\
        import unittest
        import calc

        class Double(unittest.TestCase):
            def test_double(self):
                self.assertEqual(calc.double(2), 4)
        """,
    )
    project.write("hidden/even.py", f"import calc\nassert calc.half(4) == 2, '{HIDDEN_MARK}'\n")
    project.write("hidden/odd.py", f"import calc\nassert calc.half(3) == 1.5, '{HIDDEN_MARK}'\n")
    return {
        "id": name,
        "kind": "coding",
        "repo": "repo",
        "request": f"{name}: add half(n).",
        "test": "python -m unittest -q",
        "hidden": "hidden",
        "requirements": [
            {"text": "Even numbers are halved", "check": "python -m hidden.even"},
            {"text": "Odd numbers are halved", "check": "python -m hidden.odd"},
        ],
        **keys,
    }


def turn_of(request):
    return sum(message["role"] == "assistant" for message in request.json["messages"])


def plays(**by_task):
    """Per task, its turns: a command, None to claim done, or a whole reply. After them it claims done."""

    def script(request):
        asked = next(message["content"] for message in request.json["messages"] if message["role"] == "user")
        turns = by_task[asked.partition(":")[0]]
        turn = turns[turn_of(request)] if turn_of(request) < len(turns) else None
        if isinstance(turn, str):
            return openai_chat(bash=turn)
        return turn or openai_chat("Done.")

    return script


def author(server, **keys):
    """A `[models]` entry. The server reports 1,000 input tokens, so that a call costs one cent."""
    return {
        "api": "openai",
        "model": "scripted",
        "base_url": f"{server.url}/v1",
        "price": {"input": 10, "output": 0},
        **keys,
    }
