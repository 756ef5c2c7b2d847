"""Recognises passwords and credentials that nobody declared: in goals, URLs, commands and settings."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote, unquote_plus

from stepscope.data import Json

_SECRET_WORDS = (
    "(?:api|access|secret|private|auth|app|client|license|master)key|(?:access|auth|api|id|refresh)?token"
    "|(?:client|app|api)?secret|pass(?:word|wd|phrase|code)?|pgpassword|pwd?|pin|pat|credentials?"
    "|auth|authorization|bearer|jwt|cookie|signature"
)
_SECRET_NAME = re.compile(rf"(?:^|_)(?:{_SECRET_WORDS}|(?<=_)key)(?:_?\d+|_value|_b(?:ase)?64)?$")
# These also name harmless things, as in `?key=price` or `?code=DE`.
_DOUBTFUL_NAME = re.compile(r"(?:^|_)(?:key|sig|code|sid|(?:j|php)?sess(?:ion)?(?:_?id)?|ticket|otp|hmac)$")
_NOT_A_VALUE = re.compile(r"(?i)true|false|none|null|yes|no|on|off|\[key|\$[{(]?\w+[})]?|[•*]+")

_URL_LOGIN = re.compile(r"://([^\s/:@?#]*)(?::([^\s/?#]*))?@")
_URL_PARAMETER = re.compile(r"[?&#;]([\w.%\[\]-]{1,60})=([^\s&#;\"<>]+)")
# Any text may hold code or an example, so there a credential must look like a real one.
_REAL_LOGIN = re.compile(r"""https?://[\w.%+-]{0,100}:([^\s/?#@"'<>\\{}$•\[\]]{6,500})@""")
_REAL_PARAMETER = re.compile(r"[?&#;]([\w.-]{1,60})=([\w.~+/%-]{12,}+=*)(?!\()", re.ASCII)
_SETTING = re.compile(r"""(?<![\w-])(?:--([\w-]+)[= ]|([A-Za-z_]\w*)=)("[^"]*"|'[^']*'|[^\s;&|"']+)""")
_AUTHORIZATION = re.compile(r"(?i)\b(?:bearer|basic|token) +([\w.~+/=-]{8,})")

_PASSWORD = (
    r"(?:pass[ -]?(?:word|phrase|code)|passwd|pwd|pw|pass(?= ?[:=])|pin(?: code| number)?"
    r"|(?:access|security|secret|verification|one-time|2fa) code|otp|(?:api|secret|access)[ _-]?key"
    r"|token|secret|passwor[td]|kennwort|mot de passe|contraseña|senha|wachtwoord|пароль)"
)
# Each of those words holds one of these.
_STEMS = ("pass", "pw", "pin", "code", "otp", "key", "token", "secret", "wort", "woord", "seña", "senha")
_STEMS_IN_OTHER_SCRIPTS = ("пароль", "密码", "パスワード")
_PASSWORD_WORD = re.compile(rf"(?i)(?:(?<![^\W_]){_PASSWORD}s?(?![^\W_])|密码|パスワード)[\"'’]?")
_QUOTED = r"""(?:"[^"\n]+"|“[^”\n]+”|„[^“\n]+“|‘[^’\n]+’|`[^`\n]+`|«[^»\n]+»|'[^\n]+?'(?!\w))"""
_WORD = re.compile(rf"\s*(?:(?P<sign>[:=：]|->|[-–—,(](?=\s)|\()|(?P<quoted>{_QUOTED})|(?P<bare>\S+))")
_BEFORE = re.compile(
    rf"(?i)({_QUOTED}|\S+),? +(?:as|for|is|in|into) +(?:(?:the|your|my|a|an|her|his|their|its) +)?(?:\w+ +)?$"
)
_LOGIN = re.compile(
    r"(?i)\b(?:(?:log|sign)(?:ged|ed|ging|ing)?[ -]?(?:in|on|up)(?:to)?|credentials?|auth\w*)\b"
)
_PAIR = re.compile(rf"(?i)\b(?:as|with|using|credentials?:?|login:?) +[\w.@+\"'-]+(?: ?/ ?|:)({_QUOTED}|\S+)")
_STATING = frozenset({":", "=", "：", "is", "ist", "est", "es"})
_LINKING = _STATING | {"to", "be", "was", "from", "as", "with", "being"}
# What follows "password" in a sentence that gives none.
_ORDINARY = frozenset(
    """a about above after again an and any are as at be before below blank box but button by can change
    changed check confirmation correct details displayed do does email empty entry expired expires
    field fields file for form from generator given has hash hashes hashing here hint i if in incorrect input
    instead into invalid is it its later least length link list listed login longer manager matches may me
    missing must my needed new not now of off on once one only option or out page please policy printed prompt
    protected protection provided recovery required requirements reset rules screen section set settings
    should shown so something strength strong tab text that the their them then there these this those to too
    twice under unless until up using valid validation value via visible was we what when where which while
    will with without written wrong you your""".split()  # noqa: SIM905
)
_WORDS_AHEAD = 8
_WINDOW = 4096


