"""`stepscope completion` prints a shell's completion script."""

from pathlib import Path

import click
from click.shell_completion import shell_complete

from stepscope_tui.cli import options


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="SHELL")
@options.common
@click.pass_context
def command(context: click.Context, shell: str, db: Path) -> int:
    """Print the completion script for bash, zsh or fish.

    \b
    In ~/.bashrc:                   eval "$(stepscope completion bash)"
    In ~/.zshrc, after compinit:    eval "$(stepscope completion zsh)"
    In ~/.config/fish/config.fish:  stepscope completion fish | source
    """
    return shell_complete(
        context.find_root().command, {}, "stepscope", "_STEPSCOPE_COMPLETE", f"{shell}_source"
    )
