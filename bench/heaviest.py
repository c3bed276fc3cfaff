"""The heaviest legal input of every verb, with a second player's `look` beside it.

    uv run python -m bench.heaviest [WORD ...]

Each verb of the showcase gets its largest typed arguments, and then ever shorter lines until one
succeeds, of many words and of wide characters. Then come the inputs that are heavy by what they
fetch or repeat. The figure is the longest that the other player waited. A case that only ever fails
is named, and the exit status is 1. With words, only the cases that hold one run.
"""

import asyncio
import logging
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.ours import ours, ring
from tests.connectors.servers.protected_server import Authority
from tests.support.backends import KEY
from tests.support.clients import PASSWORD, Player, Wire
from tests.support.doors import Http
from tests.support.mcp_servers import PLAIN, on_loopback, over_http
from tests.support.model import model_settings
from tests.support.process import toolrooms
from tests.support.residents import play
from tests.support.services import WIKIPEDIA, article, nothing_found, wikipedia
from tests.support.sources import SOURCES
from tests.support.upstream import Request, Upstream
from toolrooms.agents.residents.log import LISTED as LISTED_TASKS
from toolrooms.server import plugins
from toolrooms.world.approvals.approvals import MAX_OPEN_EACH
from toolrooms.world.dispatch.command import MAX_LINE_CHARS, MAX_TYPED_CHARS
from toolrooms.world.dispatch.tool_schemas import tool_inputs
from toolrooms.world.loading.worldfile import load_world
from toolrooms.world.rooms.board.entries import MAX_ENTRIES_EACH
from toolrooms.world.verb import Verb

