"""This module holds the classes of English words that any instruction about any page may use."""

import re
from functools import lru_cache

# These phrases count as one word, since their small words tell them apart.
_PHRASES = {
    "login": r"(?:log|sign)(?:ged|ed|ging|ing)?[ -]?(?:me )?(?:into|in|on)",
    "logout": r"(?:log|sign)(?:ged|ed|ging|ing)?[ -]?(?:me )?(?:out|off)",
    "register": r"sign[ -]?(?:me )?up",
    "checkout": r"check[ -]?out",
    "email": r"e-mail",
    "todo": r"to-do",
    "wishlist": r"wish list",
    "username": r"user name",
    "surname": r"(?:last|family) name",
    "forename": r"(?:first|given) name",
    "postcode": r"(?:zip|postal|post) code|zip",
    "not": r"(?:do|does|is|should)n['’]t",
}
WORD = re.compile(rf"(?i)\b(?:{'|'.join(_PHRASES.values())})\b|\d+(?:[.:/-]\d+)+|[^\W_]+")
QUOTED = re.compile(r"\"([^\"]+)\"|“([^”]+)”|(?<!\w)['‘`](\S.*?)['’`](?!\w)")

_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_PLACES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_SAME = {
    **{word: str(number) for number, word in enumerate(_COUNTS, 2)},
    **{word: str(number) for number, word in enumerate(_PLACES[1:], 2)},
    **dict.fromkeys(("basket", "trolley"), "cart"),
    **dict.fromkeys(("remove", "erase"), "delete"),
    **dict.fromkeys(("cheap", "cheaper", "cheapest", "expensive", "priciest", "priced"), "price"),
    "twice": "2",
    "colour": "color",
    "favourite": "favorite",
    "rated": "rating",
    "okay": "ok",
}


@lru_cache(50_000)
def stem(word: str) -> str:
    word = word.lower()
    word = next((name for name, phrase in _PHRASES.items() if re.fullmatch(phrase, word)), word)
    word = re.sub(r"(?<=\d)(st|nd|rd|th)$", "", _SAME.get(word, word))
    if len(word) <= 3 or not word.isalpha():
        return word
    word = re.sub(r"ie[sd]$", "y", word)
    word = re.sub(r"(?<=\w{3})(ings?|ed|es|e|(?<!s)s)$", "", word)
    return re.sub(r"(?<=\w{2})([bgmnpt])\1$", r"\1", word)


@lru_cache(20_000)
def stems(text: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in WORD.findall(text))


def ordinal(word: str) -> int:
    """3 for "third", -1 for "last", and 0 for a word that names no place in a list."""
    word = word.lower()
    if digits := re.fullmatch(r"(\d\d?)(st|nd|rd|th)", word):
        return int(digits[1])
    others = {"top": 1, "topmost": 1, "latest": 1, "last": -1, "final": -1}
    return _PLACES.index(word) + 1 if word in _PLACES else others.get(word, 0)


_LOW = (
    r"low(est|er)?|cheap(est|er)?|least( \w+)?|asc(ending)?|increasing|a ?(to|-|–) ?z|alphabetical(ly)?|▲|↑"
)
_LOW += "|oldest|youngest|smallest|shortest|fewest|worst|earliest"
_HIGH = r"high(est|er)?|most( \w+)?|priciest|desc(ending)?|decreasing|z ?(to|-|–) ?a|reverse|▼|↓"
_HIGH += "|newest|largest|biggest|longest|greatest|best"
DIRECTION = re.compile(rf"(?i)(?<!\w)(?:(?P<low>{_LOW})|{_HIGH})(?!\w)")


@lru_cache(20_000)
def direction(text: str) -> int:
    """-1 where a text puts the low end first, as "cheapest" and "A to Z" do; 1 for the high end; else 0."""
    found = DIRECTION.search(text)
    return 0 if found is None else -1 if found["low"] else 1


def _class(words: str) -> frozenset[str]:
    return frozenset(stems(words))


FUNCTION = _class(
    "a an the and or then to of in into on onto at by for from with as is are be it its this that these "
    "those there their them they i me my we our you your s d t ll m so please can could would should will "
    "has have when once after also both just first finally now which what where whose if but do does "
    "he she his her him am was were been some any than under about via through up out again too here how who"
)
INSTRUCTION = _class(
    "click press tap hit open go visit navigate view see show find look locate browse select choose pick set "
    "tick check enter type fill put write use make sure switch turn enable change scroll down stop want like "
    "need take get bring read page button link field box checkbox form text list dropdown menu section "
    "category tab detail product item option entry site website result row called named titled labelled "
    "bottom top footer below one untick uncheck deselect unselect disable off follow using pull display "
    "table column times until wait appear only example icon toggle give trigger leave keep let head jump "
    "article title card record value input dialog popup sidebar header navigation screen saying says"
)
FORBIDDING = _class("not never without except nothing avoid ignore")
UNSETTING = _class("untick uncheck deselect unselect disable off clear hide opt deactivate unsubscribe")
# These verbs open the label of a control that changes something.
DEEDS = _class(
    "add remove close cancel edit report save submit send create new buy share follow like block archive "
    "print download export reset clear place book reserve request start enrol join subscribe mark logout"
)
EVERY = _class("all every each everything")

# These verbs say what a goal asks for.
ASKS = {
    "search": _class("search query"),
    "find": _class("find look locate"),
    "open": _class("open view show see visit go navigate read browse display follow pull bring head jump"),
    "click": _class("click press tap hit trigger"),
    "choose": _class("select choose pick"),
    "change": _class("set change update edit rename switch move make assign"),
    "sort": _class("sort arrange"),
    "filter": _class("filter only narrow limit restrict"),
    "tick": _class("tick check enable turn agree accept mark untick uncheck disable"),
    "type": _class("enter type fill write"),
    "send": _class("submit send save apply confirm subscribe register post reply forward finish complete"),
    "login": _class("login"),
    "buy": _class("buy order checkout purchase book reserve place pay"),
    "add": _class("add put create"),
    "remove": _class("remove clear empty"),
    "dismiss": _class("dismiss cancel close reject decline"),
    "reveal": _class("expand reveal unfold"),
}
# These prepositions tie the words after them to the rest.
TIES = {
    "in": _class("in under on within inside at"),
    "from": _class("from"),
    "to": _class("to into onto"),
    "for": _class("for of about by"),
    "with": _class("with using as"),
}
# After a name, these words say what it is a name of.
THINGS = {
    "page": _class("page section category folder department menu tab"),
    "control": _class("button link icon"),
    "field": _class("field box input"),
}
# With these words a page reports on the last action.
SAYS = {
    "success": _class(
        "thank thanks success successfully added saved sent subscribed confirmed welcome updated received"
    ),
    "error": _class("error invalid required missing incorrect"),
    "loading": _class("loading wait"),
}
