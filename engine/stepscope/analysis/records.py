"""This module defines a report's records. `report --format json` is exactly these; rates are 0 to 1."""

from typing import Literal

from pydantic import Field

from stepscope.analysis.assist_records import DoneCheckRecord, EscalationRecord, TakeoverRecord
from stepscope.analysis.calibration import Calibration
from stepscope.data import Data
from stepscope.log.outcomes import Outcome, Reason
from stepscope.store.reader import StoredRun


class OutcomeCounts(Data):
    """`OutcomeCounts` counts how some attempts ended, and gives their pass rate."""

    planned: int
    attempts: int
    passed: int
    failed: int
    invalid: int
    ungraded: int
    assisted: int
    taken_over: int
    """Of the assisted, those that count as failed, because a teacher had to go on."""
    false_done: int
    pass_rate: float | None
    """The mean over tasks of the share that passed, among each task's passed and failed attempts."""
    pass_interval: tuple[float, float] | None
    interval_method: str
    strict_pass_rate: float | None
    """The unassisted passes divided by all planned attempts."""


class ClaimCounts(Data):
    """`ClaimCounts` says what came of claiming done on coding tasks, among the passed and failed attempts."""

    right_at_first_claim: int
    right_at_end: int
    ended_on_limit: int
    used_skill: int
    pass_verdicts: int
    wrong_pass_verdicts: int
    """The changes that a model's last verdict passed, and the grader failed."""
    cost_ratio_to_plain: float | None
    """The setup's cost over that of `plain` with the same model, on the tasks that are valid for both."""


class FlagCounts(Data):
    """`FlagCounts` says how many of a contestant's attempts had one flag, and what those came to."""

    attempts: int
    passed: int
    known_cost_usd: float


class StatedScore(Data):
    """This sums up the grades that another tool gave a contestant's imported attempts. None was checked."""

    tool: str
    scorer: str
    scored: int
    """With those that count 0, since their agent failed and they got no grade."""
    left_out: int
    """The imported attempts that have no such grade for another cause, such as a fault of the harness."""
    mean: float
    """The mean over tasks, with each task's repeats averaged first."""
    interval: tuple[float, float] | None
    """Its interval, which is null unless every grade is from 0 to 1."""


class Row(OutcomeCounts):
    """A row holds the results of one contestant on one kind of task in one run.

    Means and medians are of passed and failed attempts, or else of imported and `exec` ones, and are null if
    any part is unknown.
    """

    run: str
    name: str
    model: str
    setup: str
    kind: str
    scripted: bool
    protocol: str | None
    """The browser rules, `standard` or jev-ultrafast's `reference`. It is null without a text helper."""
    text_helper: str | None
    """The model that writes text for this contestant to type."""
    cost_usd: float | None
    """The cost of all attempts, with helpers, verifiers and teachers. It is null if any part is unknown."""
    known_cost_usd: float
    unknown_costs: int
    cost_sources: list[str]
    cost_per_pass: float | None
    """The cost of all unassisted attempts, failed and invalid ones too, per pass."""
    input_tokens: int | None
    output_tokens: int | None
    mean_score: float | None
    mean_cost_usd: float | None
    mean_steps: float | None
    mean_seconds: float | None
    median_steps: float | None
    median_seconds: float | None
    gave_up_before_any_action: int
    repeated_tasks: int
    identical_tasks: int
    """Of the repeated tasks, those whose output was the same every time."""
    regraded: int
    failed_by_reason: dict[str, int]
    invalid_by_reason: dict[str, int]
    groups: dict[str, OutcomeCounts]
    claims: ClaimCounts | None
    imported: bool
    list_price_usd: float | None = None
    """An estimate for the imported attempts that have tokens and no cost. It is in no other figure."""
    stated_scores: list[StatedScore] = Field(default_factory=list)
    flags: dict[str, FlagCounts] = Field(default_factory=dict)
    """The counts for each flag that was raised."""
    ranked_by: str | None = None
    """`strict_pass_rate` where invalid attempts could reverse a comparison on this kind of task."""
    rank: int | None = None
    """The row's place by that rate, from 1. It is null where `ranked_by` is."""


class Pair(Data):
    """A pair is the paired test of two contestants on the tasks that they share."""

    a: str
    b: str
    kind: str
    tasks: int
    a_only: int
    b_only: int
    difference: float
    """The pass rate of `a` less that of `b`, on these tasks."""
    difference_interval: tuple[float, float] | None
    """The interval of that difference, if the run has repeats."""
    test: str
    p: float
    p_holm: float = 1
    strict: bool = False
    """Whether invalid attempts count as not passed here, because they could reverse this comparison."""
    scripted: bool = False
    """Whether either is scripted. Such a pair is outside the Holm correction."""
    across_runs: bool = Field(default=False, exclude_if=lambda across: not across)
    """It is true if `b` is `a` in the second of two runs, or took its place there, and otherwise absent."""


