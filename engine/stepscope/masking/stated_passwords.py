"""Reads the passwords that a goal or a request gives in so many words.

Whatever is found is masked throughout a run, so a plain word needs more signs than one with a digit does.
"""

import re
from collections.abc import Iterator
from itertools import islice

_PASSWORD = (
    r"(?:pass[ -]?(?:word|phrase|code|key)|passwd|pwd|pw|p/w|pswd?|pass|pin(?: code| number)?"
    r"|(?:access|security|secret|verification|one-time|2fa) code|otp|(?:api|secret|access|wi-?fi)[ _-]?key"
    r"|token|secret|passwor[td]|kennwort|mot de passe|contraseña|senha|wachtwoord|парол(?:ь|ем))"
)
# Each of those words holds one of these.
_STEMS = ("pass", "pw", "p/w", "psw", "pin", "code", "otp", "key", "token", "secret", "wort", "woord")
_OTHER_STEMS = ("seña", "senha", "парол", "密码", "パスワード")
_PASSWORD_WORD = re.compile(
    rf"(?i)(?:(?:(?<![^\W_])|(?-i:(?<=[a-z])(?=Pass))){_PASSWORD}s?(?![^\W_])|密码|パスワード)"
    r"(?:[\"'’](?!s ))?\**"
)
LOGIN = re.compile(
    r"(?i)\b(?:(?:log|sign)(?:ged|ed|ging|ing)?[ -]?(?:in|on|up)(?:to)?|credentials?|auth(?:enticat\w+)?)\b"
)

_QUOTED = r"""(?:"[^"\n]+"|“[^”\n]+”|„[^“\n]+“|‘[^’\n]+’|`[^`\n]+`|«[^»\n]+»|「[^」\n]+」|'[^\n]+?'(?!\w))"""
_WORD = re.compile(
    r"\s*(?:(?P<sign>[:：](?:\*\*(?=\s))?|[-=]>|[=是为は]|['’]s(?=\s)|[-–—,(|](?=\s)|\()"
    rf"|(?P<quoted>{_QUOTED})|(?P<bare>[^\s，。、]+))"
)
_ASIDE = re.compile(r" ?\([A-Za-z ,-]+\)(?=:| is )")
_SENTENCE_END = re.compile(r"[.?!]\s")
_CLAUSE_END = re.compile(r"\b(?:and|then)\b")
_BEFORE = re.compile(
    rf"(?i)(?:\b(?P<verb>[a-z]+) +)?(?<!\S)(?P<value>{_QUOTED}|\S+),? +(?P<link>as|for|is|in|into) +"
    r"(?:both +)?(?:(?:the|your|my|a|an|her|his|their|its) +)?(?:\w+ +|field \w+ +)?[\"'“‘]?$"
)
_SET_OFF_BEFORE = re.compile(
    rf"(?i)\b(?:enter|type|use|with) (?:\S+ and (?=\S+ (?:as|for) ))?(?P<value>{_QUOTED}|[^\s,]+)"
    r"(?:(?:, which is| \(| [–—] ?|,) ?(?:the|your|my|her|his) "
    r"| (?:as|for) (?:the |your )?(?:user ?name|user|e-?mail|login) and (?:the )?)$"
)
_USER, _VALUE = r"""(?P<user>[\w.@+"'`-]{1,80})""", rf"(?P<value>{_QUOTED}|\S+)"
_LISTED_PAIR = re.compile(
    r"(?i)\b(?:(?:user ?name|user|e-?mail|login) ?(?:and|/|&) ?password(?: are:?| is|:)"
    rf"|credentials?(?: are)?:?) +{_USER}(?: and |, ?| ?/ ?){_VALUE}"
)
_LOGIN_PAIR = re.compile(
    rf"(?i)(?:\b(?:as|with|using|use|user|is|credentials?:?|login:?) +|\(){_USER}(?: ?/ ?|:){_VALUE}"
)
_UNNAMED_PAIR = re.compile(rf"(?i)\b(?:as|with|using) +{_USER} (?:with|using|and) {_VALUE}")
# The last of these before "password" tells whether the sentence uses one, or only speaks of passwords.
_STEERING = re.compile(
    r"(?i)\b(?:(?P<topic>find|search|check|open|go|report|read|click|look|about|forgot\w*|how|what|review)"
    r"|with|using|use|enter|type|give|provide|by|and|then|as|that|user\w*)\b|[,;:(\n]"
)
_IN_GENERAL = re.compile(r"(?i)\b(?:(?:whether|sure|that|if|when|unless) (?:the )?|(?:a|an|every|each) )$")
_AFTER_A_USER = re.compile(r"(?i)\b(?:user(?:name)?|as) \S+ (?:and|with) (?:the )?$")
_INTRODUCED = re.compile(r"(?i)\b(?:with|using|use|and) (?:the )?$")
_CHECKING_FUNCTION = re.compile(r"(?i)(?:valid|check|strong|weak|hash|score)\w*$")
_CHANGING = re.compile(r"(?i)\b(?:set|reset|change|update)\b")
_ANOTHER = re.compile(r"(?i)(?: to |,? and (?:its |the )?(?:new|confirm))")
_THEN_TYPING = re.compile(r"(?i) (?:and|then) (?:type|enter|input) ")
_ALGORITHM = re.compile(r"(?i)(?:sha|argon|pbkdf|base|utf|aes|rsa|[her]s|oauth|blake|x)-?\d+(?:id|url|-\w+)?")
# What code, or a description of it, has where a value would stand.
_DESCRIBING = re.compile(r"[a-z]{3,}(?:ed|ing|ly|ble)|read|sent|kept|short|long|weak|secure|safe")
_IN_CODE = re.compile(rf"[\w.]+[\[(].*|{_DESCRIBING.pattern}|str(?:ing)?|bytes|int|bool|password")

