"""Reading the figures of a forecast or an answer, and lists of them such as `Ada=0.6 Bob=0.3`."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from toolrooms.engine.text import one_line, shorten

MAX_PAIRS = 1000
MAX_NAME_CHARS = 1000
MAX_NUMBER = 1e100
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,\s]\d{3})+(\.\d+)?")
_PAIR = re.compile(r'(?:"([^"]+)" ?|([^="]+))= ?(\S+?)[,;]?(?:\s+|\Z)')
_PER_CENT = re.compile(r"%|per ?cent\b", re.IGNORECASE)

Pairs = list[tuple[str, object]]


def fraction(text: str) -> float | None:
    """Parse a fraction or percentage from 0 to 1. A comma is read as a decimal point."""
    try:
        share = Decimal(text.removesuffix("%").replace(",", "."))
        share = share / 100 if text.endswith("%") else share
        return float(share) if 0 <= share <= 1 else None
    except ArithmeticError:
        return None


def probability(given: object) -> float:
    if (share := fraction(str(given).strip().rstrip(".,:;"))) is None:
        raise ValueError(f"{quoted(given)} is no probability from 0 to 1, or from 0% to 100%")
    return share


def number(given: object) -> float | None:
    """Parse a number. Commas or spaces may group thousands; any other comma is a decimal point.

    A currency or per cent sign is ignored.
    """
    text = re.sub(r"^([-+]?)[$£€]|\s?[%€]$", r"\1", str(given).strip().replace("−", "-"))
    if _GROUPED.fullmatch(text):
        text = re.sub(r"[,\s]", "", text)
    with suppress(ValueError):
        if abs(value := float(text.replace(",", "."))) <= MAX_NUMBER:
            return value
    return None


def quoted(given: object) -> str:
    return repr(shorten(one_line(str(given)), 60))


def refuse_parted_percentage(reason: str) -> None:
    """Refuse a space before the per cent sign, or `forecast 1 %` would be read as certainty."""
    if _PER_CENT.match(reason):
        raise ValueError("write a percentage with no blank, as in 35%")


def split_pairs(line: str) -> tuple[Pairs, str]:
    """The JSON object or the `NAME=FIGURE` pairs with which a line begins, and the rest."""
    if line.startswith("{"):
        try:
            found, end = json.JSONDecoder(object_pairs_hook=list).raw_decode(line)
        except (ValueError, RecursionError):
            raise ValueError("that is not a whole JSON object") from None
        return found, line[end:].strip()
    found, at = [], 0
    while pair := _PAIR.match(line, at):
        found.append((pair[1] or pair[2], pair[3].removesuffix(".")))
        at = pair.end()
    refuse_parted_percentage(line[at:])
    return found, line[at:]


def pairs(given: object, argument: str) -> Pairs:
    """Name and value pairs from a mapping, a string that holds one, or `split_pairs`."""
    rest = ""
    if isinstance(given, str):
        given, rest = split_pairs(given.strip())
    elif isinstance(given, Mapping):
        given = list(given.items())
    if rest or not (isinstance(given, list) and given and all(type(p) is tuple for p in given)):
        raise ValueError(f"{argument} must be an object with at least one entry")
    if len(given) > MAX_PAIRS:
        raise ValueError(f"{argument} may have at most {MAX_PAIRS:,} entries")
    return [(name_of(name), value) for name, value in given]


def name_of(given: object) -> str:
    if not 0 < len(name := one_line(str(given))) <= MAX_NAME_CHARS:
        raise ValueError(f"an answer has from 1 to {MAX_NAME_CHARS:,} characters")
    return name
