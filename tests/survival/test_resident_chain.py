"""The showcase's chain, from a watch to a published brief, with the server killed on the way."""

import os
import signal
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime

import pytest

from tests.support.clients import Player
from tests.support.model import MODEL, model_variables
from tests.support.process import execute, serving
from tests.support.residents import (
    NEWS_CHAIN,
    ended,
    eventually,
    player_of,
    showcase_printing_to,
    step_of,
)
from tests.support.services import HN, hn
from tests.support.upstream import hang
from tests.support.waiting import until

SECOND_SOURCE = ("find", {"query": "barrage vote", "engine": "hn"})
PARTS = NEWS_CHAIN | {"Checker": [SECOND_SOURCE, *NEWS_CHAIN["Checker"]]}


class Showcase:
    """A server process, and its admin. The model answers only the steps that are `allowed`."""

    def __init__(self, folder, upstream):
        self.folder, self.upstream, self.stack = folder, upstream, AsyncExitStack()
        self.allowed, self.waiting, self.how = set(), None, "create"
        upstream.on(MODEL, self._model)
        (folder / "briefs").mkdir()
        (folder / "showcase.yaml").write_text(showcase_printing_to(folder / "briefs"))

    async def _model(self, request):
        if (step := step_of(request)) not in self.allowed:
            self.waiting = step
            await hang(request)
        return player_of(**PARTS)(request)

    async def start(self):
        env = model_variables(self.upstream, agent_tools="native", rate_limits=False)
        env["TOOLROOMS_UPSTREAM_BASE"] = self.upstream.base
        started = serving(self.folder / "data", "--world", self.folder / "showcase.yaml", env=env)
        self.process = await self.stack.enter_async_context(started)
        self.ada = await Player.join(self.process.telnet_port, "Ada", self.how)
        self.stack.callback(self.ada.wire.close)
        self.how = "connect"

    async def kill(self):
        self.process.send_signal(signal.SIGKILL)
        await self.stack.aclose()
        self.waiting = None

    async def crash(self):
        await self.kill()
        await self.start()

    async def find_a_story(self):
        self.upstream.on(HN, hn())
        for line in ("goto news-desk", "watch add barrage engine:hn"):
            assert (await self.ada(line)).ok
        self.upstream.on(HN, hn(("Barrage approved", datetime.now(UTC).date().isoformat())))
        assert len((await self.ada("watch run 1")).data["results"]) == 1

    async def approval(self, state):
        async def ask():
            found = (await self.ada("approvals 1")).data.get("approvals", ())
            return [one for one in found if one["state"] == state]

        return (await eventually(ask))[0]

    @property
    def briefs(self):
        return [file.read_text() for file in (self.folder / "briefs").glob("brief-*")]


@pytest.fixture
async def showcase(tmp_path, upstream):
    world = Showcase(tmp_path, upstream)
    async with world.stack:
        await world.start()
        yield world


@pytest.mark.timeout(600)
async def test_it_is_published_once_though_killed_at_every_step(showcase, upstream):
    async def crash_while_it_asks_the_model(*step):
        await until(lambda: showcase.waiting == step)
        await showcase.kill()
        showcase.allowed.add(step)
        await showcase.start()

    await showcase.find_a_story()
    await showcase.crash()
    upstream.on(HN, hang)
    searches = len(upstream.seen(HN))
    await crash_while_it_asks_the_model("Checker", 0)
    await upstream.asked(HN, searches + 1)
    await showcase.crash()
    for step in range(1, 5):
        await crash_while_it_asks_the_model("Checker", step)
    await crash_while_it_asks_the_model("Writer", 0)
    await showcase.approval("waiting")
    await showcase.crash()
    assert (await showcase.approval("waiting"))["arguments"] == PARTS["Writer"][0][1]
    assert not showcase.briefs and (await showcase.ada("approve 1")).ok
    await crash_while_it_asks_the_model("Writer", 1)
    await crash_while_it_asks_the_model("Checker", 5)
    await ended(showcase.ada, "Checker")
    await showcase.crash()

    task = await ended(showcase.ada, "Checker")
    called = [(e["who"], e["what"], e["error"]) for e in task["entries"] if e["kind"] == "called"]
    assert called == [
        ("Checker", "find", "lost"),
        ("Checker", "go", ""),
        ("Checker", "find", ""),
        ("Checker", "read", ""),
        ("Writer", "publish", ""),
        ("Checker", "tell", ""),
    ]
    assert len(upstream.seen(HN)) == searches + 1
    assert showcase.briefs == ["# Barrage approved\n\nIslanders voted <b>yes</b>.\n"]
    lost = [entry["dollars"] for entry in task["entries"] if entry["kind"] == "lost"]
    assert (task["state"], task["input_tokens"]) == ("done", 800) and len(lost) >= 8
    assert task["dollars"] == pytest.approx(0.00112 + sum(lost))
    # A kill may come after the task notes a request's estimate, and before the ledger does.
    spent = (await showcase.ada("spend")).data["yours"]
    assert spent - 0.0001 <= task["dollars"] <= spent + max(lost) + 0.0001
    mail = (await showcase.ada("mail")).data["messages"]
    (letter,) = [one for one in mail if one["sender"] == "Checker"]
    assert letter["message"].startswith("It holds") and "find was cut off" in letter["message"]
    assert len((await showcase.ada("agent log Writer")).data["tasks"]) == 1


@pytest.mark.timeout(300)
async def test_a_call_under_way_is_reported_and_not_repeated(showcase):
    showcase.allowed = {(name, n) for name, part in PARTS.items() for n in range(len(part))}
    await showcase.find_a_story()
    await showcase.approval("waiting")
    assert (await showcase.ada("connect call desk spell a")).ok
    found = await execute("pgrep", "-P", showcase.process.pid, "-f", "toolrooms.demo_server")
    press = int(found.out)
    assert os.getpgid(press) == press
    os.killpg(press, signal.SIGSTOP)
    try:
        await showcase.ada("approve 1")
        await showcase.approval("running")
        showcase.process.send_signal(signal.SIGKILL)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(press, signal.SIGKILL)
    await showcase.kill()
    await showcase.start()
    task = await ended(showcase.ada, "Checker")
    assert "publish was cut off, and may have taken effect" in task["answer"]
    assert (await showcase.approval("lost"))["judge"] == "Ada"
    assert (await showcase.ada("approve 1")).code == "denied" and not showcase.briefs
