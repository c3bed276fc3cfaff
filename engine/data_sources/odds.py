"""The Odds API: pre-game head-to-head odds, as probabilities with the margin removed."""

import re
from collections import defaultdict
from datetime import datetime
from functools import partial
from statistics import fmean
from typing import Any, TypeVar

from pydantic import BaseModel

from toolrooms.engine.bounds import iso, read_time
from toolrooms.engine.data_sources.source import DataSource
from toolrooms.engine.failures import NotFound, OutOfCredit, Rejected, Unconfigured
from toolrooms.engine.scope import current
from toolrooms.engine.text import OneLine
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.words import coverage, normalise, words

BASE = "https://api.the-odds-api.com/v4"
LEAGUES = {
    "nfl": "americanfootball_nfl",
    "nba": "basketball_nba",
    "mlb": "baseball_mlb",
    "nhl": "icehockey_nhl",
    "epl": "soccer_epl",
}
MAX_SPORTS = 100
_SPORT_KEY = re.compile(r"[a-z0-9]+(?:_[a-z0-9]+)+")

T = TypeVar("T")


class Game(BaseModel, frozen=True, defer_build=True):
    sport: OneLine
    home: OneLine
    away: OneLine
    starts: datetime
    probabilities: dict[OneLine, float]
    bookmakers: int
    at: datetime


class _Outcome(BaseModel, defer_build=True):
    name: str
    price: float | None = None


class _Market(BaseModel, defer_build=True):
    key: str
    outcomes: list[_Outcome] = []


class _Bookmaker(BaseModel, defer_build=True):
    markets: list[_Market] = []


class _Event(BaseModel, defer_build=True):
    commence_time: str = ""
    home_team: str | None = None
    away_team: str | None = None
    bookmakers: list[_Bookmaker] = []


class _Snapshot(BaseModel, defer_build=True):
    timestamp: str | None = None
    data: list[_Event]


class _Sport(BaseModel, defer_build=True):
    key: str
    has_outrights: bool = False


class Odds(DataSource):
    name = category = "odds"
    service = Service(name, calls=25, seconds=1, patience=5, cooldown=10)
    key_variable = "ODDS_API_KEY"
    paid = True
    known = KnownAnswer("sports", holds='"key"')
    bound_rule = "the last snapshot by the bound, games not yet begun; history needs a paid plan"

    async def answer_known(self) -> object:
        fetch = partial(self._get, self.known.question, list[_Sport])
        return await self.ask(self.known.question, list[_Sport], fetch)

    async def games(self, query: str) -> tuple[list[Game], list[str]]:
        """The games that match a sport, teams, or both; and the sports that were searched."""
        if self.missing:
            raise Unconfigured("Odds need a key from the-odds-api.com: set ODDS_API_KEY.")
        bound = current().bound
        first, _, teams = normalise(query).partition(" ")
        if first in LEAGUES or _SPORT_KEY.fullmatch(first):
            sports = [LEAGUES.get(first, first)]
        elif bound:  # The lists of sports and fixtures describe today.
            sports, teams = list(LEAGUES.values()), query
        else:
            teams = normalise(query)
            find = partial(self._sports_of, teams)
            sports = await self.ask(f"team {teams}", list[str], find)
        for tried, sport in enumerate(sports, 1):  # One at a time: each costs credits.
            fetch = partial(self._sport, sport, bound)
            games = await self.ask(sport, list[Game], fetch)
            now = bound or self.http.clock.now()
            if games := [g for g in games if g.starts > now and _plays(teams, g.home, g.away)]:
                return games, sports[:tried]
        return [], sports

    async def _sports_of(self, teams: str) -> list[str]:
        """The sports in which these teams play, from the free lists of fixtures."""

        async def playing(sport: str) -> str | None:
            events = await self._get(f"sports/{sport}/events", list[_Event])
            return sport if any(_plays(teams, e.home_team, e.away_team) for e in events) else None

        sports = await self._get("sports", list[_Sport])
        keys = [s.key for s in sports if not s.has_outrights and _SPORT_KEY.fullmatch(s.key)]
        return await self.each([playing(key) for key in keys[:MAX_SPORTS]])

    async def _sport(self, sport: str, bound: datetime | None) -> list[Game]:
        path = f"sports/{sport}/odds"
        params = {"regions": "us", "markets": "h2h", "oddsFormat": "decimal"}
        if bound:
            snapshot = await self._get(f"historical/{path}", _Snapshot, **params, date=iso(bound))
            events, at = snapshot.data, read_time(snapshot.timestamp)
            if at is None or at > bound:
                return []
        else:
            events, at = await self._get(path, list[_Event], **params), self.http.clock.now()
        games = filter(None, (_game(sport, event, at) for event in events))
        return sorted(games, key=lambda game: game.starts)

    async def _get(self, path: str, into: type[T], **params: Any) -> T:
        params["apiKey"] = self.key
        follow_ups = MAX_SPORTS if path == "sports" else 0  # Each sport has its list of fixtures.
        dated = path.startswith("historical/")
        response = await self.request(
            f"{BASE}/{path}", params=params, dated=dated, follow_ups=follow_ups
        )
        code = str(response.fields().get("error_code", "")) if response.status >= 400 else ""
        if code == "OUT_OF_USAGE_CREDITS":
            raise OutOfCredit("the credits of ODDS_API_KEY are spent")
        if code == "HISTORICAL_UNAVAILABLE_ON_FREE_USAGE_PLAN":
            raise Rejected(
                "historical odds need a paid plan; live odds are not shown in their place"
            )
        if code == "UNKNOWN_SPORT":
            raise NotFound(f"There is no such sport key. Some are: {', '.join(LEAGUES.values())}.")
        response.check(keyed=True)
        return response.parse(into)


def _plays(teams: str, home: str | None, away: str | None) -> bool:
    wanted = " ".join(word for word in words(teams) if word.lower() not in ("v", "vs"))
    return not wanted or coverage(wanted, f"{home or ''} {away or ''}") == 1


def _rounded(chance: float) -> float:
    """To four places, unless that would make it a certainty."""
    return round(chance, 4 if 0 < round(chance, 4) < 1 else 10)


def _game(sport: str, event: _Event, at: datetime) -> Game | None:
    books: defaultdict[frozenset[str], list[dict[str, float]]] = defaultdict(list)
    for market in (m for maker in event.bookmakers for m in maker.markets if m.key == "h2h"):
        implied = {o.name: 1 / o.price for o in market.outcomes if o.price and 1 <= o.price < 1e9}
        if len(implied) == len(market.outcomes) > 1:
            total = sum(implied.values())
            books[frozenset(implied)].append({name: p / total for name, p in implied.items()})
    starts = read_time(event.commence_time)
    if not (books and starts and event.home_team and event.away_team):
        return None
    alike = max(books.values(), key=len)  # Two-way and three-way books cannot be averaged.
    return Game(
        sport=sport,
        home=event.home_team,
        away=event.away_team,
        starts=starts,
        probabilities={name: _rounded(fmean(book[name] for book in alike)) for name in alike[0]},
        bookmakers=len(alike),
        at=at,
    )