_STATING = frozenset({":", ":**", "=", "：", "|", "'s", "’s", "it's", "is", "are", "was", "be"})
_STATING |= {
    "->",
    "=>",
    "→",
    "equals",
    "namely",
    "i.e.",
    "reads",
    "remains",
    "ist",
    "est",
    "es",
    "是",
    "为",
    "は",
}
_TYPING = frozenset({"use", "enter", "type", "put", "try", "input"})
_LINKING = _STATING | _TYPING | {"to", "of", "from", "as", "with", "being"}
_FILLERS = frozenset({"now", "just", "both", "simply", "still", "currently", "should", "will", "which"})
_FIELDS = frozenset({"field", "box", "input", "prompt"})
# What follows "password" in a sentence that gives none.
_ORDINARY = frozenset(
    """a about above after again always an and any anything are as at authentication be before below blank
    box but button by called can case-sensitive change changed check complexity confirmation correct details
    displayed do does email empty entry expired expires expiry field fields file flow for form from
    generator given has hash hashed hashes hashing here hidden hint i if in incorrect input instead into
    invalid is it its later least length link list listed login longer manager masked matches may me missing
    must my named needed never new not nothing now of off on once one only option optional or out page
    please policy printed prompt protected protection provided recovery required requirement requirements
    reset rules screen section set settings should shown so something stored strength strong tab text that
    the their them then there these this those to too twice under unless until up using valid validation
    value via visible was we what when where which while will with without written wrong you your""".split()  # noqa: SIM905
)
# As in "the password, swordfish, and", or in "the password. It is swordfish."
_SET_OFF = re.compile(
    rf"(?i)(?: field| box)?(?: for \S+?)?(?:(?: ?, ?| ?[–—] ?| --? )(?:(?:namely|i\.e\.|that is),? )?"
    rf"(?P<aside>{_QUOTED}|[^\s,;–—]+?|(?-i:[a-z]+(?: [a-z]+){{3,5}}))"
    r"(?: ?[,;–—]| --? |[.!]?\s*$|[.!]\s|\n)"
    rf"|[^.?!;\n]{{0,40}}[.?!;]\s+(?:(?:it|that|mine|hers|his|yours|ours)(?: is|['’]s)|use|type|enter|try):? "
    rf"(?P<stated>{_QUOTED}|\S+)(?:(?<=[.,;!])|\s*$| and | then ))"
)
_A_CERTAIN_ONE = re.compile(r"(?i)\b(?:the|your|my|her|his|their|our|its|this|with|and|\w+['’]s)(?: \w+)? $")
# What a list of steps or of fields has after "the password,".
_STEPS_AND_FIELDS = frozenset(
    """address age birthday cancel captcha city click close code confirm continue country date done e-mail
    exit finish first go however log logout mail name next note obviously ok okay phone pin press proceed quit
    register repeat retry role save search send sign signin stop submit surname thanks title user username
    verify wait""".split()  # noqa: SIM905
)
_WORDS_AHEAD = 14
_WINDOW = 4096


