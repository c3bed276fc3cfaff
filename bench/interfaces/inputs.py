"""The files that the features work on, drawn from Cranfield's abstracts and ForecastBench."""

import gzip
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from tests.support.corpora import jsonl
from tests.support.process import shared
from toolrooms import Corpus
from toolrooms.engine.words import STOP_WORDS

FIRST_DAY, DAYS = date(2022, 1, 1), 1000
BOUND = "2024-06-01"
ADDED = 100
"""The documents of one addition."""


@dataclass(frozen=True)
class Size:
    documents: int
    long_sentences: int
    pages: int
    rooms: int
    verbs: int
    entries: int
    invitations: int
    tasks: int
    held_calls: int
    questions: int

    def __str__(self) -> str:
        return (
            f"{self.documents:,} documents and one of {self.long_sentences:,} sentences, a feed of "
            f"{self.pages:,} pages, {self.rooms:,} rooms, an API of {self.verbs:,} verbs, "
            f"{self.entries:,} board entries, {self.invitations:,} invitations, {self.tasks:,} "
            f"tasks, {self.held_calls:,} held calls and {self.questions:,} questions"
        )


SIZES = {
    "small": Size(200, 50, 5, 10, 12, 20, 5, 3, 40, 10),
    "large": Size(50_000, 3000, 100, 1000, 645, 4900, 900, 200, 500, 200),
}

WORLD = """\
# The rooms that the features are typed in. rooms.yaml makes the world large.
start: desk
include: [rooms.yaml]
connectors:
  api: {http: "BASE/api"}
agents:
  - {name: Scout, persona: You check claims., model: scripted, rooms: [office], tools: [find]}
rooms:
  desk:
    title: Desk
    exits: {north: hub, south: office, east: r0}
    tools:
      - {use: search, verbs: {search: find, fetch: archive}, engines: ["corpus:news"]}
      - research
      - board
      - watch
    macros:
      vet: |
        let hits = find $*
        if length(hits.results) > `0`: try: look unicorn
        else: read 1
  office:
    title: Office
    exits: {north: desk}
    tools: [{use: search, verbs: {search: find}, engines: ["corpus:news"]}]
    commands:
      publish: {args: {text: str}, code: args.text, approve: admin}
    tests: [{type: look, expect: Office}]
  hub:
    title: Hub
    exits: {south: desk}
    tools: [{use: openapi, connector: api, spec: api.json}]
"""
ROOM = """\
  r{n}:  # Room {n} of the ring.
    title: Room {n}
    description: {description}
    exits: {{east: r{east}, west: r{west}}}
"""


class Inputs:
    """`write` puts the files in the current folder."""

    def __init__(self, size: Size, seed: int, base: str) -> None:
        """`base` is the address of the loopback site."""
        self.size, self.base, self._draw = size, base, random.Random(seed)
        lines = shared("data/cranfield/docs.jsonl").read_text().splitlines()
        parts = (part for line in lines for part in json.loads(line)["text"].split(" . "))
        self._sentences = [f"{part.strip(' .').capitalize()}." for part in parts if len(part) > 60]
        self._long = [self.text(5) for _ in range(size.long_sentences // 5)]
        self._summaries = [self.text(1) for _ in range(size.verbs)]

    def text(self, sentences: int) -> str:
        return " ".join(self._draw.choices(self._sentences, k=sentences))

    def words(self, count: int) -> str:
        """Words that follow each other in some sentence, but for stop words."""
        while True:
            found = [w for w in re.findall(r"\b[a-z]{4,}", self.text(1)) if w not in STOP_WORDS]
            if len(found) >= count:
                at = self._draw.randint(0, len(found) - count)
                return " ".join(found[at : at + count])

    def _words_in(self, texts: list[str]) -> str:
        return " ".join(re.findall(r"\b[a-z]{5,}\b", self._draw.choice(texts))[:2])

    def blanks(self, n: int) -> dict[str, object]:
        """What the braces in a feature's nth call stand for."""
        return {
            "n": n,
            "last_held": self.size.held_calls + 1 - n,
            "query": self.words(3),
            "room": n % self.size.rooms,
            "in_long": self._words_in(self._long),
            "in_api": self._words_in(self._summaries),
            "word": self.words(1),
            "bound": BOUND,
            "base": self.base,
            "questions": self.size.questions,
        }

    def documents(self, prefix: str, count: int) -> Iterator[dict[str, str]]:
        for n in range(count):
            yield {
                "id": f"{prefix}{n}",
                "url": f"https://outlet{n % 20}.example/{prefix}{n}",
                "published": str(FIRST_DAY + timedelta(n * DAYS // count)),
                "title": self.words(4),
                "text": self.text(6),
            }

    async def write(self) -> None:
        size, paragraphs = self.size, self._long
        long = {"id": "long", "url": "https://long.example/", "title": "Long"}
        versions = [
            long | {"published": "2023-01-01", "text": "\n\n".join(paragraphs[::2])},
            long | {"published": "2023-06-01", "text": "\n\n".join(paragraphs)},
        ]
        Path("news.jsonl").write_text(jsonl([*self.documents("d", size.documents), *versions]))
        with Corpus("news") as news:
            await news.abuild("news.jsonl")
        for n in range(1, 20):
            Path(f"added{n}.jsonl").write_text(jsonl(self.documents(f"a{n}-", ADDED)))
        Path("questions.jsonl").write_text(jsonl(map(self._question, range(size.questions))))
        for name, file in {"round": "-llm", "resolutions": "_resolution_set"}.items():
            packed = shared(f"data/forecastbench/2025-10-26{file}.json.gz").read_bytes()
            Path(f"{name}.json").write_bytes(gzip.decompress(packed))
        Path("api.json").write_text(json.dumps(self._api()))
        Path("world.yaml").write_text(WORLD.replace("BASE", self.base))
        Path("rooms.yaml").write_text("rooms:\n" + "".join(map(self._room, range(size.rooms))))

    def _question(self, n: int) -> dict[str, object]:
        dates = {"asof": BOUND, "resolution_date": f"2024-06-{2 + n % 9:02}"}
        return {"id": f"q{n}", "question": f"Will {self.words(4)}?", "outcome": n % 2, **dates}

    def _room(self, n: int) -> str:
        east, west = (n + 1) % self.size.rooms, (n - 1) % self.size.rooms
        return ROOM.format(n=n, description=json.dumps(self.text(2)), east=east, west=west)

    def _api(self) -> dict[str, Any]:
        def operation(n: int) -> dict[str, Any]:
            parameters = [
                {"name": name, "in": "query", "description": self.text(1), "schema": {"type": kind}}
                for name, kind in {"owner": "string", "sort": "string", "page": "integer"}.items()
            ]
            name = f"{self.words(2).replace(' ', '_')[:30]}_{n}"
            return {"operationId": name, "summary": self._summaries[n], "parameters": parameters}

        paths = {f"/things{n}": {"get": operation(n)} for n in range(self.size.verbs)}
        return {"openapi": "3.0.3", "info": {"title": "Things", "version": "1"}, "paths": paths}
