import difflib
import random

from stepscope_tui.monitor.state.step_diff import HUNK, between


def diff(base, files):
    """As git writes it."""
    parts = []
    for name in sorted(base | files):
        ends = (f"{side}/{name}" if name in it else "/dev/null" for side, it in (("a", base), ("b", files)))
        lines = list(difflib.unified_diff(base.get(name, []), files.get(name, []), *ends, lineterm=""))
        parts += [f"diff --git a/{name} b/{name}", *lines] if lines else []
    return "".join(f"{part}\n" for part in parts)


def applied(patch, files):
    """Each line must be at the number that its hunk gives, on both sides."""
    files = dict(files)
    for part in patch.split("diff --git a/")[1:]:
        title, _, _, *lines = part.removesuffix("\n").split("\n")
        name = title.split()[0]
        old, new, taken = files.get(name, []), [], 0
        for line in lines:
            if hunk := HUNK.match(line):
                start = max(int(hunk[1]) - 1, 0)
                new, taken = new + old[taken:start], start
                assert max(int(hunk[3]) - 1, 0) == len(new)
                continue
            if line[0] != "+":
                assert old[taken] == line[1:]
                taken += 1
            new += [line[1:]] * (line[0] != "-")
        files[name] = new + old[taken:]
    return {name: lines for name, lines in files.items() if lines}


def edited(chance, files):
    files = {name: list(lines) for name, lines in files.items()}
    for _ in range(chance.randrange(4)):
        lines = files.setdefault(chance.choice("abc"), [])
        at = chance.randrange(len(lines) + 1)
        new = chance.choices(["", "-- x", "++ y", "@@ -1 +1 @@", "same"], k=chance.randrange(3))
        lines[at : at + chance.choice([0, 1, 2, 99])] = new
    return {name: lines for name, lines in files.items() if lines}


def test_a_steps_own_diff_leads_from_the_files_before_it_to_those_after():
    chance = random.Random(1)
    for _ in range(500):
        base = {name: [f"{name}{n}" for n in range(chance.randrange(1, 40))] for name in "ab"}
        before = edited(chance, base)
        after = edited(chance, chance.choice([before, before, base]))
        own = between(diff(base, before), diff(base, after))
        assert applied(own, before) == after
        assert bool(own) == (before != after)
