"""The items of a run, as JSON for a program and in words for a model."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.engine.bounds import show
from toolrooms.engine.text import shorten
from toolrooms.world.runs.question_types import TYPES

MAX_BACKGROUND_CHARS = 12_000


class Briefing(NamedTuple):
    """What an agent is told in place of its items, as on entering an episode."""

    data: dict[str, Any]
    text: str


def for_program(items: Sequence[BacktestItem]) -> dict[str, Any]:
    """The first item, and under `items` all of them, so one agent can serve one or several."""
    each = [item.for_agent() for item in items]
    return each[0] | {"items": each} if len(each) > 1 else each[0]


def task(items: Sequence[BacktestItem]) -> str:
    types = [TYPES[name] for name in sorted({item.type for item in items})]
    wanted = "; or ".join(one.wanted for one in types)
    if len(items) > 1:
        return f"Research the question, then call the forecast tool for each item, with {wanted}."
    return f"Research the question, then call the forecast tool with {wanted}."


def prompt(items: Sequence[BacktestItem]) -> str:
    """The items in words for a model. A paragraph that they all share is given once."""
    each = [_paragraphs(item) for item in items]
    if len(items) == 1:
        return "\n\n".join(each[0])
    shared = [text for text in each[0] if all(text in other for other in each)]
    own = (
        "\n".join([f"Item {item.item}", *(text for text in texts if text not in shared)])
        for item, texts in zip(items, each, strict=True)
    )
    return "\n\n".join([*shared, *own])


def _paragraphs(item: BacktestItem) -> list[str]:
    asof = f", as of {show(item.asof)}" if item.asof else ""
    priced = f" on {item.price_date}" if item.price_date else ""
    unsaid = item.resolution_date and item.resolution_date not in item.question + item.background
    parts = {
        f"Question{asof}": item.question,
        "Options": item.options and json.dumps(item.options, ensure_ascii=False),
        "Form of the answer": item.answer_type,
        "Background": shorten(item.background, MAX_BACKGROUND_CHARS),
        "Resolution criteria": shorten(item.resolution_criteria, MAX_BACKGROUND_CHARS),
        "The market closes": item.close_date,
        "It resolves on": unsaid and item.resolution_date,
        f"The market's price{priced}": item.market_price is not None and f"{item.market_price:g}",
    }
    return [f"{label}: {text}" for label, text in parts.items() if text]
