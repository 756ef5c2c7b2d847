"""One measured figure, beside its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    measure: str
    ours: float
    unit: str
    beside: float | None = None
    """What it is compared with, in the same unit."""
    most: float | None = None
    """The target: for `ours / beside`, or for `ours` where nothing stands beside it."""
    floor: float | None = None
    """What the barest Playwright loop takes for the same job, measured in the same run."""

    @property
    def value(self):
        return self.ours if self.beside is None else self.ours / self.beside

    @property
    def holds(self):
        return self.most is None or self.value <= self.most

    @property
    def is_below_floor(self):
        """Whether the floor itself misses the target on this machine, and ours is ahead of its peer."""
        return self.floor is not None and self.floor / self.beside > self.most and self.value < 1
