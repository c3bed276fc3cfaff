"""What a timeline asks of a corpus, and what it gives back."""

from datetime import date, datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel

from toolrooms.engine.corpus.search.results import Filters

PeriodLength = Literal["day", "week", "month"]
MAX_PERIODS = 10_000


class TimelineRequest(NamedTuple):
    text: str
    """The words, without operators."""
    by: PeriodLength | None = None
    """With None, it is chosen to suit the length of the whole timeline."""
    before: datetime | None = None
    after: datetime | None = None
    filters: Filters = Filters()


class Mention(BaseModel, frozen=True, defer_build=True):
    docid: str
    title: str
    url: str
    """Its `corpus://` address."""
    outlet: str
    date: datetime
    snippet: str
    revised: bool
    """Whether a later version has taken its place by the bound."""


class Period(BaseModel, frozen=True, defer_build=True):
    start: date
    """In UTC. A week starts on Monday."""
    count: int
    """The documents dated in it that hold all the words."""
    documents: int
    """All that are dated in it."""
    share: float | None
    """None where it has no documents."""


class Peak(Period, frozen=True):
    best: Mention


class Mentions(BaseModel, defer_build=True):
    by: PeriodLength
    total: int = 0
    """How many documents hold all the words. One that was revised counts once."""
    periods: list[Period] = []
    """Oldest first, with none left out."""
    first: Mention | None = None
    latest: Mention | None = None
    peaks: list[Peak] = []
    """Oldest first."""
    suggestions: dict[str, str] = {}
    """For each word that matches nothing, a near one that does."""