def is_secret_name(name: str) -> bool:
    """`api_key`, `X-Auth-Token` and `dbPassword` are; `max_tokens` and `token_file` are not."""
    return bool(_SECRET_NAME.search(_snake_case(name)))


def is_password_label(label: str) -> bool:
    """A field can take a password without hiding it, as after "Show password"."""
    return bool(re.search(r"(?i)\b(?:pass ?(?:word|phrase|code)|pin)\W*$", label))


def is_value(text: str | None) -> bool:
    """A text that holds a placeholder, or a mask, hides nothing."""
    return bool(text and text.strip("• \t\n") and not re.search(r"\{\{.*\}\}|\[key removed\]", text))


def in_setting(name: str, value: str) -> set[str]:
    """The credentials in a variable, a parameter or a header."""
    value, found = value.strip(), in_urls(value)
    doubtful = _DOUBTFUL_NAME.search(_snake_case(name)) and len(value) >= 8 and not _is_word(value)
    if (is_secret_name(name) and len(value) >= 4) or doubtful:
        found |= {value, *_AUTHORIZATION.findall(value)}
    return _values(found)


def in_urls(text: str) -> set[str]:
    """The logins and the secret parameters of the URLs in a text."""
    found = set()
    for user, password in _URL_LOGIN.findall(text):
        found.add(unquote(password or (user if len(user) >= 12 else "")))
    for name, value in _URL_PARAMETER.findall(text):
        plain = unquote(value.rstrip(".,)'"))
        found |= in_setting(name, plain) | in_setting(name, unquote_plus(value))
    return _values(found)


def spans_in_urls(text: str) -> Iterator[tuple[int, int]]:
    """Where the credentials are in the URLs of any text, such as a page's links or a command's output."""
    # Looking for one character is many times quicker than a pattern.
    for login in _REAL_LOGIN.finditer(text) if "@" in text else ():
        if _looks_secret(login[1]):
            yield login.span(1)
    for parameter in _REAL_PARAMETER.finditer(text) if "=" in text else ():
        if is_secret_name(parameter[1]) and re.search(r"\d", parameter[2]):
            yield parameter.span(2)


def in_goal(goal: str, *, about_code: bool = False) -> set[str]:
    """The passwords that a goal gives in so many words, as in "log in with the password hunter2".

    A text `about_code` speaks of "password hashing" and the like, so a plain word there must follow "is".
    """
    found = in_urls(goal)
    for word in _password_words(goal):
        given = set(_after(goal[word.end() : word.end() + 400], about_code))
        if before := _BEFORE.search(goal[max(0, word.start() - 200) : word.start()]):
            value = _unwrapped(before[1])
            if _looks_secret(value) or (not about_code and re.fullmatch(_QUOTED, before[1])):
                given.add(value)
        # These words mean many things, so what goes with them must look the part.
        if re.fullmatch(r"(?i)(?:token|secret)s?\W?", word[0]):
            given = {it for it in given if len(it) >= 8 and not it.isdigit() and _looks_secret(it)}
        elif re.fullmatch(r"(?i)pins?\W?", word[0]):
            given = {it for it in given if it.isdigit()}
        found |= given
    if not about_code and _LOGIN.search(goal):
        found |= {_unwrapped(value) for value in _PAIR.findall(goal) if not value.startswith("/")}
    return _values(found)


def suspected_in_goal(goal: str) -> set[str]:
    """What may yet be typed as a password. A live copy cannot take it back once that has happened."""
    if not (_LOGIN.search(goal) or _PASSWORD_WORD.search(goal)):
        return set()
    words = {_unwrapped(word) for word in goal.split()}
    return _values({word for word in words if len(word) >= 6 and _looks_secret(word)})


def in_suite(suite: Json) -> set[str]:
    """The credentials in a resolved suite, apart from those in its tasks."""
    return set(_in_part("", {key: part for key, part in suite.items() if key not in ("tasks", "secrets")}))


def in_task(task: Json) -> set[str]:
    return set(_in_part("", task))


