"""Finds a feature's terms inside identifiers, as whole words."""

import re
from itertools import accumulate

# Digits; an acronym, up to the capital that starts the next word; a word; letters of another script.
_WORD = re.compile(r"\d+|[A-Z]+(?![a-zß-ÿ])|[A-Z]?[a-zß-ÿ]+|[^\W\d_A-Za-z]+")


def words(name: str) -> list[str]:
    """`maxRGBValue_2` is max, rgb, value, 2."""
    return [word.casefold() for word in _WORD.findall(name)]


def holds(identifier: str, term: str) -> bool:
    """Whether adjacent words of `identifier` spell `term`: `F_b` is in `netFb`, `drag` not in `dragon`."""
    parts, wanted = words(identifier), "".join(words(term))
    spelled, edges = "".join(parts), set(accumulate(map(len, parts), initial=0))
    return any(spelled.startswith(wanted, edge) and edge + len(wanted) in edges for edge in edges)
