"""This module keeps a run's attempts out of each other's way on a site that they share.

A task with a plain `url` shares its site with every other attempt. Once one of them has sent it a POST, PUT,
PATCH or DELETE after its login, attempts on that host and port go one at a time. An attempt that was running
beside that change is made again alone, if it failed or the other may have done its work.

A change by other means, such as a link or a WebSocket, is looked for after each pass: stepscope checks the
site's data and the attempt's first and last page as a new visitor. If checks that once failed now hold, the
work has stayed done. The pass is then `invalid` if another attempt at the task acted at the same time, and so
is each later attempt that finds the work done.

Each page on which an attempt or control found the work undone, and then acted, is remembered across runs in
`stepscope/sites` under `XDG_STATE_HOME` or your usual state folder. A cluster's workers share it. stepscope
cannot tell your own change to a site from an attempt's, so after one it may ask you to run
`stepscope cache --forget-site`. A task that only reads can set `check_start = false` instead.
Work that was never seen undone goes unnoticed, so put a site that tasks change in `[apps]`.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason
from stepscope.runs.plan import attempt_key
from stepscope.suite.schema import Suite


@dataclass(eq=False)
class _Visit:
    planned: ev.Planned
    has_submitted: bool = False
    changed_by: list[ev.Planned] = field(default_factory=list)
    """The other attempts that changed the site while this one ran."""
    has_acted: bool = False
    found_changed: bool = False
    rivals: list["_Visit"] = field(default_factory=list)
    """The other attempts at its task that ran at the same time."""

    @property
    def may_have_inherited(self) -> bool:
        """The work was done for good while it ran, and nothing shows by whom."""
        return self.found_changed and (not self.has_acted or any(rival.has_acted for rival in self.rivals))

    def is_in_doubt(self, outcome: Outcome | None) -> bool:
        """A pass is in doubt only where another may have done this one's work."""
        if outcome is not Outcome.PASSED:
            return outcome is Outcome.FAILED and bool(self.changed_by)
        mine = self.planned
        rivals = {(other.model, other.setup) for other in self.changed_by if other.task == mine.task}
        return bool(rivals - {(mine.model, mine.setup)} if self.has_submitted else rivals)


class SiteTurns:
    """Attempts take turns on a shared app, and on any other site from the first change that is submitted."""

    def __init__(
        self, suite: Suite, changes: Iterable[ev.SiteChanged], emit: Callable[[ev.Event], None]
    ) -> None:
        """`changes` are those on record. A task that has changed its site before will do so again."""
        shared = {task.id: site for task in suite.tasks if (site := task.shared_site)}
        self._sites = {task: site.name for task, site in shared.items()}
        self._parallel, self._emit = suite.browser.parallel, emit
        self._changing: set[str] = set()
        known = {(change.task, change.site) for change in changes}
        self._exclusive = {
            site.name
            for task, site in shared.items()
            if site.is_app or ((task, site.name) in known and not self._parallel)
        }
        self._users: Counter[str] = Counter()
        self._queues: dict[str, deque[ev.Planned]] = defaultdict(deque)
        self._visits: dict[str, _Visit] = {}
        self._disturbed: set[tuple[str, str, str, int]] = set()

    @property
    def queued(self) -> int:
        return sum(map(len, self._queues.values()))

    def must_wait(self, planned: ev.Planned) -> bool:
        site = self._sites.get(planned.task)
        return site in self._exclusive and self._users[site] > 0

    def queue(self, planned: ev.Planned) -> None:
        self._queues[self._sites[planned.task]].append(planned)

    def enter(self, planned: ev.Planned) -> None:
        if site := self._sites.get(planned.task):
            self._users[site] += 1

    def leave(self, planned: ev.Planned) -> list[ev.Planned]:
        """Return what may start now. An attempt that another has disturbed is queued to be made again."""
        if not (site := self._sites.get(planned.task)):
            return []
        if attempt_key(planned) in self._disturbed:
            self._disturbed.remove(attempt_key(planned))
            self.queue(planned)
        self._users[site] -= 1
        return [self._queues[site].popleft()] if self._queues[site] and not self._users[site] else []

    def see(self, event: ev.Event) -> ev.Event:
        """Return the event to store, which for the end of a disturbed attempt says `invalid`."""
        match event:
            case ev.AttemptStarted() if event.planned.task in self._sites:
                self._started(event)
            case ev.Decided() if event.attempt_id in self._visits:
                self._visits[event.attempt_id].has_acted |= event.operation != "DONE"
            case ev.FoundChanged() if event.attempt_id in self._visits:
                (visit := self._visits[event.attempt_id]).found_changed = True
                if visit.has_acted and not visit.has_submitted:
                    self._submitted(visit)
            case ev.Submitted() if event.attempt_id in self._visits:
                self._submitted(self._visits[event.attempt_id])
            case ev.AttemptEnded() if event.attempt_id in self._visits:
                return self._ended(self._visits.pop(event.attempt_id), event)
        return event

    def _ended(self, visit: _Visit, event: ev.AttemptEnded) -> ev.AttemptEnded:
        may_have_inherited = visit.may_have_inherited
        visit.rivals.clear()  # Each rival would keep the one before it in memory, back to the run's start.
        if visit.is_in_doubt(event.outcome):
            self._disturbed.add(attempt_key(visit.planned))
            cause = f"an attempt at {visit.changed_by[0].task} changed the site while this one ran"
            return _invalid(event, cause)
        # It is not made again, since the work stays done.
        if event.outcome is Outcome.PASSED and may_have_inherited:
            return _invalid(event, "another may have done its work meanwhile; give the site a reset")
        return event

    def _started(self, event: ev.AttemptStarted) -> None:
        # An outside agent may act by a script, which is in no log.
        visit = self._visits[event.attempt_id] = _Visit(event.planned, has_acted=event.planned.outside)
        for other in self._beside(visit):
            if other.has_submitted:
                visit.changed_by.append(other.planned)
            if other.planned.task == visit.planned.task:
                visit.rivals.append(other)
                other.rivals.append(visit)

    def _submitted(self, visit: _Visit) -> None:
        visit.has_submitted, task = True, visit.planned.task
        site = self._sites[task]
        for other in self._beside(visit):
            other.changed_by.append(visit.planned)
        if task not in self._changing:
            self._changing.add(task)
            self._emit(ev.SiteChanged(site=site, task=task))
        if not self._parallel and site not in self._exclusive:
            self._exclusive.add(site)
            self._emit(ev.Noticed(text=f"an attempt has changed {site}, so attempts there go one at a time"))

    def _beside(self, visit: _Visit) -> list[_Visit]:
        site = self._sites[visit.planned.task]
        others = () if self._parallel else self._visits.values()
        return [other for other in others if other is not visit and self._sites[other.planned.task] == site]


def _invalid(ended: ev.AttemptEnded, cause: str) -> ev.AttemptEnded:
    return ended.model_copy(
        update={"outcome": Outcome.INVALID, "reason": Reason.HARNESS_ERROR, "detail": cause}
    )
