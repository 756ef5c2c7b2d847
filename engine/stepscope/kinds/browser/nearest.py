"""Names the elements that are most like the one that a move asks for and the page does not offer."""

from difflib import SequenceMatcher

from stepscope.data import Json

_LISTED = 3
_COMPARED_CHARACTERS = 100


def offers(elements: list[Json]) -> dict[str, str]:
    """Each element and dropdown entry as a message shows it, with the label that a move would name."""
    found = {}
    for element in elements:
        facts = [*element["operations"], *([f"near {near!r}"] if (near := element.get("context")) else [])]
        found[f"{element['label']!r} ({', '.join(facts)})"] = element["label"]
        found |= {f"{entry!r} (entry of {element['label']!r})": entry for entry in element.get("options", [])}
    return found


def to(label: str | None, near: str | None, seen: dict[str, str]) -> str:
    """The end of a message. It is empty for a move that names no label."""
    if not label or not seen:
        return ""
    wanted, words = label.casefold()[:_COMPARED_CHARACTERS], (near or "").casefold().split()

    def likeness(shown: str) -> tuple[float, int]:
        other = seen[shown].casefold()
        ratio = SequenceMatcher(None, wanted, other[:_COMPARED_CHARACTERS]).ratio()
        return (wanted in other) + ratio, sum(word in shown.casefold() for word in words)

    return f"; nearest: {', '.join(sorted(seen, key=likeness, reverse=True)[:_LISTED])}"
