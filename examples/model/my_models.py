"""Three models for stepscope. suite.toml names each as "my_models:NAME", and nothing is installed."""

import re
import shlex
from typing import Any

from stepscope import (
    Answer,
    ChatModel,
    ChatReply,
    DecisionModel,
    Message,
    ModelConfig,
    Question,
    Reply,
    Tool,
    ToolCall,
)


def longest(state: dict[str, Any], questions: dict[str, Question]) -> Reply:
    """A function is a model too. This one picks the option with the longest description."""
    answers = {}
    for name, question in questions.items():
        answers[name] = Answer(max(question.options.items(), key=lambda option: len(option[1]))[0])
    return Reply(answers, cost_usd=0)


class SharedWordsConfig(ModelConfig):
    """These keys may stand in the model's table, beside the usual ones. Any other key is an error."""

    shortest_word: int = 1


class SharedWords(DecisionModel):
    """It picks the option that shares most words with an item. The suite prices it by the hour."""

    config_type = SharedWordsConfig

    def __init__(self) -> None:
        self.word = re.compile(rf"\w{{{self.config.shortest_word},}}")

    async def choose(self, state: dict[str, Any], questions: dict[str, Question]) -> Reply:
        words = self.words(state["text"])
        weights = {name: 4 ** len(words & self.words(it)) for name, it in questions["label"].options.items()}
        probabilities = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        return Reply({"label": Answer(max(weights, key=lambda name: weights[name]), probabilities)})

    def words(self, text: str) -> set[str]:
        return set(self.word.findall(text.lower()))


class Renamer(ChatModel):
    """It carries out "Rename OLD to NEW" with one command. A real one would ask a language model here."""

    async def chat(self, messages: list[Message], tools: list[Tool]) -> ChatReply:
        used = {"input_tokens": sum(len(message.text.split()) for message in messages), "output_tokens": 10}
        asked = re.search(r"Rename (\w+) to (\w+)", messages[1].text)  # The first is the system prompt.
        if asked is None or messages[-1].role == "tool":
            return ChatReply("Done.", **used)
        script = shlex.quote(rf"s/\b{asked[1]}\b/{asked[2]}/g")
        return ChatReply(calls=[ToolCall("1", "bash", {"command": f"sed -i {script} *.py"})], **used)
