"""A fleet of agents asks dated questions of slow, faulty services, with default limits and pacing.

    python -m bench.fleet [--agents 50] [--complete] [--no-contact] [--minutes 40]

Each agent uses six verbs once. When an answer is not whole, it comes back at the time it was given.
"""

import argparse
import asyncio
import json
import random
import re
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from bench.load import name
from tests.support import services as replies
from tests.support.clients import Player
from tests.support.process import serving
from tests.support.sources import BOUND, SOURCES, WHEN
from tests.support.upstream import Answer, Request, Upstream


class Allowance(NamedTuple):
    host: str
    calls: int
    seconds: float
    at_once: int
    fault: int = 0
    """The status with which it misbehaves..."""
    share: float = 0.0
    """...and how often."""
    cooldown: float = 0.0
    """How long that fault obliges a client to stay away."""


ALLOWANCES = {
    "gdelt": Allowance(replies.GDELT, 1, 5, 1, 429, 0.1, 60),
    "arxiv": Allowance(replies.ARXIV, 1, 3, 1, 406, 0.02, 180),
    "hn": Allowance(replies.HN, 10, 4, 8),
    "wikipedia": Allowance(replies.WIKIPEDIA, 200, 60, 1),
    "wayback": Allowance(replies.CDX, 1, 2.5, 2, 503, 0.2),
    "wayback-replay": Allowance(replies.REPLAY, 8, 1, 8, 503, 0.05),
    "polymarket": Allowance("polymarket.com", 30, 1, 8),
    "kalshi": Allowance("kalshi.com", 2, 1, 8),
    "fred": Allowance("stlouisfed.org", 100, 60, 8),
}


def script(n: int) -> list[list[str]]:
    """An agent's errands, in an order of its own. No two agents share a cache entry."""
    date = f"{BOUND}T00:{n // 60:02}:{n % 60:02}Z"
    errands = [
        [f"find tides before:{date}", "read 1"],
        [f"archive paper.example/{n} asof:{date}"],
        [f"wiki Tides 1 asof:{date}"],
        [f"markets tides asof:{date}"],
        [f"series GDP asof:{date}"],
    ]
    random.Random(n).shuffle(errands)
    return errands


class Services:
    """Answers after 0.3 to 3 s, with faults, and notes when each request began and ended."""

    def __init__(self, upstream: Upstream, allowances: dict[str, Allowance]) -> None:
        self.allowances, self._chance = allowances, random.Random(0)
        self.requests: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.cooling: dict[str, set[int]] = defaultdict(set)
        articles = {f"Tides {n}": [(WHEN, "Tides rise and fall.")] for n in range(1, 9)}
        routes = {
            **SOURCES["markets"][1],
            **SOURCES["gdelt"][1],
            **SOURCES["hn"][1],
            **SOURCES["arxiv"][1],
            **SOURCES["wayback"][1],
            replies.CDX: lambda request: replies.cdx(request.params["url"], "20240530000000"),
            replies.WIKIPEDIA: replies.wikipedia(articles),
            "alfred.stlouisfed.org": self._vintage,
        }
        for prefix, answer in routes.items():
            upstream.on(prefix, lambda request, answer=answer: self._answer(request, answer))

    @staticmethod
    def _vintage(request: Request) -> str:
        day = request.params["vintage_date"].replace("-", "")
        return f"observation_date,GDP_{day}\n2024-01-01,1\n"

    async def _answer(self, request: Request, answer: Any) -> Any:
        service, rule = next(one for one in self.allowances.items() if one[1].host in request.path)
        began, faulty = time.monotonic(), self._chance.random() < rule.share
        await asyncio.sleep(13 if faulty and service == "gdelt" else self._chance.uniform(0.3, 3))
        self.requests[service].append((began, time.monotonic()))
        if faulty and rule.cooldown:
            self.cooling[service] |= seconds(began, time.monotonic() + rule.cooldown)
        if faulty:
            return Answer("", rule.fault)
        return answer(request) if callable(answer) else answer

    def use(self, service: str, wanted: set[int]) -> float | None:
        """The share of its allowance that was used in the seconds when someone waited for it."""
        rule, during = self.allowances[service], wanted - self.cooling[service]
        sent = [(began, end) for began, end in self.requests[service] if int(began) in during]
        if len(during) < 30:
            return None
        by_pace = len(sent) * rule.seconds / rule.calls
        by_seats = sum(end - began for began, end in sent) / rule.at_once
        return round(max(by_pace, by_seats) / len(during), 2)

    def too_fast(self, service: str) -> int:
        rule, starts = self.allowances[service], sorted(at for at, _ in self.requests[service])
        pairs = zip(starts, starts[rule.calls :], strict=False)
        return sum(later - at < rule.seconds - 0.25 for at, later in pairs)


