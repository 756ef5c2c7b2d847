import json

import pytest

from stepscope_adapters.gateway import actions
from stepscope_adapters.gateway.dialects import Said, ToolUse

BROWSING = {
    "thinking": "It is a form.",
    "next_goal": "Fill it.",
    "action": [{"input": {"index": 2, "text": "Ada"}, "click": None}, {"click": {"index": 3}}],
}
BROWSED = "input", '{"index":2,"text":"Ada"}\nclick {"index":3}', "It is a form.\nFill it."


def read(said, *, reads_text=True):
    decided = actions.decision(said, *actions.found_in(said, reads_text=reads_text))
    return decided.operation, decided.target, decided.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (json.dumps(BROWSING), BROWSED),
        (f"```json\n{json.dumps(BROWSING)}\n```", BROWSED),
        ('{"thought": "Go.", "action": "click", "selector": "#a"}', ("click", '{"selector":"#a"}', "Go.")),
        ('{"action": {"type": "scroll"}}', ("scroll", None, None)),
        ('{"action": "click the second link"}', ("action", "click the second link", None)),
        ('{"command": "ls"}', ("command", "ls", None)),
    ],
)
def test_an_action_in_json_is_found(text, expected):
    assert read(Said(text)) == expected
    assert read(Said(text), reads_text=False) == ("reply", None, text)


@pytest.mark.parametrize(
    ("language", "tool"), [("bash", "bash"), ("mswea_bash_command", "bash"), ("py", "python")]
)
def test_a_single_block_of_code_is_an_action(language, tool):
    text = f"First this.\n```{language}\nrun it\n```\n"
    assert read(Said(text)) == (tool, "run it", text)


@pytest.mark.parametrize(
    "text",
    [
        '{"city": "Oslo"}',
        '{"action": [1, null]}',
        '{"action": 3}',
        "{" * 100_000,
        "```bash\nnever closed",
        "```bash\na\n```\nor\n```bash\nb\n```",
        "```diff\n+a\n```",
    ],
    ids=range(7),
)
def test_anything_else_is_a_reply(text):
    assert read(Said(text)) == ("reply", None, text)


def test_a_tool_that_only_carries_the_json_shows_the_actions_in_it():
    assert read(Said("", [ToolUse("1", "AgentOutput", BROWSING)]), reads_text=False) == BROWSED


def test_arguments_that_are_no_json_are_shown_as_they_came():
    assert read(Said("", [ToolUse("1", "Bash", '{"command": "l')])) == ("bash", '{"command": "l', None)
