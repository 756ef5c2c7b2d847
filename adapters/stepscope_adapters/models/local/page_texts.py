"""This module finds texts that a page hands out to be typed, such as a code or a demo login."""

import re

from stepscope_adapters.models.local import words
from stepscope_adapters.models.local.goal import Goal

MAX_COUNT = 8

_HANDED_OUT = re.compile(
    r"(?m)(?P<key>(?:[^\W\d][\w']* ){0,3}[^\W\d]+)(?::\s| is )(?P<text>\S*\w)(?=[.,;]?$|[.,;] | and )"
)
_POINTING = frozenset(
    words.stems("shown given gives displayed provided listed printed copy demo credentials")
)


def offers(goal: Goal, label: str, page_text: str) -> tuple[list[str], list[dict[str, float]]]:
    """The texts and their features. There are none unless the goal points at something to be read."""
    if _POINTING.isdisjoint(goal.stems):
        return [], []
    texts, rows, embed = [], [], goal.encoder.embed
    for found in list(_HANDED_OUT.finditer(page_text))[:MAX_COUNT]:
        key, text = found["key"], found["text"]
        texts.append(text)
        rows.append(
            {
                "from_page": 1,
                "key_like_label": float(embed(key) @ embed(label)),
                "key_in_label": not set(words.stems(key)).isdisjoint(words.stems(label)),
                "key_in_goal": goal.match(key).precision,
                "page_text_plain": text.isalpha(),
            }
        )
    return texts, rows
