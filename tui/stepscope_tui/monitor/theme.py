"""This module defines the dark and light themes. Views name a style, such as `good`, and never a colour."""

from functools import cache

from rich.color import parse_rgb_hex
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.theme import Theme as Styles
from textual.theme import Theme

DARK, LIGHT = "stepscope-dark", "stepscope-light"

# Each name has a colour for the dark theme and one for the light theme.
_TEXT_COLOURS = {
    "text": ("#d5dbea", "#232838"),
    "muted": ("#8b94b0", "#5d6580"),
    "faint": ("#4a5270", "#a9afc2"),
    "accent": ("#5ccfe6", "#00718f"),
    "rival": ("#8f8ae0", "#6652c4"),
    "good": ("#7fd88f", "#1a7536"),
    "bad": ("#ff7a85", "#c2283a"),
    "warn": ("#ffc66d", "#965c00"),
    "link": ("#7aa7ff", "#2758c4"),
}
_BACKGROUNDS = {
    "ground": ("#12151f", "#fbfbfd"),
    "bar": ("#1c2131", "#e9ecf4"),
    "selected": ("#263049", "#d9e6f7"),
    "added": ("#16301f", "#dcf5e1"),
    "removed": ("#3a1c24", "#fde2e4"),
}


def _colours(theme: str) -> dict[str, str]:
    return {name: pair[theme == LIGHT] for name, pair in (_TEXT_COLOURS | _BACKGROUNDS).items()}


def textual_theme(name: str) -> Theme:
    colours = _colours(name)
    return Theme(
        name,
        dark=name == DARK,
        primary=colours["accent"],
        secondary=colours["rival"],
        accent=colours["accent"],
        success=colours["good"],
        warning=colours["warn"],
        error=colours["bad"],
        foreground=colours["text"],
        background=colours["ground"],
        surface=colours["bar"],
        panel=colours["bar"],
        variables={
            "muted": colours["muted"],
            "faint": colours["faint"],
            "block-cursor-background": colours["selected"],
            "block-cursor-foreground": colours["text"],
        },
    )


def code_colours(name: str) -> TerminalTheme:
    """Map the terminal's eight colours to the theme's, so that highlighted code follows the theme."""
    colours = {key: parse_rgb_hex(value[1:]) for key, value in _colours(name).items()}
    eight = [colours[key] for key in ("muted", "bad", "good", "warn", "link", "rival", "accent", "muted")]
    return TerminalTheme(colours["ground"], colours["text"], list(eight))


@cache
def console(name: str) -> Console:
    """Resolves the style names of a theme."""
    colours = _colours(name)
    styles = {ground: f"on {colours[ground]}" for ground in _BACKGROUNDS}
    for style in _TEXT_COLOURS:
        styles[style] = colours[style]
        styles[f"{style}.bold"] = f"bold {colours[style]}"
        styles[f"{style}.chip"] = f"bold {colours['ground']} on {colours[style]}"
    styles["thought"] = f"italic {colours['muted']}"
    return Console(theme=Styles(styles, inherit=False))