class Work(Data):
    """`Work` holds the time and cost of a classifier's answers, also in attempts that were stopped."""

    decisions: int
    median_latency_seconds: float | None
    """The time of an item's replies, without queueing and failed tries."""
    p95_latency_seconds: float | None
    cost_per_1000_usd: float | None
    """The cost of all calls, per 1,000 items that were answered or refused."""


class TaskScore(Work):
    """`TaskScore` is one classifier's result on one task. Until an attempt is graded, only its work is
    known.
    """

    score: float | None = None
    """Balanced accuracy, from 0 to 100."""
    interval: tuple[float, float] | None = None
    chance: float | None = None
    accuracy: float | None = None
    items: int | None = None
    groups: int | None = None
    labels: list[str] = Field(default_factory=list)
    confusion: list[list[int]] = Field(default_factory=list)
    """A row for each right label and a column for each chosen one, in the order of `labels`."""
    refused: dict[str, int] = Field(default_factory=dict)
    """The refused items, counted by their right label. They are in no cell of `confusion`."""


class Classifier(Work):
    """`Classifier` holds the scores of one contestant or baseline on all classify tasks."""

    run: str | None
    """It is null for a baseline that did not play."""
    name: str
    model: str
    scripted: bool
    score: float | None
    """The mean over its tasks, once all are graded."""
    interval: tuple[float, float] | None
    tasks: dict[str, TaskScore]


class Lead(Data):
    """A lead is the difference between two classifiers' scores, with its interval."""

    difference: float
    """The score of `a` less that of `b`."""
    interval: tuple[float, float]


class ScoreDifference(Lead):
    """`ScoreDifference` is the mean lead over the classify tasks on which both were graded on the same
    items.
    """

    a: str
    b: str
    tasks: dict[str, Lead]


class ControlResult(Data):
    """`ControlResult` records that one control of a task held, and with what score."""

    run: str
    task: str
    control: str
    score: float | None
    cached: bool


class Sample(Data):
    """A run had only some of its suite's tasks, drawn by `--sample`."""

    run: str
    tasks: int
    of: int
    seed: int


class BehaviourCount(Data):
    """`BehaviourCount` says how many of a contestant's attempts show one behaviour, and names a few."""

    attempts: int
    of: int
    failed: int
    """How many of `attempts` failed."""
    examples: list[str]
    """The ids of up to three of them, failures first."""


class Behaviour(Data):
    """A behaviour is a flag, a label or a missed requirement, counted for each contestant of a task kind."""

    kind: str
    source: Literal["flag", "label", "missed"]
    name: str
    by: str | None
    """Who gave a label: `person`, or a model's name."""
    counts: dict[str, BehaviourCount]
    more: str | None = None
    fewer: str | None = None
    """`more` and `fewer` are the two contestants that differ most clearly, or null if none differ."""
    difference: float = 0
    """The share of attempts of `more`, less that of `fewer`."""
    z: float = 0
    """That difference in standard errors, so that one attempt of one does not outrank twenty of thirty."""


class Flip(Data):
    """A flip is a task on which `a` of the first run and `b` of the second have different pass rates."""

    task: str
    a: str
    b: str
    a_pass_rate: float
    b_pass_rate: float


class Ending(Data):
    """An ending is how one attempt came out."""

    attempt: str
    model: str
    scripted: bool
    outcome: Outcome | None
    reason: Reason | None
    """None while it has not ended."""
    score: float | None
    steps: int


class ForkRecord(Data):
    """A fork is in no pass rate, so a report gives its ending beside that of the original."""

    run: str
    task: str
    kind: str
    step: int
    """The step that was decided anew."""
    fork: Ending
    original: Ending | None
    """None if the store no longer holds it."""


class Report(Data):
    """A report holds all the numbers and warnings of one or more runs. Numbers are not rounded, and rates are
    from 0 to 1.
    """

    runs: list[StoredRun]
    samples: list[Sample]
    rows: list[Row]
    pairs: list[Pair]
    classifiers: list[Classifier]
    differences: list[ScoreDifference]
    calibrations: list[Calibration]
    escalations: list[EscalationRecord]
    done_checks: list[DoneCheckRecord]
    takeovers: list[TakeoverRecord]
    controls: list[ControlResult]
    warnings: list[str]
    caveats: list[str] = Field(default_factory=list, exclude=True)
    """The warnings without their advice, for a reader who did not make the run. JSON leaves them out."""
    behaviours: list[Behaviour] = Field(default_factory=list)
    flipped: list[Flip] | None = Field(default=None, exclude_if=lambda flips: flips is None)
    """Only a report of two runs has it."""
    forks: list[ForkRecord] = Field(default_factory=list, exclude_if=lambda forks: not forks)
    """Only a report of a fork has it."""
