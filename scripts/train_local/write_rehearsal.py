"""Writes the generated examples that ship with `stepscope fit`. `make rehearsal` runs it."""

from stepscope_adapters.models.local.train import rehearsal
from train_local import goals


def main() -> None:
    rehearsal.write(goals.examples(range(seed, seed + 1)) for seed in range(rehearsal.GOALS))


if __name__ == "__main__":
    main()
