"""Take credentials out of text and JSON. Redacting twice gives the same as redacting once."""

import re
from itertools import pairwise
from typing import Any

from common.text import excerpt

REDACTED = "[redacted]"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(r"(?:secret|password|passwd|passphrase|credential|cookie|apikey)s?$|^authorization$")
_SECRET_LAST_WORD = re.compile(r"token$|^(?:pwd|bearer|jwt|auth|session|j?sessionid|(?:access|private|secret)key)$")
_KINDS_OF_SECRET_KEY = frozenset(
    {"api", "access", "account", "app", "auth", "client", "encryption", "license", "master", "private", "session"}
    | {"signing", "ssh", "subscription"}
)

_SHAPES = re.compile(
    r"""
    -----BEGIN[A-Z0-9\ ]{0,40}PRIVATE\ KEY(?:\ BLOCK)?-----(?s:.*?)(?:-----END[A-Z0-9\ ]{0,60}-----|\Z)
    | (?<=://)(?=[^\s/?\#@]*:|[^\s/?\#@]{16})[^\s/?\#"'<>]+(?=@)
    | (?<![A-Za-z0-9_-])(?:
        sk-[\w-]{16,}
        | [sr]k_(?:live|test)_\w{16,}
        | (?:gh[pousr]|github_pat|hf|npm|gsk|oma)_[\w-]{20,}
        | (?:glpat|xai)-[\w-]{20,}
        | (?:AKIA|ASIA)[A-Z0-9]{16,}
        | whsec_[\w+/=]{20,}
        | AIza[\w-]{30,}
        | (?:xox[a-z]|xapp)-[\w-]{10,}
        | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
    )
    | (?<=<[Pp]assword>)[^<\r\n]+(?=</)
    | (?<=hooks\.slack\.com/services/)[\w/]+
    """,
    re.VERBOSE | re.ASCII,
)
# An ordinary lowercase word after "bearer" is prose, as in "bearer bonds".
_BEARER = re.compile(r"\b((?i:bearer) +)(?![a-z]{1,19}\.?(?![\w.~+/=-]))[\w.~+/=-]{6,}", re.ASCII)
# Only in a curl command, because `docker run -u 1000:1000` and `date -u +%H:%M` hold no password.
_CURL = re.compile(r"\bcurl(?:\.exe)? (?:\\\r?\n|(?! \| | && ).)*+", re.ASCII)
_CURL_LOGIN = re.compile(
    r"""(?<=\s)(?P<flag>-[fsSLkvi]*+[uU]\ *+|--(?:proxy-)?user[\ =]++)(?:
        (?P<quote>\\?["'])(?:(?!(?P=quote))[^:\n])*+:(?:(?!(?P=quote)).)*+
        | [^\s:"']*+:(?:"[^"\n]*+"|'[^'\n]*+'|[^\s"']*+)
    )""",
    re.VERBOSE,
)

_NAME = re.compile(
    r"""(?<![\w.-])(?:
        (?P<name>[\w.-]++)(?P<closed>\\?["'])?(?P<sign>[\ \t]*+(?:=>|:=|=(?!=)|:(?![:/]))[\ \t]*+)
        | (?P<flag>--[\w-]++)\ (?![-\s])
    )""",
    re.VERBOSE | re.ASCII,
)
_QUOTED = re.compile(r"""\\"(?P<escaped>(?:(?!\\").)*)|"(?P<double>(?:\\.|[^"\n])*)|'(?P<single>(?:\\.|[^'\n])*)""")
_BRACKETED = re.compile(r"\[[^\[\]\n]*\]|\{[^{}\n]*\}")
_QUERY_VALUE = re.compile(r"""[^\s&#"']*""")
_WORD_VALUE = re.compile(r"""(?:\S*[^\s,;"')])?""")
_JSON_VALUE = re.compile(r"[^\s,}]*")
_LINE_VALUE = re.compile(r"[^\r\n]*")
_PHRASE_VALUE = re.compile(r"(?:(?!, | [\w.-]++=[^=\s;])[^;\r\n])*", re.ASCII)
_VALUE_IN_QUOTES = {'"': re.compile(r'[^"\r\n]*'), "'": re.compile(r"[^'\r\n]*")}


def is_credential_name(name: str) -> bool:
    """Judged by whole words, so `refresh-token` is one, and `tokenizer` and `maxTokens` are not."""
    words = [word.lower() for word in _WORD.findall(name)]
    pairs = list(pairwise(words))
    return bool(words) and (
        any(_SECRET_WORD.search(word) for word in words)
        or bool(_SECRET_LAST_WORD.search(words[-1]) and name != "PWD")
        or any(kind in _KINDS_OF_SECRET_KEY and word in ("key", "keys") for kind, word in pairs)
        or ("session", "id") in pairs
        or name.endswith(("_KEY", "_PASS"))
    )


def redact(text: str) -> str:
    if "curl" in text:  # Far quicker than the search.
        text = _CURL.sub(lambda command: _CURL_LOGIN.sub(rf"\g<flag>\g<quote>{REDACTED}", command[0]), text)
    return _redact_named_values(_BEARER.sub(rf"\1{REDACTED}", _SHAPES.sub(REDACTED, text)))


def redact_json(value: Any) -> Any:
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {name: REDACTED if _is_secret(name, each) else redact_json(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [redact_json(each) for each in value]
    return value


def _is_secret(name: Any, value: Any) -> bool:
    return value is not None and not isinstance(value, bool) and is_credential_name(str(name))


def _redact_named_values(text: str) -> str:
    pieces, copied, position = [], 0, 0
    while found := _NAME.search(text, position):
        position = found.end()
        name, before = found["name"] or found["flag"], text[found.start() - 1 : found.start()]
        if is_credential_name(name) or (before in ("?", "&") and name in ("key", "sig", "signature")):
            start, position = _value_span(found, before)
            if position > start:
                pieces += [text[copied:start], REDACTED]
                copied = position
    return "".join(pieces) + text[copied:]


def _value_span(name: re.Match[str], before: str) -> tuple[int, int]:
    if (quoted := _QUOTED.match(name.string, name.end())) and quoted.lastgroup:
        return quoted.span(quoted.lastgroup)
    start = _BRACKETED.match(name.string, name.end()) or name
    rest = _bare_value(name, before).match(name.string, start.end()) or start
    return name.end(), rest.end()


def _bare_value(name: re.Match[str], before: str) -> re.Pattern[str]:
    """Where a value without quotes ends depends on what its name stands in."""
    if name["closed"]:
        return _JSON_VALUE
    if before in ("?", "&"):
        return _QUERY_VALUE
    if name["flag"] or (name["sign"] == "=" and before in (" ", "\t")):
        return _WORD_VALUE
    if before in _VALUE_IN_QUOTES:
        return _VALUE_IN_QUOTES[before]
    return _LINE_VALUE if name["name"].lower().endswith("cookie") else _PHRASE_VALUE


def title_from(text: str, length: int) -> str:
    """An excerpt that cuts no word in two, because half a credential would not be recognised later."""
    start = excerpt(text, length)
    if start == " ".join(text.split()):
        return start
    whole_words = re.sub(r"[!-~]*…?$", "", start).rstrip()
    return f"{whole_words[: length - 1]}…" if whole_words else excerpt(redact(text), length)