GOAL_MS = 50
WORDS = " ".join(f"w{n}" for n in range(MAX_TYPED_CHARS))
WIDE = "潮汐表" * MAX_TYPED_CHARS
LEAVING = ("quit", "logout")
TIMED_APART = ("build save", "approve", "deny", "agent log")
"""These need a world file of one's own, a held call or a task."""
SIZES = (MAX_LINE_CHARS - 100, 7900, 4000, 2000, 400, 200, 80, 60, 40, 0)
"""At or just under each limit that a verb has."""
LINES = {
    "go": ["go north"],
    "goto": ["goto stacks"],
    "back": ["go north", "back"],
    "invite": ["build room den", "build lock members:Heavy room:den", "invite Other room:den"],
    "uninvite": ["invite Other room:den", "uninvite Other room:den"],
    **{name: [f"{name} Other {{}}"] for name in ("tell", "page", "ban")},
    "whisper": ["whisper Looker {}"],
    "unignore": ["ignore Other", "unignore Other"],
    **{
        name: ["build item lamp", "get lamp", *rest]
        for name, rest in {"drop": ["drop lamp"], "give": ["give lamp to Looker"]}.items()
    },
    "get": ["build item rope", "drop rope", "get rope"],
    "read": ["read signpost"],
    "more": ["web fetch SITE/long", "more"],
    "password": [f"password {PASSWORD} {PASSWORD}"],
    "token revoke": ["token new spare", "token revoke spare"],
    "grant": ["grant Other world.code"],
    "revoke": ["grant Other world.code", "revoke Other world.code"],
    "timelock": ["timelock Other 2020-01-01"],
    "kick": ["agent spawn Kicked", "kick Kicked {}"],
    "unban": ["ban Other", "unban Other"],
    "build room": ["build room den {}"],
    "build describe": ["build describe room:den {}"],
    "build link": ["build unlink in", "build link in den"],
    "build unlink": ["build link in den", "build unlink in"],
    "build item": ["build item book {}"],
    "build mount": ["build unmount search room:den", "build mount search room:den"],
    "build unmount": ["build mount search room:den", "build unmount search room:den"],
    "build lock": ["build lock player room:den", "build lock builder room:den"],
    "build destroy": ["build room shed", "build destroy shed"],
    "build code": ["build code recite -- '{}'"],
    "build revert": ["build item bell", "build revert"],
    "macro create": ["macro create m say {}"],
    "alias": ["alias m say {}"],
    **{
        f"macro {name}": ["macro create m say {}", "macro publish m", f"macro {name} m"]
        for name in ("show", "delete", "publish", "unpublish")
    },
    "agent spawn": ["agent stop Clerk", "agent spawn Clerk {}"],
    "agent stop": ["agent spawn Clerk", "agent stop Clerk"],
    "connect add": ["connect remove far", "connect add far SITE/mcp"],
    "connect import": [
        "connect remove new",
        'connect import {"mcpServers": {"new": {"url": "SITE/mcp"}}}',
    ],
    "connect auth": ["connect auth far header X-Key {}"],
    "connect login": ["connect add safe SAFE/mcp", "connect login safe"],
    "connect logout": ["connect logout safe"],
    "connect read": ["connect read far page://1"],
    "web_image_search": ["web_image_search tides"],
    "connect remove": ["connect add old SITE/mcp", "connect remove old"],
    **{f"connect {name}": [f"connect {name} desk"] for name in ("tools", "resources", "prompts")},
    "connect call": ["connect call desk spell {}"],
    **{name: ["web fetch SITE/long", f"{name} {{}}"] for name in ("pin", "notebook pin")},
    "unpin": ["note {}", "unpin 1"],
    "notebook unpin": ["notebook note {}", "notebook unpin 1"],
    **{name: [f"{name} SITE/long"] for name in ("web fetch", "web_read", "web_screenshot")},
    **{name: [f"{name} a.example asof:2024-06-01"] for name in ("archive", "fetch")},
    "wiki": ["wiki Tides"],
    **{name: [f"{name} nba"] for name in ("odds", "data odds")},
    **{name: [f"{name} GDP"] for name in ("series", "data series")},
    **{name: ["watch add tides", f"{name} 1"] for name in ("watch run", "watch stop")},
    "invitation revoke": ["invitation new Guest", "invitation revoke Guest"],
    "changes": ["changes Tides"],
    "timeline": ["goto newsroom", "timeline {}"],
    "idea show": ["idea show 1"],
    "convert": ["convert 1 mi to:km"],
    "days": ["days 1969-07-20 2000-01-01"],
    "brief": ["brief time lock"],
}
"""For a verb that needs more than text: what prepares for it, then its line. {} is the text.

SITE is a web site and an MCP server, and SAFE is one that needs a login.
"""
WORLD = f"""
start: hall
everywhere: [web]
connectors: {{plain: {{command: [python, -S, {PLAIN}]}}}}
agents: [{{name: Scribe, tools: [recite], steps: 100}}]
rooms:
  hall:
    title: Hall
    tools: [board, {{use: mcp, connector: plain, only: [flood]}}]
    commands:
      recite: {{args: {{text: str}}, code: args.text}}
      publish: {{args: {{text: str}}, code: args.text, approve: admin}}
"""
Case = tuple[str, Callable[[], Awaitable[bool]]]
"""Its work says whether it did what the case is there to time."""


async def longest_wait(looker: Player, work: Awaitable[bool]) -> tuple[float, bool]:
    running, longest = asyncio.ensure_future(work), 0.0
    while True:
        began = time.perf_counter()
        assert (await looker("look")).ok
        longest = max(longest, time.perf_counter() - began)
        if running.done():
            return longest * 1000, running.result()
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


def verb_cases(heavy: Player, http: Http, site: str, safe: str) -> Iterator[Case]:
    layout = load_world("showcase", plugins())
    homes = {name: (layout.spec.start, verb) for name, verb in layout.everywhere.items()}
    homes |= {f"{n} (room)": (rooms[0].id, rooms[0].verbs[n]) for n, rooms in layout.homes.items()}

    async def succeeds(room: str, verb: Verb, text: str) -> bool:
        await heavy(f"goto {room}")
        for line in LINES.get(verb.name, [f"{verb.name} {{}}"]):
            addressed = line.replace("SITE", site).replace("SAFE", safe)
            reply = await heavy(addressed.replace("{}", text))
        return bool(reply.ok)

    async def use(room: str, verb: Verb) -> bool:
        worked = False
        for text in (WORDS, WIDE):
            await heavy(f"goto {room}")
            await http(verb.name, largest(verb, text))
            for size in SIZES:
                if await succeeds(room, verb, text[:size]):
                    worked = True
                    break
        return worked

    for name, (room, verb) in homes.items():
        if verb.name not in (*LEAVING, *TIMED_APART):
            yield name, partial(use, room, verb)


