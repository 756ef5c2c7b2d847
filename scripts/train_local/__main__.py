"""Rebuilds the head from scratch. `make train-local` runs it."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from stepscope import plugins
from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope_adapters.models.local.model import HEAD
from stepscope_adapters.models.local.train.examples import Example
from train_local import families, goals, handwritten_sites

SITES = 5000
WORDINGS = 6
"""Real pages are few beside the generated ones, so each written task is learnt under this many goals."""


async def _episodes() -> list[list[Example]]:
    async with plugins.load("environments", "browser").launch() as browser:
        return await families.play_all(browser)


def _written_decisions() -> list[Json]:
    """By the commands that a user would label with, so that the pages are exactly what a model is sent."""
    with tempfile.TemporaryDirectory() as folder:
        handwritten_sites.write_suite(Path(folder, "suite.toml"))
        for command in (
            "run suite.toml --model script --plain --no-controls --no-screenshots",
            "export --format decisions -o decisions.jsonl",
        ):
            words = [sys.executable, "-m", "stepscope_tui", *command.split(), "--db", "labels.db"]
            done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode:
                raise BadInput(f"stepscope {command} failed: {done.stderr.strip()}")
        lines = [*map(json.loads, Path(folder, "decisions.jsonl").read_bytes().splitlines())]
    return sorted(lines, key=lambda line: (line["task"], line["step"]))


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default=HEAD,
    help="Default: the installed head.",
)
def main(output: Path) -> None:
    """Rebuild the head of the model `local` from scripted teachers."""
    started = time.monotonic()
    # Read when numpy loads. The matrices are small, so more threads would only wait for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from stepscope_adapters.models.local.encoder import Encoder
    from stepscope_adapters.models.local.train.fit import fit

    try:
        encoder = Encoder()
        episodes = asyncio.run(_episodes())
        lines = _written_decisions()
    except BadInput as error:
        raise click.UsageError(str(error)) from error
    played = [example for episode in episodes for example in episode]
    click.echo(
        f"MiniWoB++: {len(played)} examples; teachers won {sum(map(bool, episodes))} of {len(episodes)}"
    )
    real, solved = list(handwritten_sites.examples(lines, WORDINGS)), {line["task"] for line in lines}
    click.echo(
        f"Written sites: {len(real)} examples; solved {len(solved)} of {len(handwritten_sites.tasks())}"
    )
    made_up = list(goals.examples(range(SITES)))
    click.echo(f"Generated sites: {len(made_up)} examples from {SITES} goals")
    output.write_bytes(fit(played * 2 + real + made_up, encoder).dump())
    click.echo(f"Wrote {output} after {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
