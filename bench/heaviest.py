"""The heaviest legal input of every verb, with a second player's `look` beside it.

    uv run python -m bench.heaviest [WORD ...]

Each verb of the showcase gets its longest line, of many words and of wide characters, and its
largest typed arguments. Then come the inputs that are heavy by what they fetch or repeat. The
figure is the longest that the other player waited. With words, only the cases that hold one run.
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.ours import ours, ring
from server import plugins
from tests.support.clients import PASSWORD, Player, Wire
from tests.support.doors import Http
from tests.support.mcp_servers import PLAIN
from tests.support.services import article, nothing_found
from tests.support.upstream import Upstream
from world.dispatch.command import MAX_LINE_CHARS, MAX_TYPED_CHARS
from world.dispatch.tool_schemas import tool_inputs
from world.loading.worldfile import load_world
from world.verb import Verb

GOAL_MS = 50
WORDS = " ".join(f"w{n}" for n in range(MAX_TYPED_CHARS))
WIDE = "潮汐表" * MAX_TYPED_CHARS
LEAVING = ("quit", "logout", "password")
WORLD = f"""
start: hall
everywhere: [web]
connectors: {{plain: {{command: [python, -S, {PLAIN}]}}}}
rooms:
  hall: {{title: Hall, tools: [{{use: mcp, connector: plain, only: [flood]}}]}}
"""
Case = tuple[str, Callable[[], Awaitable[object]]]


async def longest_wait(looker: Player, work: Awaitable[object]) -> float:
    running, longest = asyncio.ensure_future(work), 0.0
    while True:
        began = time.perf_counter()
        assert (await looker("look")).ok
        longest = max(longest, time.perf_counter() - began)
        if running.done():
            assert getattr(running.result(), "code", None) not in ("unknown_command", "usage")
            return longest * 1000
        await asyncio.sleep(0.002)


def largest(verb: Verb, text: str) -> dict[str, Any]:
    """Its required inputs and its text, each as large as its schema and the command allow."""
    schema = tool_inputs(verb)
    names = {*schema.get("required", ()), *filter(None, [verb.text_argument])}
    share = (MAX_TYPED_CHARS - 1000) // max(len(names), 1)

    def value(about: dict[str, Any]) -> object:
        if about.get("type") in ("integer", "number"):
            return about.get("maximum", 1)
        return about["enum"][0] if "enum" in about else text[: about.get("maxLength", share)]

    return {name: value(schema["properties"][name]) for name in names}


def verb_cases(heavy: Player, http: Http) -> Iterator[Case]:
    layout = load_world("showcase", plugins())
    homes = {name: (layout.spec.start, verb) for name, verb in layout.everywhere.items()}
    homes |= {f"{n} (room)": (rooms[0].id, rooms[0].verbs[n]) for n, rooms in layout.homes.items()}

    async def use(room: str, verb: Verb) -> None:
        await heavy(f"goto {room}")
        for text in (WORDS, WIDE):
            await heavy(f"{verb.name} {text}"[:MAX_LINE_CHARS])
            await http(verb.name, largest(verb, text))

    for name, (room, verb) in homes.items():
        if verb.name not in LEAVING:
            yield name, partial(use, room, verb)


async def special_cases(heavy: Player, http: Http, terminal: Wire, site: Upstream) -> list[Case]:
    made = {f"long{n}": ["look " + "x" * 390] * 20 for n in range(94)}
    for name, step in {"finds": "search $*", "lists": "macro list", "says": "say $*"}.items():
        made |= {f"nine{name}": [step] * 9, name: [f"nine{name} $*"] * 6}
    made["lists"] = ["ninelists"] * 6
    for name, steps in made.items():
        assert (await heavy(f"macro create {name} {'; '.join(steps)}")).ok
    paragraphs = "</p><p>".join(f"{WIDE[:500]}。{n}" for n in range(200))
    site.on("wide", article(paragraphs), headers={"content-type": "text/html; charset=utf-8"})
    page = f"web fetch {site.base}/wide max_chars:100000"
    assert (await heavy(page)).ok
    return [
        ("54 searches of 32,000 words", partial(http, "finds", {"text": "a " * 32_000})),
        ("54 lists of 100 macros", partial(heavy, "lists")),
        ("54 says of 2,000 wide characters", partial(heavy, f"says {WIDE[:2000]}")),
        ("100,000 Chinese characters, wrapped", partial(terminal.type, page)),
        ("an MCP result just under 4 MiB", partial(heavy, f'flood {{"size": {4 * 2**20 - 200}}}')),
    ]


async def large_world_waits(scratch: Path, site: Upstream) -> dict[str, float]:
    file = ring(scratch / "ring.yaml", 10_000)
    async with ours(scratch / "ring", site.base, "--world", file) as server:
        heavy = await Player.join(server.port, "Heavy")
        looker = await Player.join(server.port, "Looker")
        await looker("east")  # Anywhere but the start, `look` asks whether the room is open.

        async def use(line: str) -> None:
            for _ in range(3):
                assert (await heavy(line)).ok
                await asyncio.sleep(0.2)  # For the old layout to be freed.

        lines = ("build reload", "build describe Painted.", "help", "map")
        return {f"{line}, in 10,000 rooms": await longest_wait(looker, use(line)) for line in lines}


async def main(scratch: Path, only: list[str]) -> None:
    waits: dict[str, float] = {}
    (scratch / "world.yaml").write_text(WORLD)
    async with Upstream() as site:
        nothing_found(site)
        allow = {"TOOLROOMS_FETCH_ALLOW": f"127.0.0.1:{site.port}"}
        for n, world in enumerate(("showcase", scratch / "world.yaml")):
            async with ours(scratch / f"data{n}", site.base, "--world", world, **allow) as server:
                heavy = await Player.join(server.port, "Heavy")
                looker = await Player.join(server.port, "Looker")
                token = (await heavy("token new")).data["token"]
                async with Http(server.http_port, token) as http:
                    await http("look")
                    if world == "showcase":
                        cases = list(verb_cases(heavy, http))
                    else:
                        terminal = await Wire.open(server.port)
                        await terminal.until("Name: ")
                        await terminal.type(f"create Reader {PASSWORD}")
                        await terminal.type("set width 80")
                        cases = await special_cases(heavy, http, terminal, site)
                    for name, work in cases:
                        if not only or any(word in name for word in only):
                            waits[name] = await longest_wait(looker, work())
        if not only or "reload" in only:
            waits |= await large_world_waits(scratch, site)
    for name in sorted(waits, key=waits.__getitem__, reverse=True)[:12]:
        print(f"{waits[name]:7.1f} ms  {name}")
    over = sum(wait > GOAL_MS for wait in waits.values())
    print(f"{len(waits)} cases; {over} over {GOAL_MS} ms")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder), sys.argv[1:]))
