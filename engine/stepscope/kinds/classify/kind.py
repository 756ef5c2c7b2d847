"""This module defines the classify task kind."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from stepscope.attempt import escalation
from stepscope.attempt.context import AttemptContext, AttemptResult, SandboxPolicy
from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.kinds.base import Control, Earlier, Kind, passes
from stepscope.kinds.classify import stored_questions
from stepscope.kinds.classify.answer_sheet import KEY, AnswerSheet, Mark, Truth
from stepscope.kinds.classify.baselines import KEYWORDS, Baselines
from stepscope.kinds.classify.grader import grade
from stepscope.kinds.classify.loop import UNFINISHED, ClassifyLoop
from stepscope.kinds.classify.solution import ClassifySolution
from stepscope.kinds.classify.task import ClassifyTask
from stepscope.log.events import PastItem, Planned
from stepscope.log.fold import AttemptView
from stepscope.log.outcomes import Reason
from stepscope.suite.schema import Suite


class _OneAnswer(ClassifyTask):
    """A task whose solution is its first item's label, whatever the item."""

    def solution(self) -> dict[str, str]:
        return dict.fromkeys(super().solution(), self.read_items()[0].label)


class ClassifyKind(Kind):
    """A model labels each of a task's items, and is scored against their right labels."""

    task_type = ClassifyTask
    solution_type = ClassifySolution
    budgets = ("seconds", "cost_usd")
    played_by = frozenset({"decide", "classify"})

    @classmethod
    def limits(cls, task: ClassifyTask) -> dict[str, float]:
        limits = super().limits(task)
        with suppress(BadInput):  # `play` meets the same error, and ends the attempt with it
            limits["items"] = len(task.read_items())
        return limits

    training_examples = staticmethod(stored_questions.training_examples)
    rebuild_questions = staticmethod(stored_questions.of_attempt)

    @staticmethod
    def prepare(suite: Suite, plan: Sequence[Planned], host: SandboxPolicy) -> dict[str, str]:
        untrained = {task.id for task in suite.tasks if isinstance(task, ClassifyTask) and not task.train}
        for planned in (planned for planned in plan if planned.task in untrained):
            for name in escalation.models_used(suite, planned.model):
                if suite.models[name].api == KEYWORDS:
                    raise BadInput(
                        f'task {planned.task}: {name} needs items to learn from; add train = "FILE"'
                    )
        return {}

    @staticmethod
    def reuse_answers(planned: Planned, earlier: Iterable[AttemptView]) -> Planned:
        # Answers are taken from all earlier attempts, since the latest may have been stopped before it had
        # repeated what it was given.
        paid: dict[int, PastItem] = {}
        for view in earlier:
            if view.summary.reason is Reason.CONTEXT_DROPPED:  # any answer so far may rest on half a text
                paid.clear()
                continue
            for step in view.steps:
                known = paid.get(step.n)
                if (
                    step.item_shown
                    and (step.acted or step.decided)
                    and (not known or known.acted == UNFINISHED)
                ):
                    paid[step.n] = PastItem(
                        item=step.n,
                        attempt_id=step.item_shown.carried_from or view.summary.id,
                        decided=[decided for decided in (step.escalated, step.decided) if decided],
                        acted=step.acted or UNFINISHED,
                    )
        return planned.model_copy(update={"carried": list(paid.values())})

    @staticmethod
    async def play(attempt: AttemptContext) -> AttemptResult:
        task = attempt.task
        assert isinstance(task, ClassifyTask)
        with attempt.clock.paused():  # first, so that training does not slow the answers
            items, baselines = task.read_items(), await Baselines.of(task, attempt.services)
        replies = await ClassifyLoop(attempt, task, items).play()
        marks = [
            Mark(Truth.of(item), made.operation, made.probabilities, others)
            if (made := reply.decided)
            else Mark(Truth.of(item), baselines=others)
            for item, reply, others in zip(items, replies, baselines.answers, strict=True)
        ]
        first_refusal = next((reply.refusal for reply in replies if reply.refusal), "")
        return await grade(attempt, task, AnswerSheet(labels=list(task.options), marks=marks), first_refusal)

    @staticmethod
    async def regrade(attempt: AttemptContext, earlier: Earlier) -> AttemptResult:
        task = attempt.task
        assert isinstance(task, ClassifyTask)
        sheet = AnswerSheet.model_validate_json(earlier.read(earlier.view.evidence))
        return await grade(attempt, task, sheet.against(_key(task)))

    @staticmethod
    def grader(task: ClassifyTask) -> Json:
        """Store the labels themselves with the grader, since their file may change again."""
        return Kind.grader(task) | {"key": KEY.dump_python(_key(task), mode="json")}

    @staticmethod
    def controls(task: ClassifyTask) -> list[Control]:
        # These controls are not marked cheap, so no run waits for them: a pass mark that anything passes, or
        # nothing, is no reason to refuse a measurement.
        task = task.model_copy(update={"train": None})
        return [
            Control("the right labels pass", task, passes, cheap=False),
            Control("one label for everything fails", _OneAnswer(**dict(task)), _is_wrong, cheap=False),
        ]


def _key(task: ClassifyTask) -> list[Truth]:
    return [Truth.of(item) for item in task.read_items()]


def _is_wrong(view: AttemptView) -> bool:
    return view.summary.reason is Reason.WRONG
