"""The fields of a question file, and the names that each may have there."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from toolrooms.engine.corpus.inputs.fields import field_key
from toolrooms.engine.text import shorten

COLUMNS = {
    "id": ("id", "qid", "question_id"),
    "question": ("question", "title", "question_title"),
    "asof": ("asof",),
    "type": ("type",),
    "options": ("options",),
    "outcome": ("outcome",),
    "answer": (
        "ground_truth_answer",
        "ground_truth",
        "answer",
        "answers",
        "resolution",
        "resolved_to",
    ),
    "answer_type": ("answer_type",),
    "background": ("background",),
    "resolution_criteria": ("resolution_criteria",),
    "source": ("source",),
    "open_date": ("open_date", "question_start_date"),
    "resolution_date": ("resolution_date", "resolve_time", "close_time"),
    "close_date": ("close_date", "close_time"),
    "market_price": ("market_price",),
    "price_date": ("price_date",),
    "gold_docs": ("gold_docs",),
}
"""Each field's accepted column names, in order of preference. Most aliases are FutureSim's."""
_FIELD_OF = {name.replace("_", ""): field for field, names in COLUMNS.items() for name in names}


class Columns(NamedTuple):
    used: dict[str, str]
    """Each field's name in the record."""
    unused: list[str]


def _key(name: str) -> str:
    """`As of`, `as_of` and `asOf` are one name."""
    return field_key(name).replace("_", "")


def fields_named(names: Iterable[str]) -> set[str]:
    return {_FIELD_OF[key] for key in map(_key, names) if key in _FIELD_OF}


@lru_cache(256)
def columns_of(names: tuple[str, ...]) -> Columns:
    """Match column names to fields. Raises ValueError if two are spellings of one name."""
    known: dict[str, str] = {}
    for name in names:
        if (key := _key(name)) in known and key in _FIELD_OF:
            both = " and ".join(f'"{shorten(one, 40)}"' for one in (known[key], name))
            raise ValueError(f"its columns {both} are the same field: keep one")
        known[key] = name
    used = {
        field: found[0]
        for field, spellings in COLUMNS.items()
        if (found := [known[key] for key in map(_key, spellings) if key in known])
    }
    return Columns(used, [name for name in names if name.strip() and name not in used.values()])
