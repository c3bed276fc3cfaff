"""Compatibility for resuming and replaying a backtest that began in format 1."""

from dataclasses import replace
from hashlib import sha256
from operator import attrgetter

from toolrooms.agents.backtests.items import BacktestItems

_FIELDS = "item id question asof background source resolution_date market_price outcome"


def as_first_asked(items: BacktestItems) -> BacktestItems:
    """The items without the fields that format 1 did not show agents, and with its digest."""
    kept = [
        replace(
            item,
            resolution_criteria="",
            answer_type="",
            close_date=None,
            price_date=None,
            resolution_date=None if items.question_set is None else item.resolution_date,
        )
        for item in items.kept
    ]
    digest = sha256()
    for values in map(attrgetter(*_FIELDS.split()), kept):
        digest.update(ascii([str(value) for value in values]).encode())
    return replace(items, kept=kept, digest=digest.hexdigest())
