"""A row's value reaches a program as text, wherever it stands in a command."""

import subprocess

import pytest

from stepscope.suite.quoting import in_command

AWKWARD = 'O\'Brien "&" $(echo ran) `echo ran` $HOME; * \\ é\n# !x a[$(echo ran)]'


def filled(command, value):
    start = command.index("{v}")
    (encode,) = in_command(command, ((start, start + 3),))
    written = encode(value)
    return None if written is None else command.replace("{v}", written)


@pytest.mark.parametrize("value", [AWKWARD, "", "7"])
@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("printf '<%s>' {v}", "<@>"),
        ("printf '<%s>' '{v}'", "<@>"),
        ('printf "<%s>" "é {v} it\'s"', "<é @ it's>"),
        ("printf '<%s>' --name={v}.txt", "<--name=@.txt>"),
        ('a=1; printf "<%s>" "$(printf %s. {v})"', "<@.>"),
        ('printf "<%s>" "$(printf %s. "{v}")"', "<@.>"),
        ('A={v}; [ "$A" = {v} ] && printf "<%s>" "$A"', "<@>"),
        ('sh -c \'printf "<%s>" "$1"\' sh {v}', "<@>"),
    ],
)
def test_the_shell_hands_on_the_value_as_it_is(command, printed, value):
    ran = subprocess.run(["bash", "-c", filled(command, value)], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == (printed.replace("@", value), "")


@pytest.mark.parametrize(
    "command",
    [
        "sh -c 'echo {v}'",
        "timeout 5 .venv/bin/python3 -c \"print('{v}')\"",
        "sqlite3 shop.db \"select 1 where name = '{v}'\"",
        "eval echo x{v}",
        "echo `echo {v}`",
        "echo $(( {v} + 1 ))",
        "[[ {v} -eq 1 ]]",
        "cat <<END\n{v}\nEND",
        "echo $'{v}'",
        "echo \\{v}",
        'echo "${A:-{v}}"',
        "true # {v}",
    ],
)
def test_where_it_would_be_code_only_a_plain_value_is_taken(command):
    assert filled(command, AWKWARD) is None
    assert filled(command, "7") == command.replace("{v}", "7")


def test_a_value_is_never_the_program():
    assert filled("{v} -q", "true") is None and filled('cd x && "{v}"', "true") is None
    assert filled('sh -c "{v}"', "true") is None and filled("sh -c 'cd x;'\"{v}\"", "echo ran") is None
    assert filled("checks/{v}.sh", "a b") == "checks/'a b'.sh"
    assert filled("python check.py -c {v}", "a;b") == "python check.py -c 'a;b'"
    assert filled("python -c \"print('{v}')\"", "Ada King") == "python -c \"print('Ada King')\""
