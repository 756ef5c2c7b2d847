"""`--help` has every command once, in sections, with the most used first."""

import re

from click.testing import CliRunner

from stepscope_tui.cli.main import cli


def test_help_lists_every_command_once_in_sections():
    printed = CliRunner().invoke(cli, ["--help"], terminal_width=78).output
    listed = re.findall(r"^  ([a-z]+)  +\S", printed.partition("Start here:")[2], re.MULTILINE)
    assert sorted(listed) == cli.list_commands(None)
    assert listed[:3] == ["demo", "init", "run"] and "Commands:" not in printed