def seconds(began: float, end: float) -> set[int]:
    return set(range(int(began), int(end)))


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    whole: Counter[int] = field(default_factory=Counter)
    """By agent."""
    wanted: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """The seconds in which an agent was waiting for each service."""
    longest_reply: float = 0.0
    dead_ends: Counter[str] = field(default_factory=Counter)


async def reply_to(player: Player, line: str, tally: Tally) -> Any:
    player.wire.send(line)
    began, waiting = time.monotonic(), {}
    while (message := json.loads(await player.wire.reader.readline()))["kind"] != "reply":
        if place := re.match(r"Waiting for (\S+): place", message["text"]):
            first = waiting.setdefault(place[1], time.monotonic())
            tally.wanted[place[1]] |= seconds(first, time.monotonic())
    tally.longest_reply = max(tally.longest_reply, time.monotonic() - began)
    return message


async def until_whole(player: Player, line: str, tally: Tally) -> bool:
    promised: set[str] = set()
    while True:
        reply = await reply_to(player, line, tally)
        error, now = reply["error"] or {}, time.monotonic()
        trouble = [one for one in reply["trouble"] if one["kind"] != "adjusted"]
        tally.counts["commands"] += 1
        missing = {one["source"]: (one["kind"], one.get("retry_after")) for one in trouble}
        print(time.strftime("%X"), line, error.get("code", "ok"), missing, file=sys.stderr)
        for one in trouble:
            if one["source"] in promised and one["kind"] == "skipped":
                held = re.search("throttled|resting", one["message"])
                tally.counts["put_off_by_a_fault" if held else "put_off_again"] += 1
            if one["kind"] == "skipped":
                tally.wanted[one["source"]] |= seconds(now, now + one.get("retry_after", 0))
        tally.counts["times_given"] += len(promised)
        if promised and error.get("code") == "rate_limited":
            tally.counts["put_off_again"] += 1
        if reply["ok"] and not trouble:
            return True
        waits = [one.get("retry_after") for one in trouble or [error]]
        if not all(waits):
            tally.dead_ends[reply["text"][-160:]] += 1
            return False
        promised = {one["source"] for one in trouble}
        await asyncio.sleep(max(waits))


async def agent(n: int, player: Player, option: str, tally: Tally) -> None:
    for errand in script(n):
        for line in errand:
            tally.whole[n] += await until_whole(player, line + option, tally)
            await asyncio.sleep(3)  # The room's own rate limit.


def fairness(shares: list[int]) -> float:
    """Jain's index: 1 if all got the same."""
    return round(sum(shares) ** 2 / (len(shares) * sum(n * n for n in shares) or 1), 3)


async def main(flags: argparse.Namespace) -> None:
    allowances, tally = dict(ALLOWANCES), Tally()
    if flags.no_contact:
        allowances["wikipedia"] = allowances["wikipedia"]._replace(calls=10)
    with TemporaryDirectory() as folder:
        async with Upstream() as upstream:
            services = Services(upstream, allowances)
            env = {"TOOLROOMS_UPSTREAM_BASE": upstream.base}
            env["TOOLROOMS_CONTACT"] = "" if flags.no_contact else "fleet@example.org"
            async with serving(Path(folder, "data"), env=env) as server:
                players = []
                for n in range(flags.agents):
                    players.append(await Player.join(server.telnet_port, name(n)))
                    await players[-1]("north")
                option, began = " complete:true" if flags.complete else "", time.monotonic()
                fleet = [agent(n, player, option, tally) for n, player in enumerate(players)]
                done, unfinished = await asyncio.wait(
                    map(asyncio.create_task, fleet), timeout=60 * flags.minutes
                )
                for task in unfinished:
                    task.cancel()
                for task in done:
                    task.result()
                lasted = seconds(began, time.monotonic())
    whole = [tally.whole[n] for n in range(flags.agents)]
    report = {
        "seconds": len(lasted),
        "agents_served": sum(map(bool, whole)),
        "agents_finished": len(done),
        "whole_answers": f"{sum(whole)} of {6 * flags.agents}",
        "fairness": fairness(whole),
        **tally.counts,
        "longest_reply_seconds": round(tally.longest_reply),
        "dead_ends": tally.dead_ends,
        "services": {
            service: {
                "requests": len(services.requests[service]),
                "allowance_used": services.use(service, tally.wanted[service] & lasted),
                "too_fast": services.too_fast(service),
            }
            for service in allowances
        },
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--complete", action="store_true", help="Send complete:true.")
    parser.add_argument("--no-contact", action="store_true", help="Wikipedia allows 10 a minute.")
    parser.add_argument("--minutes", type=float, default=40, help="Stop after so long.")
    asyncio.run(main(parser.parse_args()))
