"""Residents played by a model that answers from what it is shown, and so can be asked again."""

import asyncio
import json
import re

from tests.support.model import MODEL, completion
from tests.support.process import ROOT
from tests.support.upstream import Answer


def calls(*pairs, **usage):
    """A model's reply with these tool calls, each a name and its arguments."""
    asked = [
        {"id": f"c{n}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for n, (name, arguments) in enumerate(pairs)
    ]
    message = {"role": "assistant", "content": None, "tool_calls": asked}
    return Answer({"choices": [{"message": message}], "usage": {"prompt_tokens": 100, **usage}})


def step_of(request):
    """Which resident asks, and how many replies with tool calls its task has had."""
    messages = request.json()["messages"]
    name = re.match(r"You are (\w+)", messages[0]["content"])[1]
    return name, sum(bool(one.get("tool_calls")) for one in messages)


def player_of(**parts):
    """Each resident's part lists a task's steps: `(tool, arguments)`, an Answer, or its words."""

    def answer(request):
        name, step = step_of(request)
        move = parts[name][min(step, len(parts[name]) - 1)]
        if isinstance(move, tuple):
            return calls(move, completion_tokens=10)
        return move if isinstance(move, Answer) else completion(move)

    return answer


def play(upstream, **parts):
    upstream.on(MODEL, player_of(**parts))


def shown_to(upstream, name):
    """The body of that resident's latest request."""
    return [one.json() for one in upstream.seen(MODEL) if step_of(one)[0] == name][-1]


def offered(body):
    return [tool["function"]["name"] for tool in body.get("tools", ())]


def results(body):
    return [one["content"] for one in body["messages"] if one["role"] == "tool"]


async def eventually(ask):
    """The first true answer of an async function."""
    async with asyncio.timeout(60):
        while not (answer := await ask()):
            await asyncio.sleep(0.1)
    return answer


async def ended(player, name, number=1):
    """That task, once it has ended."""

    async def ask():
        tasks = (await player(f"agent log {name} {number}")).data.get("tasks", ())
        return [task for task in tasks if task["state"] not in ("waiting", "working")]

    return (await eventually(ask))[0]


def showcase_printing_to(folder):
    """The showcase's file, with its press's temporary files in that folder."""
    server = "toolrooms.demo_server]"
    text = (ROOT / "worlds/showcase.yaml").read_text()
    return text.replace(server, f"{server}, env: {{TMPDIR: {folder}}}")


PUBLISH = ("publish", {"title": "Barrage approved", "text": "Islanders voted <b>yes</b>."})
NEWS_CHAIN = {
    "Checker": [
        ("go", {"room": "newsroom"}),
        ("find", {"query": "barrage referendum"}),
        ("read", {"number": 1}),
        ("tell", {"name": "Writer", "message": "The barrage was approved. Write it up."}),
        "It holds, and Writer has it.",
    ],
    "Writer": [PUBLISH, "My part is over."],
}
"""The showcase's two residents, from a story on the board to a published brief."""
