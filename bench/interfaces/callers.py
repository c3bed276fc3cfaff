"""The four interfaces, each of which times one call of a feature and fails if that call does."""

import inspect
import os
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from time import perf_counter
from typing import NamedTuple

from mcp import Client, StdioServerParameters
from playwright.async_api import expect

from bench.interfaces.features import WORLD, Blanks, Feature, Library
from bench.interfaces.inputs import Inputs
from bench.interfaces.served import ADMIN, ANSWER
from tests.support.chromium import Tab, chromium
from tests.support.doors import call, mcp_client
from tests.support.process import TOOLROOMS, Done, toolrooms
from toolrooms import Corpus, Environment, Tools, load_settings

# Resolves after the frame in which a node that matches the selector was added to the log.
WATCH_THE_PAGE = """selector => {
  window.drawn = new Promise((resolve) => {
    let pressed;
    const press = (event) => (pressed = event.timeStamp);
    addEventListener("keydown", press, { capture: true, once: true });
    const observer = new MutationObserver((changes) => {
      const added = changes.flatMap((change) => [...change.addedNodes]);
      const node = added.find((one) => one.matches(selector));
      if (!node) return;
      observer.disconnect();
      const failure = node.querySelector(".failure")?.textContent;
      const done = () => resolve([performance.now() - pressed, failure]);
      requestAnimationFrame(() => setTimeout(done));
    });
    observer.observe(document.querySelector("[role=log]"), { childList: true });
  });
}"""


class Caller(NamedTuple):
    offers: Callable[[Feature], bool]
    seconds: Callable[[Feature, int], Awaitable[float]]
    """Makes the feature's nth call."""
    warm: bool = True


def _lines(feature: Feature, blanks: Blanks) -> list[str]:
    """The last one is the feature's own."""
    lines = (f"goto {feature.room}", feature.first, feature.line)
    return [line.format(**blanks) for line in lines if line]


async def _execute(arguments: list[str]) -> Done:
    done = await toolrooms(*arguments)
    assert done.status == 0, f"toolrooms {shlex.join(arguments)}\n{done.out}{done.err}"
    return done


def _preparer() -> Callable[[Feature, Blanks], Awaitable[None]]:
    """Runs a feature's `first_command`, unless that very command has been run."""
    done: set[str] = set()

    async def prepare(feature: Feature, blanks: Blanks) -> None:
        if (command := feature.first_command.format(**blanks)) and command not in done:
            done.add(command)
            await _execute(shlex.split(command))

    return prepare


def command_line(inputs: Inputs) -> Caller:
    prepare = _preparer()

    async def seconds(feature: Feature, n: int) -> float:
        blanks = inputs.blanks(n)
        await prepare(feature, blanks)
        played = ["run", *WORLD.split(), *_lines(feature, blanks)]
        arguments = shlex.split(feature.command.format(**blanks)) or played
        began = perf_counter()
        if feature.over_stdio:
            process = StdioServerParameters(command=TOOLROOMS, args=arguments, env=dict(os.environ))
            async with Client(process) as client:
                assert (await call(client, "look")).ok
                return perf_counter() - began
        done = await _execute(arguments)
        assert not feature.until_told or ANSWER in done.err, done.err
        return perf_counter() - began

    return Caller(lambda feature: bool(feature.command or feature.line), seconds, warm=False)


@asynccontextmanager
async def python(inputs: Inputs) -> AsyncIterator[Caller]:
    prepare = _preparer()

    async def seconds(feature: Feature, n: int) -> float:
        assert feature.python
        blanks = inputs.blanks(n)
        await prepare(feature, blanks)
        began = perf_counter()
        if inspect.isawaitable(result := feature.python(library, blanks)):
            await result
        return perf_counter() - began

    tools = Tools(load_settings())
    async with Environment(corpus="news", questions="questions.jsonl") as env:
        with Corpus("news") as news, Corpus("fed") as fed:
            async with env.run(env.items[0]) as run:
                library = Library(news, fed, tools, env, run)
                yield Caller(lambda feature: feature.python is not None, seconds)
    await tools.close()


@asynccontextmanager
async def mcp(inputs: Inputs, port: int, token: str) -> AsyncIterator[Caller]:
    async def seconds(feature: Feature, n: int) -> float:
        if feature.until_told:
            await call(client, "events")  # So that no earlier tell is taken for the answer.
        for line in _lines(feature, inputs.blanks(n)):
            began = perf_counter()
            reply = await call(client, "command", {"line": line})
            assert reply.ok, f"{line}: {reply.text}"
        if feature.until_told:
            heard = await call(client, "events", {"wait": 30})
            assert ANSWER in heard.text, heard.text
        return perf_counter() - began

    async with mcp_client(port, token) as client:
        yield Caller(lambda feature: bool(feature.line), seconds)


@asynccontextmanager
async def page(inputs: Inputs, port: int) -> AsyncIterator[Caller]:
    async def typed(line: str, until: str) -> float:
        await tab.line.fill(line)
        await tab.page.evaluate(WATCH_THE_PAGE, until)
        await tab.page.keyboard.press("Enter")
        milliseconds, failure = await tab.page.evaluate("window.drawn")
        assert not failure and not tab.faults, f"{line}: {failure or tab.faults}"
        return milliseconds / 1000

    async def seconds(feature: Feature, n: int) -> float:
        *first, line = _lines(feature, inputs.blanks(n))
        for earlier in first:
            await typed(earlier, ".reply")
        if not feature.until_told:
            return await typed(line, ".reply")
        taken = await typed(line, "[data-type=tell], .reply:has(.failure)")
        await expect(tab.log.locator("[data-type=tell]").last).to_contain_text(ANSWER)
        return taken

    async with chromium() as browser:
        tab = await Tab.open(browser, port)
        await tab.submit(ADMIN)
        await expect(tab.log).to_contain_text("Exits:")
        yield Caller(lambda feature: bool(feature.line), seconds)