def given_in(text: str, *, about_code: bool) -> set[str]:
    """A text `about_code` speaks of "password hashing" and the like, so less counts as a password there."""
    found = set(_in_pairs(text, about_code))
    for word in _password_words(text):
        before, after = _sentence_before(text, word.start()), text[word.end() : word.end() + 400]
        if after.startswith("(") and _CHECKING_FUNCTION.search(before):
            continue
        given = {*_named_before(before, about_code), *_named_after(before, after, about_code)}
        given |= set(_set_off(before, after, about_code))
        # These words mean many things, so what goes with them must look the part.
        if re.fullmatch(r"(?i)(?:token|secret)s?\W*", word[0]):
            given = {it for it in given if len(it) >= 8 and not it.isdigit() and looks_secret(it)}
        elif re.fullmatch(r"(?i)pins?\W*", word[0]):
            given = {it for it in given if it.isdigit() or (word[0].isupper() and looks_secret(it))}
        elif re.fullmatch(r"(?i)pass\W*", word[0]) and not _names_a_password(before, after, about_code):
            stated = re.match(" ?[:=]", after) or LOGIN.search(_CLAUSE_END.split(before)[-1])
            stated = stated or _AFTER_A_USER.search(before)
            given = {it for it in given if stated and looks_secret(it) and it in after[: len(it) + 4]}
        found |= given
    return found


def speaks_of_one(text: str) -> bool:
    """A "pass" alone is more often a ticket or a verb."""
    return any(word[0].lower() != "pass" for word in _password_words(text))


def unwrapped(word: str) -> str:
    if re.fullmatch(_QUOTED, trimmed := word.rstrip(".,;")):
        return trimmed[1:-1].strip()
    if re.fullmatch(r"<.+>|\[.+\]", trimmed) and looks_secret(trimmed[1:-1]):
        return trimmed[1:-1]
    return word.rstrip(".,;:!?)").removeprefix("**").removesuffix("**")


def looks_secret(word: str) -> bool:
    if len(word) < 4 or _is_address(word) or re.fullmatch(r"\d+(?:st|nd|rd|th|-[a-z]+)|\w+\(\)?", word):
        return False
    return bool(re.search(r"\d|.[!#$%&*+@^~]", word)) and not _ALGORITHM.fullmatch(word)


def _password_words(text: str) -> Iterator[re.Match[str]]:
    """The pattern is slow on megabytes, so it runs only where a plain search finds a stem."""
    for start in range(0, len(text), _WINDOW):
        end = start + _WINDOW
        lower = text[start : end + 32].lower()
        if any(stem in lower for stem in (*_STEMS, *_OTHER_STEMS)):
            yield from (word for word in _PASSWORD_WORD.finditer(text, start, end + 32) if word.start() < end)


def _names_a_password(before: str, after: str, about_code: bool) -> bool:
    """`pass: tiger` does, but not the "first pass:" of a program."""
    return bool(re.match(" ?[:=]", after) and (not about_code or "user" in before.lower()))


def _sentence_before(text: str, position: int) -> str:
    return _SENTENCE_END.split(text[max(0, position - 200) : position])[-1]


