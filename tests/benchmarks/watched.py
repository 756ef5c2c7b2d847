"""Step times with the monitor attached, in a real pseudo-terminal, beside those with `--plain`."""

from statistics import fmean

from benchmarks.clicking import PAGES, Clicker, all_passed
from benchmarks.figure import Figure
from benchmarks.spending import scratch_project
from benchmarks.terminal import terminal
from support.project import STEPSCOPE


def run(steps, latency, *flags):
    with Clicker(steps, latency) as server, scratch_project() as project:
        server.suite(project, PAGES["11 elements"])
        suite = project.folder / "suite.toml"
        with terminal(STEPSCOPE, "run", suite, "--db", project.db, "--no-screenshots", *flags) as screen:
            while not server.requests or project.sql("SELECT status FROM runs") != [("finished",)]:
                screen.idle(1)
        all_passed(project)
        return server.step_ms()


def beside_plain(steps, latency, pairs):
    """A step ends with a frame, so a run's median jumps by a whole frame at once. Its mean moves evenly.

    The machine's speed can change between the two runs of a pair, so the pair with the median ratio counts.
    """
    means = [(fmean(run(steps, latency)), fmean(run(steps, latency, "--plain"))) for _ in range(pairs)]
    watched, plain = sorted(means, key=lambda pair: pair[0] / pair[1])[pairs // 2]
    name = f"Step with the monitor attached, beside --plain, {latency * 1000:.0f} ms model"
    return Figure(name, watched, "ms", plain, 1.05)


def measure():
    """Each run takes about ten seconds, so that the monitor's start is a small part of it."""
    return [beside_plain(500, 0, pairs=9), beside_plain(50, 0.18, pairs=3)]
