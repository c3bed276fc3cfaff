"""The table of features: what a user types, runs or calls for each."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from shlex import quote
from typing import Any, NamedTuple

from tests.support.backtests import PRELUDE, PYTHON
from toolrooms import (
    Brief,
    Corpus,
    Environment,
    Rollout,
    Tools,
    backtest,
    check_world,
    compare_backtests,
    export_backtest,
    init_world,
    research,
    save_edits,
    score_backtest,
)


class Library(NamedTuple):
    """What a Python program keeps open."""

    news: Corpus
    fed: Corpus
    tools: Tools
    env: Environment
    run: Rollout


Blanks = dict[str, Any]
PythonCall = Callable[[Library, Blanks], Awaitable[object] | object]


@dataclass(frozen=True)
class Feature:
    """Braces are filled from `Inputs.blanks`."""

    name: str
    line: str = ""
    """Typed on the page, sent over MCP, and given to `toolrooms run` if there is no `command`."""
    command: str = ""
    """The arguments of `toolrooms`."""
    python: PythonCall | None = None
    room: str = "desk"
    first: str = ""
    """A line that prepares for it, and is timed only as a part of `toolrooms run`."""
    first_command: str = ""
    """A command that prepares for `command` and `python`, and is not timed."""
    needs: str = ""
    """What the server has to be filled with."""
    until_told: bool = False
    """It is done when the answer comes by `tell`."""
    over_stdio: bool = False
    """The command is an MCP server, timed from its start to its first tool's result."""


AGENT = f"""{PRELUDE}
assert say("find " + item["question"][:200])["ok"] and say("forecast 0.5")["ok"]
"""
DAILY_AGENT = f"""{PRELUDE}
while True:
    for one in say("questions")["data"]["questions"]:
        assert say("find " + one["question"])["ok"]
        assert say(f"forecast item:{{one['item']}} 0.5")["ok"]
    if say("next_day")["data"]["ended"]:
        break
"""
EPISODE = {"episode": "2024-06-01..2024-06-10", "step": "3d"}


def _agent_flag(program: str) -> str:
    escaped = program.replace("{", "{{").replace("}", "}}")
    return f"--agent {quote(f'{PYTHON} -c {quote(escaped)}')}"


async def _checked(run: Rollout, line: str, **arguments: object) -> dict[str, Any]:
    reply = await run.reply(line, **arguments)
    assert reply["ok"], json.dumps(reply)
    return reply["data"]


async def _forecaster(run: Rollout) -> None:
    await _checked(run, "find", query=run.item["question"][:200])
    await _checked(run, "forecast", probability=0.5)


async def _daily_forecaster(run: Rollout) -> None:
    while True:
        for one in (await _checked(run, "questions"))["questions"]:
            await _checked(run, "find", query=one["question"])
            await _checked(run, "forecast", item=one["item"], probability=0.5)
        if (await _checked(run, "next_day"))["ended"]:
            return


async def _backtest(agent: Any, out: str, **flags: Any) -> None:
    scores = await backtest("questions.jsonl", agent, out, corpus="news", **flags)
    assert scores["scored"] and not scores["failed"], scores


async def _rollout(library: Library, blanks: Blanks) -> None:
    async with library.env.run(library.env.items[blanks["n"]]) as run:
        await _forecaster(run)
    assert run.score == 0.75


async def _open_environment(library: Library, blanks: Blanks) -> None:
    async with Environment(corpus="news", questions="questions.jsonl") as env:
        assert len(env.items) == blanks["questions"]


async def _update(library: Library, blanks: Blanks) -> None:
    updated = await library.fed.aupdate()
    assert updated.captured and not updated.failed, updated


async def _check(library: Library, blanks: Blanks) -> None:
    checked = await check_world("world.yaml")
    assert checked.ok, checked.report


def _in_rollout(line: str) -> PythonCall:
    return lambda library, blanks: _checked(library.run, line.format(**blanks))


def _search(order: str) -> Feature:
    return Feature(
        f"corpus search, by {order}",
        f"find {{query}} before:{{bound}} sort:{order}",
        f"corpus search news {{query}} --before {{bound}} --sort {order}",
        lambda py, b: py.news.search(b["query"], before=b["bound"], sort=order),
    )


def _tool(name: str, line: str) -> Feature:
    return Feature(name, line, python=_in_rollout(line))


FOLLOW = "corpus follow fed {base}/feed"
EDIT = "build describe room:r{room} {query}"
WORLD = "--world world.yaml --data data"
BACKTEST = f"backtest questions.jsonl --corpus news {_agent_flag(AGENT)}"
ROUND = f"backtest round.json --corpus news {_agent_flag(AGENT)} --limit {{questions}} --out round"
"""It makes the folder `round`, and after that finds nothing left to run."""

