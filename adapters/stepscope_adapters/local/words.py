"""English words, and the classes of them that any instruction about any page may use."""

import re
from functools import lru_cache

WORD = re.compile(r"[^\W_]+")
QUOTED = re.compile(r"\"([^\"]+)\"|“([^”]+)”|(?<!\w)['‘`](\S.*?)['’`](?!\w)")


@lru_cache(50_000)
def stem(word: str) -> str:
    word = word.lower()
    if len(word) <= 3 or not word.isalpha():
        return word
    word = re.sub(r"ies$", "y", word)
    return re.sub(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$", "", word)


def stems(text: str) -> list[str]:
    return [stem(word) for word in WORD.findall(text)]


def _class(words: str) -> frozenset[str]:
    return frozenset(stems(words))


FUNCTION = _class(
    "a an the and or then to of in into on onto at by for from with as is are be it its this that these "
    "those there their them they i me my we our you your s d t ll so please can could would should will "
    "has have when once after also both just first next finally now which what where whose if but do does"
)
INSTRUCTION = _class(
    "click press tap hit open go visit navigate view see show find look locate browse select choose pick set "
    "tick check enter type fill put write use make sure switch turn enable change scroll down stop want like "
    "need take get bring read page button link field box checkbox form text list dropdown menu section "
    "category tab detail product item option entry site website result row called named titled labelled "
    "bottom top footer below one"
)
NEGATION = _class("not don never without untick uncheck deselect unselect disable off clear except")
CLOSING = _class("stop until finish")

# What a goal asks for, by its verbs.
ASKS = {
    "search": _class("search query"),
    "find": _class("find look locate"),
    "open": _class("open view show see visit go navigate detail page read browse"),
    "click": _class("click press tap hit"),
    "choose": _class("select choose pick set sort change"),
    "tick": _class("tick check enable turn only filter agree accept"),
    "type": _class("enter type fill write"),
    "send": _class("submit send save apply confirm subscribe register sign log login place book"),
    "add": _class("add put buy order"),
    "remove": _class("remove delete"),
    "reveal": _class("expand tab section"),
}
# What a page says about the last action.
SAYS = {
    "success": _class(
        "thank thanks success successfully added saved sent subscribed confirmed welcome removed"
    ),
    "error": _class("error invalid required missing incorrect"),
    "loading": _class("loading wait"),
}
