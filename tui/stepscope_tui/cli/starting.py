"""The commands for getting started: `init`, `doctor` and `completion`."""

from pathlib import Path

import click

from stepscope_tui.cli import options

_MARKS = {"ok": ("✓", "green"), "note": ("!", "yellow"), "broken": ("✗", "red")}


@click.command()
@click.argument("place", metavar="[PATH]", type=click.Path(path_type=Path), default=".")
@options.common
def init(place: Path, db: Path) -> None:
    """Write a commented starter suite that runs without a key.

    PATH is a folder, by default this one, or a name that ends in .toml. Nothing is ever overwritten.
    """
    from stepscope_adapters.suites import starter
    from stepscope_tui.text import clean

    written = starter.write(place.expanduser())
    lines = [f"Wrote {path}" for path in written]
    lines += ["", f"To prove its tasks: {options.command_line(db, 'check', str(written[0]))}"]
    lines += [f"To run it: {options.command_line(db, 'run', str(written[0]))}"]
    click.echo(clean("\n".join(lines)))


@click.command()
@click.argument("suite", required=False)
@click.option("--model", "models", multiple=True, metavar="NAME", help="With SUITE, as for run. Repeatable.")
@click.option("--install", is_flag=True, help="Download the browser and the local model, if they are needed.")
@click.option("--offline", is_flag=True, help="Contact no endpoint.")
@click.option(
    "--probe", is_flag=True, help="With SUITE: make one tiny real call to each model. It is billed."
)
@options.common
def doctor(
    suite: str | None, models: tuple[str, ...], install: bool, offline: bool, probe: bool, db: Path
) -> int:
    """Check the tools, keys and endpoints, and say how to fix each.

    With SUITE, checks what a run of it needs. Without, what the demo needs, and every key that is set.
    Without --probe it costs nothing: an endpoint is only asked for its list of models.
    """
    from stepscope.errors import error_context
    from stepscope.suite.load import load
    from stepscope.suite.source import find
    from stepscope_tui.cli.doctor.checks import examine
    from stepscope_tui.text import one_line

    if models and suite is None:
        raise click.UsageError("--model needs a SUITE")
    if probe and suite is None:
        raise click.UsageError("--probe needs a SUITE, which says what kind of call to make")
    if probe and offline:
        raise click.UsageError("--probe calls the models, so it cannot go with --offline")
    if install and offline:
        raise click.UsageError("--install downloads, so it cannot go with --offline")
    resolved, broken = None if suite is None else load(find(suite), models=models), []
    with error_context(suite or "doctor"):
        for finding in examine(db, resolved, install=install, offline=offline, probe=probe):
            mark, colour = _MARKS[finding.state]
            what = one_line(finding.what)
            click.echo(f"{click.style(mark, colour)} {what:<12} {one_line(finding.detail, 1000)}")
            if finding.state == "broken" and what not in broken:
                broken.append(what)
    click.echo(
        f"\nNeeded, and broken: {', '.join(broken)}." if broken else "\nNothing that is needed is broken."
    )
    return 1 if broken else 0


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="SHELL")
@options.common
@click.pass_context
def completion(context: click.Context, shell: str, db: Path) -> int:
    """Print the completion script for bash, zsh or fish.

    \b
    In ~/.bashrc:                   eval "$(stepscope completion bash)"
    In ~/.zshrc, after compinit:    eval "$(stepscope completion zsh)"
    In ~/.config/fish/config.fish:  stepscope completion fish | source
    """
    from click.shell_completion import shell_complete

    return shell_complete(
        context.find_root().command, {}, "stepscope", "_STEPSCOPE_COMPLETE", f"{shell}_source"
    )
