"""What a backtest adds to an agent's own time: `python -m bench.backtest [ITEMS]`.

Items run one at a time on the newspaper. The agent searches, reads and forecasts. Its own time is
that of the same program, started as often, with nobody to ask. Start-up and the report count.
"""

import os
import subprocess
import sys
from contextlib import chdir
from csv import DictReader
from json import dumps, loads
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from tests.support.backtests import EXAMPLES, agent
from tests.support.process import TOOLROOMS

BODY = """
if item:
    assert say(f"find {item['question']}")["ok"] and say("read 1")["ok"]
    say("forecast 0.5")
"""


def main(count: int) -> None:
    shipped = list(DictReader((EXAMPLES / "gazette.csv").read_text().splitlines()))
    items = (shipped[n % len(shipped)] | {"id": n} for n in range(count))
    Path("items.jsonl").write_text("".join(dumps(item) + "\n" for item in items))
    command, began = agent(BODY), perf_counter()
    for _ in range(count):
        subprocess.run(command, shell=True, input=b"null", check=True)
    own, began = perf_counter() - began, perf_counter()
    flags = ["--agent", command, "--room", "newsroom", "--out", "out", "--parallel", "1", "--json"]
    printed = subprocess.check_output(
        [TOOLROOMS, "backtest", "items.jsonl", *flags],
        env=os.environ | {"TOOLROOMS_UPSTREAM_BASE": "http://127.0.0.1:1"},
    )
    whole = perf_counter() - began
    assert loads(printed)["scored"] == count
    print(
        f"{count:,} items in {whole:.1f} s, of which {own:.1f} s the agent's own: "
        f"{(whole - own) / count * 1000:.1f} ms added to each (goal: under 50)"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        main(int(sys.argv[1]) if sys.argv[1:] else 1000)
