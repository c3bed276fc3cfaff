"""A query's operators: `site:`, `-site:`, `-word`, `-"a phrase"`, `+word` and `+"a phrase"`."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

Operator = Literal["site:", "-site:", "+word", "-word"]
"""`+word` and `-word` also cover quoted phrases."""
ALL_OPERATORS: frozenset[Operator] = frozenset(get_args(Operator))
SITE_OPERATORS: frozenset[Operator] = frozenset({"site:", "-site:"})
WORD_OPERATORS = ALL_OPERATORS - SITE_OPERATORS

_QUOTED = '["“”„«「][^"“”„«»「」]*["“”»」]'
_SITE = rf"(?:{_QUOTED}|[^\s()]+)"
# A sign before a figure ("fell -3%"), a second dash or a lone Latin letter ("ls -l") is prose.
_WORD = r"(?![a-z]\b(?![-.&]\w))[^\W\d_]\S*"
_PART = re.compile(
    rf"(?<!\S)\(?(?P<sites>\+?site:{_SITE}(?:\s+(?:OR|\|)\s+site:{_SITE})*)\)?"
    rf"|(?<!\S)-site:(?P<not_site>{_SITE})"
    rf"|(?<!\S)(?P<sign>[+-])(?P<words>{_QUOTED}|{_WORD})"
    rf"|{_QUOTED}",  # Matched so that nothing inside quotes is taken for an operator.
    re.IGNORECASE,
)
_QUOTES = '"“”„«»「」'


class Operators(NamedTuple):
    text: str
    """The query without its operators. Required words stay in it, without their `+`."""
    domains: tuple[str, ...] = ()
    """A hit is on one of these sites, if there are any, and on none of `exclude`."""
    exclude: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    """A hit holds each of these words or phrases, and none of `forbidden`. They have no quotes."""
    forbidden: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """The `site:` values that included a path. Only their host is used."""


def parse_operators(typed: str) -> Operators:
    wanted: list[str] = []
    unwanted: list[str] = []
    signed: dict[str, list[str]] = {"+": [], "-": []}

    def take(part: re.Match[str]) -> str:
        if part["sites"]:
            for names in re.findall(f"site:({_SITE})", part["sites"], re.IGNORECASE):
                wanted.extend(names.strip(_QUOTES).split(","))
        elif part["not_site"]:
            unwanted.extend(part["not_site"].strip(_QUOTES).split(","))
        elif part["sign"] and re.search(r"\w", part["words"]):
            signed[part["sign"]].append(_single_blanks(part["words"].strip(f"{_QUOTES},;?!)")))
            return part["words"] if part["sign"] == "+" else " "
        else:
            return part[0]
        return " "

    text = _single_blanks(_PART.sub(take, typed))
    required, forbidden = (tuple(dict.fromkeys(signed[sign])) for sign in "+-")
    paths = tuple(name for name in wanted + unwanted if _place(name).strip("/").count("/"))
    return Operators(text, site_names(wanted), site_names(unwanted), required, forbidden, paths)


def site_names(typed: Iterable[str]) -> tuple[str, ...]:
    """Bare host names, from names or addresses."""
    hosts = (_place(name).partition("/")[0].strip("*.;?!") for name in typed)
    return tuple(sorted({host.removeprefix("www.") for host in hosts} - {""}))


def _single_blanks(text: str) -> str:
    """Collapse whitespace, but keep no-break and thin spaces, which are thousands separators."""
    return re.sub(r"[^\S\xa0\u2009\u202f]+", " ", text).strip()


def _place(typed: str) -> str:
    return typed.strip().lower().rpartition("://")[2]


def quoted(words: str) -> str:
    """A word as it is; a phrase, or a word with punctuation, in quotes."""
    return words if words.isalnum() else f'"{words}"'
