"""Recognises passwords and credentials that nobody declared: in goals, URLs, commands and settings."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, unquote_plus

from stepscope.data import Json
from stepscope.masking.stated_passwords import LOGIN, given_in, looks_secret, speaks_of_one, unwrapped

_SECRET_WORDS = (
    "(?:api|access|secret|private|auth|app|client|license|master|signing|subscription)keys?|api_keys"
    "|[a-z]*(?:token|secret|pass(?:word|wd|phrase))|(?:db|user|admin)?(?:pass|pwd?)|pass(?:w|code|words)"
    "|secrets|secret_(?:id|key_base)|pin|pat|psk|credentials?|creds|auth|authorization|bearer|jwt|cookie"
    "|signature"
)
_SUFFIX = r"(?:_?\d+|_(?:value|b(?:ase)?64|header|confirm(?:ation)?))?$"
_SECRET_NAME = re.compile(rf"(?:^|_)(?:{_SECRET_WORDS}|(?<=_)key){_SUFFIX}")
# These also name harmless things, as in `?key=price` or `?code=DE`.
_DOUBTFUL_NAME = re.compile(
    r"(?:key|key_id|(?:^|_)(?:sig|(?:auth)?code|sid|(?:j|php)?sess(?:ion)?(?:_?id)?|ticket|otp|hmac|app_?id"
    rf"|tokens|verifier|assertion|saml_?response|bypass)){_SUFFIX}"
)
# These look like the names above, but are a query's or a tokenizer's settings.
_HARMLESS_NAME = re.compile(
    r"(?:^|_)(?:(?:sort|cache|project|issue|primary|foreign|partition|public|idempotency)_key"
    r"|(?:eos|bos|pad|unk|stop|end|page)_tokens?|(?:zip|postal|country|product|promo|coupon|status)_code)$"
)
_NOT_A_VALUE = re.compile(r"(?i)true|false|none|null|yes|no|on|off|\[key|\$[{(]?\w+[})]?|[•*]+")

# The user's name may be an e-mail address.
_URL_LOGIN = re.compile(r"://([^\s/:?#]*)(?::([^\s/?#]*))?@")
_URL_PARAMETER = re.compile(r"[?&#;]([\w.%\[\]-]{1,60})=([^\s&#;\"<>]+)")
# Any text may hold code or an example, so there a credential must look like a real one.
_REAL_LOGIN = re.compile(r"""https?://[\w.%+-]{0,100}:([^\s/?#@"'<>\\{}$•\[\]]{6,500})@""")
_REAL_PARAMETER = re.compile(r"[?&#;]([\w.-]{1,60})=([\w.~+/%-]{12,}+=*)(?!\()", re.ASCII)
_RANDOM_PART = re.compile(r"(?=.*\d)(?=.*[A-Za-z\d]{16})[\w:-]{20,200}", re.ASCII)
_SETTING = re.compile(r"""(?<![\w-])(?:--([\w-]+)[= ]|([A-Za-z_]\w*)=)("[^"]*"|'[^']*'|[^\s;&|"']+)""")
_CURL_LOGIN = re.compile(r"""(?<!\S)(?:-u|--user)[ =]?["']?[^\s:"']+:([^\s"']+)""")
_QUOTED_HEADER = re.compile(r"""["']([\w-]+): ?([^"']+)["']""")
_AUTHORIZATION = re.compile(r"(?i)\b(?:bearer|basic|token) +([\w.~+/=-]{8,})")


def is_secret_name(name: str) -> bool:
    """`api_key`, `X-Auth-Token` and `dbPassword` are; `max_tokens` and `token_file` are not."""
    return bool(_SECRET_NAME.search(words := _snake_case(name)) and not _HARMLESS_NAME.search(words))


def is_password_label(label: str) -> bool:
    """A field can take a password without hiding it, as after "Show password"."""
    return bool(re.search(r"(?i)\b(?:pass ?(?:word|phrase|code)|pin)\W*$", label))


def is_value(text: str | None) -> bool:
    """A text that holds a placeholder, or a mask, hides nothing."""
    return bool(text and text.strip("• \t\n") and not re.search(r"\{\{.*\}\}|\[key removed\]", text))