def _in_part(name: str, part: Any, settings: bool = False) -> Iterator[str]:
    if isinstance(part, dict):
        if isinstance(part.get("type"), str) and _PASSWORD_WORD.search(str(part.get("into", ""))):
            yield from _values({part["type"]})
        for key, inner in part.items():
            yield from _in_part(key, inner, settings or name in ("params", "env", "headers"))
    elif isinstance(part, list):
        for inner in part:
            yield from _in_part(name, inner, settings)
    elif isinstance(part, str) and settings:
        yield from in_setting(name, part)
    elif isinstance(part, str) and name in ("goal", "request", "prompt"):
        yield from in_goal(part, about_code=name != "goal")
    elif isinstance(part, str):
        yield from in_urls(part)
        if name in ("command", "test", "check", "prepare", "start", "reset"):
            yield from (token for token in _AUTHORIZATION.findall(part) if _looks_secret(token))
            for option, variable, value in _SETTING.findall(part):
                yield from in_setting(option or variable, value.strip("\"'"))


def _password_words(goal: str) -> Iterator[re.Match[str]]:
    """The pattern is slow on megabytes, so it runs only where a plain search finds a stem."""
    for start in range(0, len(goal), _WINDOW):
        end = start + _WINDOW
        lower = goal[start : end + 32].lower()
        if any(stem in lower for stem in (*_STEMS, *_STEMS_IN_OTHER_SCRIPTS)):
            yield from (word for word in _PASSWORD_WORD.finditer(goal, start, end + 32) if word.start() < end)


def _after(text: str, about_code: bool) -> Iterator[str]:
    """The password in the words that follow "password". Further on, it takes more to count as one."""
    link, stated, others = "", False, 0
    for word in islice(_WORD.finditer(text), _WORDS_AHEAD):
        bare = word["bare"] or ""
        if word["sign"] or bare.lower().rstrip(":") in _LINKING:
            link = word["sign"] or bare.lower().rstrip(":")
            stated |= link in _STATING or bare.endswith(":")
            continue
        value = _unwrapped(word["quoted"] or bare)
        if bare.lower().rstrip(",") in ("and", "then", "or") or not value:
            return
        expected = stated or (not about_code and not others and link in ("", "to"))
        if word["quoted"]:
            given = expected or _looks_secret(value) or (not about_code and (others < 2 or link == "to"))
        elif _looks_secret(value):
            given = bool(link or not others)
        else:
            given = expected and len(value) >= 3 and value.lower() not in _ORDINARY and not _is_address(value)
        if given:
            yield value
            if bare.startswith(value):  # A final "!" may end the sentence or the password.
                yield from (bare.rstrip(".,;"), bare.rstrip(".,;)"))
            if bare.isalpha():
                yield _phrase(text[word.start("bare") :])
        elif stated and bare.isalpha() and len((rest := _phrase(text[word.end() :])).split()) >= 3:
            yield f"{bare} {rest}"  # A passphrase may start with an ordinary word.
        # "from old-1 to new-2" gives two.
        if (given and not text[word.end() :].startswith(" to ")) or bare.endswith((".", ";", "?")):
            return
        link, stated, others = "", False, others + 1


def _phrase(text: str) -> str:
    """A passphrase without quotes: plain words up to the end of the clause."""
    words = []
    for word in re.split(r"[.,;!?\n]", text, maxsplit=1)[0].split():
        if word.lower() in _ORDINARY:
            break
        words.append(word)
    return " ".join(words)


def _unwrapped(word: str) -> str:
    if re.fullmatch(_QUOTED, trimmed := word.rstrip(".,;")):
        return trimmed[1:-1].strip()
    return word.rstrip(".,;:!?)").removeprefix("**").removesuffix("**")


def _looks_secret(word: str) -> bool:
    if len(word) < 4 or _is_address(word) or re.fullmatch(r"\d+(?:st|nd|rd|th|-[a-z]+)|\w+\(\)?", word):
        return False
    return bool(re.search(r"\d|.[!#$%&*+@^~]", word))


def _is_address(word: str) -> bool:
    return bool(re.match(r"\w+://|/|[\w.+-]+@[\w-]+(?:\.[A-Za-z]+)+$|[\w/-]+\.[a-z]{2,4}$", word))


def _is_word(value: str) -> bool:
    return bool(re.fullmatch(r"[a-z_]{,16}", value))


def _values(found: set[str]) -> set[str]:
    return {value for value in found if is_value(value) and not _NOT_A_VALUE.fullmatch(value)}


def _snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()