async def reply_has(http: Http, line: str, words: str, **typed: Any) -> bool:
    response = await http.post("/v1/command", json={"line": line, "arguments": typed or None})
    return words.encode() in response.content  # Parsing it would hold up the other player.


async def agent_cases(heavy: Player, http: Http, data: Path, site: Upstream) -> list[Case]:
    """With as many held calls as one agent may have, and a log of tasks of a hundred steps."""
    await toolrooms("account", "add", "Outsider", "--agent", "--data", data)
    token = (await toolrooms("account", "token", "Outsider", "--data", data)).out.strip()
    async with Http(http.base_url.port, token) as outsider:
        for n in range(MAX_OPEN_EACH):
            text = f"{n} {WORDS[: MAX_TYPED_CHARS - 1000]}"
            assert (await outsider("publish", {"text": text})).code == "held"
    verse = "\n".join(WORDS.split()[:1000])
    play(site, Scribe=[*(("recite", {"text": f"{n} {verse}"}) for n in range(99)), "Recited."])
    for _ in range(LISTED_TASKS):
        assert (await heavy("tell Scribe Recite.")).ok
        await heavy.hear("tell")
    shows = partial(reply_has, http)
    return [
        ("approvals, of the largest calls", partial(shows, "approvals", "Outsider")),
        ("approve, of the largest call", partial(shows, "approve 1", '"ok": true')),
        ("deny, of the largest call", partial(shows, f"deny 2 {WORDS[:400]}", '"ok": true')),
        ("agent log, of tasks of 100 steps", partial(shows, "agent log Scribe", "Recited.")),
        ("agent log, of one such task", partial(shows, "agent log Scribe 1", "Recited.")),
    ]


async def special_cases(heavy: Player, http: Http, terminal: Wire, site: Upstream) -> list[Case]:
    options = " ".join(f"${{o{n}}}" for n in range(40))
    made = {f"long{n}": [f"look {options} {'x' * 115}"] * 20 for n in range(94)}
    for name, step in {"finds": "search $*", "lists": "macro list", "says": "say $*"}.items():
        made |= {f"nine{name}": [step] * 9, name: [f"nine{name} $*"] * 6}
    made["lists"] = ["ninelists"] * 6
    for name, steps in made.items():
        assert (await heavy(f"macro create {name} {'; '.join(steps)}")).ok
    for _ in range(MAX_ENTRIES_EACH):
        assert (await heavy(f"note {WIDE[:2000]}")).ok
    paragraphs = "</p><p>".join(f"{WIDE[:500]}。{n}" for n in range(200))
    site.on("wide", article(paragraphs), headers={"content-type": "text/html; charset=utf-8"})
    page = f"web fetch {site.base}/wide max_chars:100000"
    assert (await heavy(page)).ok

    shows = partial(reply_has, http)

    async def wrapped() -> bool:
        terminal.send(page)
        return len(await terminal.until("。190")) > 100_000

    flood = f'flood {{"size": {4 * 2**20 - 200}}}'
    return [
        ("54 searches of 50 words", partial(shows, "finds", "reply may", text="a " * 50)),
        ("54 lists of 100 macros", partial(shows, "lists", "may give 8 MiB")),
        ("54 says of 2,000 wide characters", partial(shows, f"says {WIDE[:2000]}", "may say")),
        ("help with 100 macros of 40 options", partial(shows, "help", "long93")),
        ("a full board, listed", partial(shows, "board", "of 1000 entries")),
        ("a full board, searched", partial(shows, f"board {WIDE[:3]}", "of 1000 entries")),
        ("a full board, exported", partial(shows, "board export", "# Board")),
        ("100,000 Chinese characters, wrapped", wrapped),
        ("an MCP result just under 4 MiB", partial(shows, flood, "100,000")),
    ]


