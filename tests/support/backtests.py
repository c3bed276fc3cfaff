"""Running `toolrooms backtest`, and agents for it."""

import json
import shlex
import sys
from pathlib import Path

from tests.support.model import completion
from tests.support.process import ROOT, toolrooms
from tests.support.upstream import Answer

EXAMPLES = ROOT / "examples/backtest"
PYTHON = f"{shlex.quote(sys.executable)} -S"  # With no site-packages it starts in a few ms.
PRELUDE = """\
import json, os, socket, sys, time
item = json.load(sys.stdin)
def say(line):
    host, port = os.environ["TOOLROOMS_URL"].removeprefix("http://").split(":")
    body = json.dumps({"line": line})
    head = f"POST /v1/command HTTP/1.0\\r\\nHost: {host}\\r\\nContent-Length: {len(body)}\\r\\n"
    token = os.environ["TOOLROOMS_TOKEN"]
    with socket.create_connection((host, int(port))) as link:
        link.sendall(f"{head}Authorization: Bearer {token}\\r\\n\\r\\n{body}".encode())
        return json.loads(link.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2])
"""


def agent(body, name="agent.py"):
    """The command of a program that has `item` and `say(line)`."""
    Path(name).write_text(PRELUDE + body)
    return f"{PYTHON} {shlex.quote(str(name))}"


def asking(*typed):
    """An agent whose forecast depends on every word that it is told."""
    return agent(f"""
import zlib
told = "".join(say(line.format(**item))["text"] for line in {typed!r})
say(f"forecast {{zlib.crc32(told.encode()) / 2**32}}")
""")


def questions(*names, file="questions.jsonl", **fields):
    """One for each name, about that name."""
    usual = {"asof": "2024-06-01", "outcome": 1} | fields
    lines = (json.dumps({"id": name, "question": name} | usual) + "\n" for name in names)
    Path(file).write_text("".join(lines))
    return file


async def backtest(file, command, *flags, out="out", status=0, **options):
    """Its scores."""
    arguments = (file, "--agent", command, "--out", out, "--json", *flags)
    done = await toolrooms("backtest", *arguments, **options)
    assert done.status == status, done.err + done.out
    return json.loads(done.out)


def saved(*records, file="questions.jsonl"):
    """A question file of exactly these."""
    Path(file).write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


async def score(resolutions, *flags, out="out", status=0, **options):
    """What `backtest score` gives."""
    arguments = ("score", out, "--resolutions", resolutions, "--json", *flags)
    done = await toolrooms("backtest", *arguments, **options)
    assert done.status == status, done.err + done.out
    return json.loads(done.out)


def a_week_later():
    """An environment in which Python's date has moved on."""
    Path("later").mkdir(exist_ok=True)
    Path("later/sitecustomize.py").write_text(
        "import time\nreal = time.time\ntime.time = lambda: real() + 7 * 86400\n"
    )
    return {"PYTHONPATH": str(Path("later").resolve())}


def stored_backtest(out, made):
    """A folder with these rows, named q0, q1, ..., for more items than a test has time to run."""
    (folder := Path(out)).mkdir()
    plan = dict.fromkeys(("questions", "agent", "model", "world", "room"), "")
    (folder / "backtest.json").write_text(json.dumps(plan | {"format": 2, "replay": None}))
    usual = {"format": 2, "source": "", "asof": "2024-06-01", "outcome": 1}
    usual |= {"resolution_date": None, "market_price": None}
    names = ("item", "id", "question")
    named = (usual | dict.fromkeys(names, f"q{n}") | row for n, row in enumerate(made))
    (folder / "forecasts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in named))
    return folder


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def rows(out="out"):
    return {row["item"]: row for row in lines(f"{out}/forecasts.jsonl")}


def told(out):
    return sorted(
        (c["item"], c["command"], c["reply"]["text"]) for c in lines(f"{out}/calls.jsonl")
    )


def forecaster(search, probability, **usage):
    """A model that makes one `find`, then one `forecast`, then stops."""

    def answer(request):
        step = sum(message["role"] == "tool" for message in request.json()["messages"])
        moves = [("find", {"query": search}), ("forecast", {"probability": probability})]
        body = completion("Done.", total_tokens=110, **usage).body
        choice = body["choices"][0] | {"index": 0}
        for name, arguments in moves[step : step + 1]:
            function = {"name": name, "arguments": json.dumps(arguments)}
            calls = [{"id": f"call{step}", "type": "function", "function": function}]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
            choice |= {"message": message, "finish_reason": "tool_calls"}
        known = {"id": "c", "object": "chat.completion", "created": 1, "model": "scripted"}
        return Answer(body | known | {"choices": [choice]})

    return answer
