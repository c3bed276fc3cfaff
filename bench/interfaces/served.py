"""The server that the features are timed on, filled as its users would fill it."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

from bench.interfaces.inputs import Inputs
from bench.load import name
from bench.ours import ours
from tests.support.archives import article
from tests.support.clients import Message, Player
from tests.support.doors import Http
from tests.support.model import MODEL
from tests.support.process import toolrooms
from tests.support.residents import player_of
from tests.support.upstream import Answer, Request, Upstream
from toolrooms.world.approvals.approvals import MAX_OPEN_EACH
from toolrooms.world.rooms.board.entries import MAX_ENTRIES_EACH

ADMIN = "Ada"
ANSWER = "It holds."
TASKS_EACH = 20
"""A resident turns away someone who asks more in a row."""


def play_services(site: Upstream, inputs: Inputs) -> dict[str, str]:
    """A model, and a feed whose pages are all new each time. Returns the settings for them."""
    issues = count()

    def feed(request: Request) -> Answer:
        pages = (f"{site.base}/page/{next(issues)}" for _ in range(inputs.size.pages))
        items = "".join(f"<item><title>News</title><link>{url}</link></item>" for url in pages)
        body = f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'
        return Answer(body, headers={"content-type": "application/rss+xml"})

    def page(request: Request) -> Answer:
        html = article(inputs.words(4), inputs.text(15))
        return Answer(html, headers={"content-type": "text/html"})

    def model(request: Request) -> Answer:
        return player_of(Scout=[("find", {"query": inputs.words(3)}), ANSWER])(request)

    site.on("feed", feed)
    site.on("page", page)
    site.on(MODEL, model)
    return {
        "TOOLROOMS_UPSTREAM_BASE": site.base,
        "TOOLROOMS_FETCH_ALLOW": f"127.0.0.1:{site.port}",
        "TOOLROOMS_LLM_BASE_URL": f"{site.base}/llm/v1",
        "TOOLROOMS_RATE_LIMITS": "off",
        "TOOLROOMS_UPSTREAM_PACING": "off",
    }


@asynccontextmanager
async def served(inputs: Inputs, needs: Collection[str]) -> AsyncIterator[tuple[int, str]]:
    """Yields the HTTP port and the admin's token. Only what the features need is filled."""
    async with ours(Path("data"), inputs.base, "--world", "world.yaml") as server:
        admin = await Player.join(server.port, ADMIN)
        token = (await _typed(admin, "token new")).data["token"]
        if "entries" in needs:
            await _write_notes(inputs, server.port)
        if "a watch" in needs:
            await _typed(admin, f"watch add {inputs.words(2)}")
        if "invitations" in needs:
            for _ in range(inputs.size.invitations):
                await _typed(admin, "invitation new")
        if "tasks" in needs:
            await _ask_resident(inputs, server.port)
        if "held calls" in needs:
            await _hold_calls(inputs, server.http_port)
        admin.wire.close()
        yield server.http_port, token


async def _typed(player: Player, line: str) -> Message:
    reply = await player(line)
    assert reply.ok, f"{line}: {reply.text}"
    return reply


def _shares(total: int, most: int) -> list[int]:
    return [min(most, total - start) for start in range(0, total, most)]


async def _write_notes(inputs: Inputs, port: int) -> None:
    async def write(n: int, notes: int) -> None:
        author = await Player.join(port, name(n))
        for _ in range(notes):
            await _typed(author, f"note -- {inputs.text(2)}")
        author.wire.close()

    shares = _shares(inputs.size.entries, MAX_ENTRIES_EACH)
    await asyncio.gather(*(write(n, notes) for n, notes in enumerate(shares)))


async def _ask_resident(inputs: Inputs, port: int) -> None:
    for n, tasks in enumerate(_shares(inputs.size.tasks, TASKS_EACH)):
        asker = await Player.join(port, f"Asker{name(n)}")
        for _ in range(tasks):
            await _typed(asker, f"tell Scout {inputs.words(3)}")
            assert ANSWER in (told := (await asker.hear("tell")).text), told
        asker.wire.close()


async def _hold_calls(inputs: Inputs, port: int) -> None:
    for n, calls in enumerate(_shares(inputs.size.held_calls, MAX_OPEN_EACH)):
        await toolrooms("account", "add", f"Agent{n}", "--agent", "--data", "data")
        made = await toolrooms("account", "token", f"Agent{n}", "--data", "data")
        async with Http(port, made.out.strip()) as agent:
            await agent("goto office")
            for call in range(calls):
                reply = await agent("publish", {"text": f"{call} {inputs.text(2)}"})
                assert reply.code == "held", reply.text