def in_setting(name: str, value: str) -> set[str]:
    """The credentials in a variable, a parameter or a header."""
    value, found = value.strip(), in_urls(value)
    doubtful = _DOUBTFUL_NAME.search(words := _snake_case(name)) and not _HARMLESS_NAME.search(words)
    if (is_secret_name(name) and len(value) >= 4) or (doubtful and len(value) >= 8 and not _is_word(value)):
        found |= {value, *_AUTHORIZATION.findall(value)}
    return _values(found)


def in_urls(text: str) -> set[str]:
    """The logins and the secret parameters of the URLs in a text."""
    found = set()
    for user, password in _URL_LOGIN.findall(text):
        found.add(unquote(password or (user if len(user) >= 12 else "")))
    for name, value in _URL_PARAMETER.findall(text):
        plain = unquote(value.rstrip(".,)'"))
        if name in ("auth", "pin", "cookie") and plain.isalpha() and _is_word(plain):  # As in `?auth=login`.
            continue
        found |= in_setting(name, plain) | in_setting(name, unquote_plus(value))
    return _values(found)


def in_path(address: str) -> set[str]:
    """A webhook's address has its token in the path. So has many an id, so this is only for variables."""
    parts = re.split("[?#]", address)[0].split("/")[3:] if re.match(r"https?://", address) else []
    return {part for part in parts if _RANDOM_PART.fullmatch(part)}


def spans_in_urls(text: str) -> Iterator[tuple[int, int]]:
    """Where the credentials are in the URLs of any text, such as a page's links or a command's output."""
    # Looking for one character is many times quicker than a pattern.
    for login in _REAL_LOGIN.finditer(text) if "@" in text else ():
        if looks_secret(login[1]):
            yield login.span(1)
    for parameter in _REAL_PARAMETER.finditer(text) if "=" in text else ():
        if is_secret_name(parameter[1]) and re.search(r"\d", parameter[2]):
            yield parameter.span(2)


def in_goal(goal: str, *, about_code: bool = False) -> set[str]:
    """The passwords that a goal gives in so many words, as in "log in with the password hunter2"."""
    return _values(in_urls(goal) | given_in(goal, about_code=about_code))


def suspected_in_goal(goal: str) -> set[str]:
    """What may yet be typed as a password. A live copy cannot take it back once that has happened."""
    if not (LOGIN.search(goal) or speaks_of_one(goal)):
        return set()
    words = {unwrapped(word) for word in goal.split()}
    return _values({word for word in words if len(word) >= 6 and looks_secret(word)})


def in_suite(suite: Json) -> set[str]:
    """The credentials in a resolved suite, apart from those in its tasks."""
    return set(_in_part("", {key: part for key, part in suite.items() if key not in ("tasks", "secrets")}))


def in_task(task: Json) -> set[str]:
    return set(_in_part("", task))


def _in_part(name: str, part: Any, settings: bool = False) -> Iterator[str]:
    if isinstance(part, dict):
        if isinstance(part.get("type"), str) and speaks_of_one(str(part.get("into", ""))):
            yield from _values({part["type"]})
        for key, inner in part.items():
            # In `{ name = "X-Api-Key", value = "…" }` and `auth = { value = "…" }`, the name is elsewhere.
            called = str(part.get("name", name)) if settings and key == "value" else key
            yield from _in_part(called, inner, settings or name in ("params", "env", "headers"))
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
            yield from (token for token in _AUTHORIZATION.findall(part) if looks_secret(token))
            yield from _values({login for login in _CURL_LOGIN.findall(part) if not login.isdigit()})
            for header, value in _QUOTED_HEADER.findall(part):
                yield from in_setting(header, value) if "-" in header and "$" not in value else ()
            for option, variable, value in _SETTING.findall(part):
                yield from in_setting(option or variable, value.strip("\"'"))


def _is_word(value: str) -> bool:
    return bool(re.fullmatch(r"[a-z_]{,16}", value))


def _values(found: set[str]) -> set[str]:
    return {value for value in found if is_value(value) and not _NOT_A_VALUE.fullmatch(value)}


def _snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()