def _in_pairs(text: str, about_code: bool) -> Iterator[str]:
    """The second of a user's name and a password, as in "log in as ada / hunter2"."""
    lower = text.lower()
    if not any(stem in lower for stem in ("log", "sign", "credential", "auth", "password")):
        return
    for pattern in (_LISTED_PAIR, _LOGIN_PAIR, _UNNAMED_PAIR):
        for pair in pattern.finditer(text):
            user, value = pair["user"], unwrapped(pair["value"])
            if pattern is not _LISTED_PAIR and not _is_logging_in(text, pair):
                continue
            # A date, a time, an address and "Google/Apple" have the same form.
            if user.isdigit() or value.startswith("/") or user.lower() in _ORDINARY:
                continue
            brands = all(word.isalpha() and word.istitle() for word in (user, value))
            plain = not (about_code or brands or pattern is _UNNAMED_PAIR or value.lower() in _ORDINARY)
            if plain or (looks_secret(value) and not (about_code and value.isdigit())):
                yield from _forms(value, pair["value"])


def _is_logging_in(text: str, pair: re.Match[str]) -> bool:
    """Whether the pair stands in the clause that speaks of it, or else looks like a login by itself."""
    start, value = max(0, pair.start() - 200), unwrapped(pair["value"])
    if looks_secret(value) and not value.isdigit():
        return bool(LOGIN.search(text, start, pair.end() + 200))
    clause = _CLAUSE_END.split(text[start : pair.start("user")])[-1]
    logs_in = LOGIN.search(clause) or re.match(r" to (?:log|sign) ?in", text[pair.end() : pair.end() + 12])
    return bool(logs_in) and not (pair.re is _UNNAMED_PAIR and re.fullmatch(r"(?:19|20)\d\d", value))


def _named_before(before: str, about_code: bool) -> Iterator[str]:
    """As in "use hunter2 as the password"."""
    if (set_off := _SET_OFF_BEFORE.search(before)) and _may_be_one(value := unwrapped(set_off["value"])):
        yield from [] if about_code or value.lower() in _STEPS_AND_FIELDS else _forms(value, set_off["value"])
    if not (named := _BEFORE.search(before)):
        return
    value, verb = unwrapped(named["value"]), (named["verb"] or "").lower()
    if re.fullmatch(_QUOTED, named["value"]):
        plain = verb not in ("click", "press")
    else:
        plain = (verb in (*_TYPING, "and") or (not verb and named["link"] == "is")) and _may_be_one(value)
    if looks_secret(value) or (plain and not about_code):
        yield from _forms(value, named["value"])


def _named_after(before: str, text: str, about_code: bool) -> Iterator[str]:
    """The passwords in the words that follow "password". Further on, it takes more to count as one."""
    text = text[paused.end() :] if (paused := _ASIDE.match(text)) else text
    topic = any(word["topic"] for word in list(_STEERING.finditer(before))[-1:])
    link, stated, others, field, listing = "", False, 0, False, False
    for word in islice(_WORD.finditer(text), _WORDS_AHEAD):
        bare, rest = word["bare"] or "", text[word.end() :]
        lower = bare.lower().rstrip(":,")
        # "input" names the field first, and is a verb after that.
        if word["sign"] or (lower in _LINKING and (field or link or lower not in _FIELDS)):
            link = word["sign"] or lower
            stated |= link in _STATING or bare.endswith(":")
            continue
        if (field and _THEN_TYPING.match(text, word.start())) or (lower == "set" and rest.startswith(" to ")):
            continue
        if lower in _FILLERS or (lower in _FIELDS and not stated):
            field |= lower in _FIELDS
            stated |= bare.endswith(":")
            continue
        value = unwrapped(word["quoted"] or bare)
        if not value or lower == "then":
            return
        if lower in ("and", "or") and not (listing or _ANOTHER.match(text, word.start())):
            return
        if stated:
            general = link in ("is", "are", "was", "be") and not others and _IN_GENERAL.search(before)
            expected = not (general and (about_code or _DESCRIBING.fullmatch(value)))
        elif about_code:
            expected = not (others or link or field) and _is_introduced(before, word)
        elif others:
            expected = (link == "to" and bool(_CHANGING.search(before))) or (field and link in _TYPING)
        else:
            enclosed = link == "(" and bare.rstrip(".,").endswith(")")
            filled = field or (link == "with" and re.search(r"(?i)\bfill\b", before))
            direct = link == "with" if filled else (link in ("", "of") or enclosed) and not topic
            expected = direct or link in ("to", *_TYPING)
        if word["quoted"] and not stated and re.search(r"\b(?:for|of|user) $", text[: word.start("quoted")]):
            given = link == "of" and not re.match(r" is |:", rest)  # As in "the password for 'ada' is".
        elif word["quoted"]:
            given = expected or looks_secret(value) or (not about_code and (others < 2 or link == "to"))
        elif about_code and _IN_CODE.fullmatch(value):
            given = False
        elif looks_secret(value):
            given = bool(link or not others or listing)
        elif about_code:
            ends = not stated or bare != value or re.match(r"$|\n| and | for ", rest)
            given = bool(expected and ends) and _may_be_one(value) and not _is_address(value)
        else:
            given = expected and not listing and _may_be_one(value)
        if given:
            yield from _forms(value, bare)
            if bare.isalpha():
                yield _phrase(text[word.start("bare") :])
            # "from old-1 to new-2" gives two, and so does a list.
            listing = looks_secret(value) and bool(re.match(r"(?: and| or)? \w*[a-z]\d", rest))
            if not (listing or _ANOTHER.match(rest)):
                return
        elif expected and stated and bare.isalpha() and not about_code and len(_phrase(rest).split()) >= 3:
            yield f"{bare} {_phrase(rest)}"  # A passphrase may start with an ordinary word.
        if bare.endswith((".", ";", "?")) or (topic and bare.endswith(",")):
            return
        link, stated, others = ":" * bare.endswith(":"), bare.endswith(":") and not about_code, others + 1


