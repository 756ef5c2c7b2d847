"""A task kind from outside stepscope: guess a secret word from hints. It also holds a model that plays it."""

from typing import Any

import stepscope


class WordTask(stepscope.Task):
    """The keys of a `[[tasks]]` table of this kind."""

    words: list[str]
    secret: str
    guesses: int = 3

    @property
    def brief(self) -> str:
        return f"Find the secret word among {len(self.words)}, in at most {self.guesses} guesses."

    def solve(self, state: dict[str, Any], options: list[str]) -> str:
        return self.secret


class NeverRight(WordTask):
    """The same task with a solution that avoids the secret word."""

    def solve(self, state: dict[str, Any], options: list[str]) -> str:
        return next(word for word in options if word != self.secret)


class Guessed(stepscope.CustomEvent):
    """A guess, and the hint that it earned."""

    type = "guessed"
    word: str
    hint: str


def hint(guess: str, secret: str) -> str:
    """`+` is a letter in its place, `?` one that is elsewhere in the word, and `-` one that is not in it."""
    pairs = zip(guess, secret, strict=False)
    return "".join("+" if letter == right else "?" if letter in secret else "-" for letter, right in pairs)


def grade(task: WordTask, guesses: list[str]) -> list[stepscope.Check]:
    found = task.secret in guesses
    return [stepscope.Check(text="the word is found", passed=found, detail=f"guessed {', '.join(guesses)}")]


class WordGame(stepscope.Kind):
    """Each step is one guess. The model sees the hints so far, and never the secret."""

    task_type = WordTask

    @staticmethod
    async def play(attempt: stepscope.AttemptContext) -> stepscope.AttemptResult:
        task, player = attempt.task, stepscope.Player(attempt)
        assert isinstance(task, WordTask)
        hints: dict[str, str] = {}
        while len(hints) < task.guesses and task.secret not in hints:
            options = {word: f"The word {word}" for word in task.words if word not in hints}
            question = stepscope.Question({"question": task.brief, "hints": hint.__doc__}, options)
            word = await player.choose({"hints": hints}, question)
            hints[word] = hint(word, task.secret)
            attempt.emit(Guessed(word=word, hint=hints[word]))
        return player.grade(grade(task, list(hints)))

    @staticmethod
    def controls(task: WordTask) -> list[stepscope.Control]:
        return [
            stepscope.Control.passing("the secret word passes", task),
            stepscope.Control.failing("wrong guesses fail", NeverRight(**dict(task))),
        ]


class Deducer(stepscope.DecisionModel):
    """Guesses the first word that fits every hint so far."""

    async def choose(
        self, state: dict[str, Any], questions: dict[str, stepscope.Question]
    ) -> stepscope.Reply:
        ((name, question),) = questions.items()
        hints = state["hints"].items()
        fitting = [word for word in question.options if all(hint(old, word) == got for old, got in hints)]
        shares = {word: 1 / len(fitting) if word in fitting else 0.0 for word in question.options}
        return stepscope.Reply({name: stepscope.Answer(fitting[0], shares)}, cost_usd=0)
