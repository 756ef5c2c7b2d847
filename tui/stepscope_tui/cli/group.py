"""This module defines the click group that finds each subcommand in the file of its name."""

import pkgutil
from importlib import import_module

import click

from stepscope_tui.cli import commands, shell_completion


class LazyGroup(click.Group):
    """`LazyGroup` imports a subcommand's file only when that subcommand is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_files())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        files = _files()
        # Click suggests the nearest of the loaded commands for a name that is mistyped.
        for name in [cmd_name] if cmd_name in files else files:
            if name not in self.commands:
                command = import_module(f"{commands.__name__}.{files[name]}").command
                shell_completion.add_to(command)
                self.add_command(command)
        return self.commands.get(cmd_name)


def _files() -> dict[str, str]:
    """Return each subcommand's module. One that is named by a Python keyword ends in an underscore."""
    return {module.name.removesuffix("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}
