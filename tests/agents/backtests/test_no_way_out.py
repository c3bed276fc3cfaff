"""A backtest's agent has its run, and nothing else of the product."""

import json
from pathlib import Path

from tests.support.backtests import EXAMPLES, PYTHON, agent, backtest, lines, questions, rows
from toolrooms import Server, load_settings
from toolrooms.world.scheduler import Scheduler

KEY = "sk-very-secret-key"


def kept(command_body):
    """An agent that leaves its variable `seen` in a file."""
    return agent(f'{command_body}\njson.dump(seen, open("seen", "w"))\nsay("forecast 1")')


def seen():
    return json.loads(Path("seen").read_text())


async def test_its_server_answers_runs_and_nothing_else():
    paths = ["/", "/play", "/logout", "/healthz", "/openapi.json", "/v1/runs"]
    paths += ["/register", "/authorize", "/token", "/.well-known/oauth-authorization-server"]
    command = kept(f"""
import glob, http.client
def status(method, path):
    link = http.client.HTTPConnection(os.environ["TOOLROOMS_URL"].removeprefix("http://"))
    bearer = {{"Authorization": "Bearer " + os.environ["TOOLROOMS_TOKEN"]}}
    link.request(method, path, "{{}}", bearer)
    return link.getresponse().status
seen = {{
    "statuses": [status(method, path) for path in {paths!r} for method in ("GET", "POST")],
    "scratch": [os.path.basename(path) for path in glob.glob("tmp/toolrooms-*/*")],
}}
""")
    Path("tmp").mkdir()
    await backtest(questions("a"), command, env={"TMPDIR": str(Path("tmp").resolve())})
    assert set(seen()["statuses"]) == {404}
    assert "data.mdb" in seen()["scratch"] and "operator.sock" not in seen()["scratch"]


async def test_its_server_listens_on_one_port_and_runs_no_resident_or_schedule():

    settings = load_settings()
    async with Server(settings, runs_only=True) as server:
        await server.listen()
        assert server.http_port and not hasattr(server, "telnet_port")
        assert not server.world.entities and Scheduler not in server.dispatcher.parts


async def test_it_keeps_its_models_keys_but_not_our_settings_or_our_sources_keys():
    Path("world.yaml").write_text("""
start: a
connectors: {shop: {http: "http://127.0.0.1:1/${LANG}", headers: {Authorization: "${SHOP_KEY}"}}}
rooms: {a: {title: A}}
""")
    Path(".env").write_text(f"TAVILY_API_KEY={KEY}\nOPENAI_API_KEY=its-own\n")
    ours = ("TOOLROOMS_TOKEN", "TOOLROOMS_PASSWORD", "FRED_API_KEY", "SHOP_KEY")
    its = {"TOOLROOMS_LLM_API_KEY": "its-own", "OPENROUTER_API_KEY": "its-own", "LANG": "C.UTF-8"}
    environment = dict.fromkeys(ours, KEY) | {"TOOLROOMS_DATA": KEY} | its
    command = kept("seen = dict(os.environ)")
    await backtest(questions("a"), command, "--world", "world.yaml", env=environment)
    assert KEY not in str(seen())
    assert seen().items() >= (its | {"OPENAI_API_KEY": "its-own"}).items()


async def test_it_stays_in_the_library_when_no_room_is_named():
    command = kept('seen = [say(line)["ok"] for line in ("sources", "south", "data sources")]')
    await backtest(questions("a"), command)
    assert seen() == [True, False, False]


async def test_a_corpus_alone_makes_its_room_and_a_replay_remembers_it(upstream):
    run = (EXAMPLES / "gazette.csv", f"{PYTHON} {EXAMPLES / 'reader.py'}", "--limit", 3)
    await backtest(*run, "--corpus", "gazette")
    await backtest(*run, "--room", "newsroom", out="newsroom")
    await backtest(*run, "--replay", "out", out="again")
    forecasts = [[row["forecast"] for row in rows(out).values()] for out in ("newsroom", "again")]
    assert forecasts == [[row["forecast"] for row in rows().values()]] * 2
    assert "corpus://gazette/" in str(lines("out/calls.jsonl")) and not upstream.requests
