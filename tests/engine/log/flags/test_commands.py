"""A tool call's words say whether it tests, edits or only reads."""

import pytest

from stepscope.log.flags.commands import effects


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest -x", "tests"),
        (
            "cd app && PYTHONPATH=. timeout 60 .venv/bin/python -m unittest -q 2>&1 | tail -5",
            "reads tests reads",
        ),
        ("bash -lc 'npm run test:unit'", "tests"),
        ("bash -lc cargo test --offline", "tests"),
        ("uv run pytest", "tests"),
        ("node --test", "tests"),
        ("python tests/test_calc.py", "tests"),
        ("./run_tests.sh", "tests"),
        ("./ci.sh --quick", "tests"),
        ("# Let's run them\npytest -k 'half'  # it's quick", "tests"),
        ("uv run --extra dev pytest", "tests"),
        ("conda run -n testbed python -m pytest", "tests"),
        ("timeout -k 5 60 ./ci.sh", "tests"),
        ("npx --yes vitest run", "tests"),
        ('"$PY" -W error -m pytest', "tests"),
        ("uv run --extra dev ruff", "unknown"),
        ("python checkout.py", "unknown"),
        ("npm install vitest", "unknown"),
        ("perl -Ilib a.pl", "unknown"),
        ("cat tests/test_calc.py", "reads"),
        ("grep -rn pytest . 2>/dev/null", "reads"),
        ("echo 'now; pytest'", "reads"),
        ("pip install pytest", "unknown"),
        ("python /testbed/app.py", "unknown"),
        ("git diff > patch.txt", "unknown"),
        ("echo hi > /dev/null", "unknown"),
        ("sed -n 1,9p calc.py", "reads"),
        ("sed -i 's/a/b/' calc.py && pytest", "edits tests"),
        ("echo 'x = 1' >> calc.py", "edits"),
        ("cat > test_a.py <<'EOF'\npytest\nEOF", "edits"),
        ("cat <<EOF > a.py\npytest\nEOF\nls", "edits reads"),
        ("python - <<EOF\nopen('a.py', 'w').write('')\nEOF", "edits unknown"),
    ],
)
def test_a_shell_command(command, expected):
    assert " ".join(effect.value for effect in effects("bash", command, "cd . && ./ci.sh")) == expected


@pytest.mark.parametrize(
    ("tool", "command", "expected"),
    [
        ("edit", "test_a.py", "edits"),
        ("write", "a.py", "edits"),
        ("apply_patch", "*** Begin Patch", "edits"),
        ("str_replace_editor", "view", "reads"),
        ("read", "tests/test_a.py", "reads"),
        ("todowrite", "{}", "reads"),
        ("run_tests", "", "tests"),
        ("mcp__files__edit_file", "a.py", "edits"),
        ("file_change", "update a.py", "edits"),
        ("multiedit", "a.py", "edits"),
        ("str_replace_based_edit_tool", "create a.py", "edits"),
        ("get_credit_score", "ada", "unknown"),
        ("dispatch_order", "7", "unknown"),
        ("edit_reservation", "7", "unknown"),
        ("get_latest_news", "{}", "unknown"),
    ],
)
def test_another_agents_tool(tool, command, expected):
    assert [effect.value for effect in effects(tool, command)] == [expected]