def _set_off(before: str, after: str, about_code: bool) -> Iterator[str]:
    """One word that commas or dashes set off, or that the next sentence gives."""
    if not (found := _SET_OFF.match(after)):
        return
    written = found["aside"] or found["stated"]
    value = unwrapped(written)
    is_topic = any(word["topic"] for word in list(_STEERING.finditer(before))[-1:]) and found["aside"]
    usual = _STEPS_AND_FIELDS | _FILLERS | _ORDINARY - {"correct"}
    is_word = (
        not usual.isdisjoint(value.lower().split()) or _DESCRIBING.fullmatch(value) or _is_address(value)
    )
    is_used = not about_code or LOGIN.search(before) or _INTRODUCED.search(before)
    # As in a list of what to log in with.
    is_label = not before.rpartition("\n")[2].strip(" -*") and after.startswith((" - ", " – ", " — "))
    if (
        (found["stated"] or is_label or _A_CERTAIN_ONE.search(before))
        and is_used
        and _may_be_one(value)
        and not (is_topic or is_word)
    ):
        yield from _forms(value, written)


def _is_introduced(before: str, word: re.Match[str]) -> bool:
    """In a text about code: `with the password "tiger"`, or `as ada with password tiger`."""
    marked = word["quoted"] or re.search("[a-z][A-Z]", word["bare"])
    return bool(_AFTER_A_USER.search(before) or (marked and _INTRODUCED.search(before)))


def _forms(value: str, written: str) -> Iterator[str]:
    yield value
    if written.startswith(value):  # A final "!" may end the sentence or the password.
        yield from (written.rstrip(".,;"), written.rstrip(".,;)"))
    if setting := re.match(r"(.{4,}?)[,;&]\w+=", value):  # As in `password=hunter2;user=ada`.
        yield setting[1]


def _phrase(text: str) -> str:
    """A passphrase without quotes: plain words up to the end of the clause."""
    words = []
    for word in re.split(r"[.,;!?\n]", text, maxsplit=1)[0].split():
        if word.lower() in _ORDINARY:
            break
        words.append(word)
    return " ".join(words)


def _may_be_one(word: str) -> bool:
    ordinary = word.lower().removeprefix("-") in _ORDINARY or _ALGORITHM.fullmatch(word)
    return len(word) >= 3 and not (ordinary or "://" in word)


def _is_address(word: str) -> bool:
    return bool(re.match(r"\w+://|/|[\w.+-]+@[\w-]+(?:\.[A-Za-z]+)+$|[\w/-]+\.[a-z]{2,4}$", word))