FEATURES = [
    Feature("toolrooms --help", command="--help"),
    Feature("toolrooms mcp, to its first answer", command=f"mcp {WORLD}", over_stdio=True),
    Feature(
        "corpus build",
        command="corpus build built news.jsonl --replace",
        python=lambda py, b: Corpus("built").abuild("news.jsonl", replace=True),
    ),
    Feature(
        "corpus add, of 100",
        command="corpus add news added{n}.jsonl",
        python=lambda py, b: py.news.aadd(f"added{b['n']}.jsonl"),
    ),
    Feature(
        "corpus remove",
        command="corpus remove news d{n}",
        python=lambda py, b: py.news.remove(f"d{b['n']}"),
    ),
    Feature(
        "corpus follow",
        command="corpus follow followed {base}/feed{n}",
        python=lambda py, b: Corpus("followed").follow(f"{b['base']}/feed{b['n']}"),
    ),
    Feature("corpus update", command="corpus update fed", python=_update, first_command=FOLLOW),
    *map(_search, ("relevance", "date", "recent")),
    _tool("find, with filters", "find {query} -{word} site:outlet3.example"),
    Feature(
        "timeline",
        "timeline {word} before:{bound}",
        "corpus timeline news {word} --before {bound}",
        lambda py, b: py.news.timeline(b["word"], before=b["bound"]),
    ),
    _tool("changes", "changes https://long.example/"),
    Feature(
        "read a long document",
        "archive https://long.example/",
        "corpus get news long",
        lambda py, b: py.news.read("long"),
    ),
    _tool("read its parts that match", 'archive https://long.example/ match:"{in_long}"'),
    Feature(
        "research",
        "research {query} before:{bound}",
        "research '{query}' --before {bound} --retriever corpus:news",
        lambda py, b: research(
            py.tools, Brief(question=b["query"], before=b["bound"], retriever="corpus:news")
        ),
    ),
    Feature("note", "note {query}", needs="entries"),
    Feature("board", "board", needs="entries"),
    Feature("board WORDS", "board {word}", needs="entries"),
    Feature("board export", "board export", needs="entries"),
    Feature("watch add", "watch add {query}"),
    Feature("watch run", "watch run 1", needs="a watch"),
    Feature("invitation new", "invitation new", "account invite --data data", needs="invitations"),
    Feature(
        "invitation list",
        "invitation list",
        "account invite --list --data data",
        needs="invitations",
    ),
    Feature("token new", "token new t{n} expires:7d", "account token Ada --expires 7d --data data"),
    Feature(
        "backtest, with its report",
        command=f"{BACKTEST} --out tested{{n}}",
        python=lambda py, b: _backtest(_forecaster, f"tested{b['n']}"),
    ),
    Feature(
        "episode of four days",
        command=f"backtest questions.jsonl --corpus news {_agent_flag(DAILY_AGENT)} "
        f"--episode {EPISODE['episode']} --step {EPISODE['step']} --out lived{{n}}",
        python=lambda py, b: _backtest(_daily_forecaster, f"lived{b['n']}", **EPISODE),
    ),
    Feature(
        "backtest export",
        command="backtest export round submission.json --organization Lab",
        python=lambda py, b: export_backtest("round", "submission.json", organization="Lab"),
        first_command=ROUND,
    ),
    Feature(
        "backtest score, with its report",
        command="backtest score round --resolutions resolutions.json",
        python=lambda py, b: score_backtest("round", "resolutions.json"),
        first_command=ROUND,
    ),
    Feature(
        "backtest compare",
        command="backtest compare compared compared",
        python=lambda py, b: compare_backtests(["compared", "compared"]),
        first_command=f"{BACKTEST} --out compared",
    ),
    Feature("Environment, opened", python=_open_environment),
    Feature("Environment, one rollout", python=_rollout),
    Feature("a resident's task", "tell Scout {query}", needs="tasks", until_told=True),
    Feature("agent log", "agent log Scout", needs="tasks"),
    Feature("spend", "spend", needs="tasks"),
    Feature("approvals", "approvals", needs="held calls"),
    Feature("approve", "approve {n}", needs="held calls"),
    Feature("deny", "deny {last_held} {query}", needs="held calls"),
    Feature("init", command="init new{n}", python=lambda py, b: init_world(f"new{b['n']}")),
    Feature("check", command="check world.yaml", python=_check),
    Feature("build save", "build save", first=EDIT),
    Feature(
        "toolrooms save",
        command=f"save {WORLD}",
        python=lambda py, b: save_edits("world.yaml", data="data"),
        first_command=f"run {WORLD} '{EDIT}'",
    ),
    Feature("build export ROOM", "build export hub"),
    Feature("look, among an API's verbs", "look", room="hub"),
    Feature("help WORDS, among them", "help {in_api}", room="hub"),
    Feature("a macro with if and try", "vet {query}"),
    Feature("readiness", "readiness"),
    _tool("sources", "sources"),
    Feature("trace", "trace", first="find {query}"),
]