async def large_world_waits(scratch: Path, site: Upstream) -> dict[str, tuple[float, bool]]:
    file = ring(scratch / "ring.yaml", 10_000)
    async with ours(scratch / "ring", site.base, "--world", file) as server:
        heavy = await Player.join(server.port, "Heavy")
        looker = await Player.join(server.port, "Looker")
        await looker("east")  # Anywhere but the start, `look` asks whether the room is open.
        http = Http(server.http_port, (await heavy("token new")).data["token"])

        async def use(line: str) -> bool:
            for _ in range(3):
                if not (await http(line)).ok:
                    return False
                await asyncio.sleep(0.2)  # For the old layout to be freed.
            return True

        lines = ("build reload", "build describe Painted.", "build export", "build save")
        async with http:
            await http("look")
            return {
                f"{line}, in 10,000 rooms": await longest_wait(looker, use(line))
                for line in (*lines, "help", "map")
            }


def mcp_server(request: Request) -> object:
    if request.method != "POST" or (asked := request.json())["method"] != "resources/read":
        return over_http(request)
    contents = [{"uri": asked["params"]["uri"], "text": WORDS}]
    return {"jsonrpc": "2.0", "id": asked["id"], "result": {"contents": contents}}


def play_services(site: Upstream, safe: str) -> dict[str, str]:
    """Returns the settings that lead to them."""
    nothing_found(site)
    for name in ("hn", "commons", "wayback", "markets", "odds", "fred", "model"):
        for route, answer in SOURCES[name][1].items():
            site.on(route, answer)
    site.on(WIKIPEDIA, wikipedia({"Tides": [("2020-01-01T00:00:00Z", WORDS)]}))
    site.on("long", article(WORDS), headers={"content-type": "text/html"})
    site.on("mcp", mcp_server)
    allowed = f"{site.base},{safe}".replace("http://", "")
    settings = model_settings(site) | {"fetch_allow": allowed, "chromium_sandbox": "off"}
    keys = {"ODDS_API_KEY": KEY, "FRED_API_KEY": KEY}
    return keys | {f"TOOLROOMS_{name.upper()}": value for name, value in settings.items()}


async def main(scratch: Path, only: list[str]) -> None:
    waits: dict[str, tuple[float, bool]] = {}
    (scratch / "world.yaml").write_text(WORLD)
    async with Upstream() as site, on_loopback(Authority().app) as safe:
        env = play_services(site, safe)
        for n, world in enumerate(("showcase", scratch / "world.yaml")):
            async with ours(scratch / f"data{n}", site.base, "--world", world, **env) as server:
                heavy = await Player.join(server.port, "Heavy")
                looker = await Player.join(server.port, "Looker")
                token = (await heavy("token new")).data["token"]
                async with Http(server.http_port, token) as http:
                    await http("look")
                    if world == "showcase":
                        await (await Player.join(server.port, "Other"))("tell Heavy Hello.")
                        cases = list(verb_cases(heavy, http, site.base, safe))
                    else:
                        terminal = await Wire.open(server.port)
                        await terminal.until("Name: ")
                        await terminal.type(f"create Reader {PASSWORD}")
                        await terminal.type("set width 80")
                        cases = await agent_cases(heavy, http, scratch / f"data{n}", site)
                        cases += await special_cases(heavy, http, terminal, site)
                    for name, work in cases:
                        if not only or any(word in name for word in only):
                            waits[name] = await longest_wait(looker, work())
        if not only or "reload" in only:
            waits |= await large_world_waits(scratch, site)
    for name in sorted(waits, key=waits.__getitem__, reverse=True)[:12]:
        print(f"{waits[name][0]:7.1f} ms  {name}")
    over = sum(wait > GOAL_MS for wait, _ in waits.values())
    print(f"{len(waits)} cases; {over} over {GOAL_MS} ms")
    if failed := [name for name, (_, worked) in waits.items() if not worked]:
        raise SystemExit(f"Only a failure was timed: {', '.join(failed)}")


if __name__ == "__main__":
    logging.disable(logging.INFO)  # The SDK's server would log each request.
    with TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder), sys.argv[1:]))
