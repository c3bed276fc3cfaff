import asyncio
import json
import os
import signal

import pytest

from tests.support.clients import Player
from tests.support.mcp_servers import PLAIN, beside, ended, hanging, running, starts, world
from tests.support.process import execute, need, serving
from toolrooms.connectors.backups import WithoutSecrets
from toolrooms.connectors.target import Target
from toolrooms.world.spec.connectors import ConnectorSpec

SECRET = "s3cret-tea-leaf"


@pytest.fixture
async def ada(game):
    await game.start(yaml=world())
    return await game.join("Ada")


async def may_exec(game):
    await game.server.world.change(game.server.world.entity("Ada"), gates=["shell.exec"])


async def test_a_server_starts_on_first_use_and_its_paged_tools_are_all_shown(game, ada):
    assert (await ada("connect list")).data["connectors"][0]["state"] == "idle"
    assert starts(game.folder) == 0
    tools = await ada("connect tools plain")
    assert len(tools.data["tools"]) == 11
    assert "echo <q> [n:N] [loud:true|false] [tags:...]" in tools.text
    assert "q (string) What to say back." in tools.text
    assert (await ada("connect call plain count")).text == "call 1"
    assert starts(game.folder) == 1


async def test_json_and_name_value_give_the_same_call(ada):
    wanted = {"q": "a; b", "n": 3, "loud": True, "tags": ["x", "7"], "code": "007"}
    for typed in (
        json.dumps(wanted),
        f"'{json.dumps(wanted)}'",
        'q:"a; b" n:3 loud:yes tags:x,7 code:007',
        'n:3 a; b loud:true tags:["x","7"] code:007',
    ):
        assert json.loads((await ada(f"connect call plain echo {typed}")).text) == wanted


async def test_bad_arguments_are_named_and_never_sent(ada):
    for typed, cause in {
        "echo": "The argument q is missing",
        "echo hi n:11": "n: it must be at most 10",
        "echo hi n:many": "n: it must be a whole number",
        'echo {"q": 1}': "q: it must be text",
        'echo {"q": "a", "lowd": true}': "Did you mean loud?",
        'echo {"q": "a"': "not valid JSON",
        "echo {q: 1}": "not valid JSON",
        'echo {"q": "a", "n": NaN}': "NaN is no JSON number",
        'echo {"q": "\\ud800"}': "whole characters",
        "echo q:two words": "in quotes",
        "zip code:1234": "code: it must match the pattern",
        'count {"a": ' + "[" * 40 + "]" * 40 + "}": "32 deep",
        'count {"a": ' + "[" * 3000 + "]" * 3000 + "}": "nested",
    }.items():
        reply = await ada(f"connect call plain {typed}")
        assert (reply.code, cause in reply.text) == ("usage", True), reply.text
    assert "Did you mean echo?" in (await ada("connect call plain ecko")).text
    assert "Did you mean plain?" in (await ada("connect call plane echo")).text
    assert (await ada("connect call plain count")).text == "call 1"


async def test_a_schema_cannot_make_us_fetch(game, upstream):
    await game.start(yaml=world(connector=f"env: {{FAR: '{upstream.base}/schema'}}"))
    reply = await (await game.join("Ada"))("connect call plain far q:1")
    assert (reply.troubles, upstream.seen()) == ({"plain": "unreadable"}, [])


async def test_results_are_text_and_is_error_is_a_failure(ada):
    failed = await ada("connect call plain fail")
    assert (failed.code, failed.troubles) == ("upstream_failed", {"plain": "tool_error"})
    assert "the shelf is empty" in failed.text
    mixed = await ada("connect call plain Mixed.Bag")
    assert (mixed.text, mixed.data["image"]) == ("[image: image/png]\ninside", "aGk=")
    long = await ada('connect call plain flood {"size": 100001}')
    assert long.text.endswith("Cut at 100,000 of 100,001 characters.")
    endless = await ada('connect call plain flood {"size": 5000000}')
    assert (endless.ok, "over 4 MiB" in endless.text) == (False, True)


async def test_a_hung_server_times_out_is_ended_and_is_restarted(game):
    await game.start(yaml=world(connector="timeout: 1.5"))
    ada, bob = await game.join("Ada"), await game.join("Bob")
    ada.wire.send("connect call plain hang")
    pids = await hanging(game.folder)
    assert (await bob("look")).ok
    assert (await ada.reply()).troubles == {"plain": "timeout"}
    assert "failed (timeout)" in (await ada("connect list")).text
    assert (await ada("connect call plain count")).text == "call 1"
    await game.stop()
    await ended(*pids)


async def test_a_dead_server_says_why_and_is_restarted(game, monkeypatch):
    monkeypatch.setenv("TEA", SECRET)
    await game.start(yaml=world(connector="env: {TEA_KEY: '${TEA}'}"))
    ada = await game.join("Ada")
    died = await ada("connect call plain die")
    assert (died.code, died.text) == ("upstream_failed", "plain: it stopped (out of tea [key])")
    os.kill((await ada("connect call plain self")).data["structured"]["pid"], signal.SIGKILL)
    while (await ada("connect list")).data["connectors"][0]["state"] == "connected":
        await asyncio.sleep(0.02)
    assert (await ada("connect call plain count")).text == "call 1"


async def test_a_server_that_never_starts_is_named(game):
    await game.start(
        connector_start_seconds=0.5,
        yaml="""
start: hall
connectors:
  absent: {command: [no-such-program]}
  mute: {command: [python, -c, "import time; time.sleep(200)"], timeout: 0.5}
  keyless: {url: "http://127.0.0.1:1/", headers: {x-api-key: "${NO_SUCH_KEY}"}}
rooms: {hall: {title: Hall}}
""",
    )
    ada = await game.join("Ada")
    assert (await ada("connect tools mute")).troubles == {"mute": "timeout"}
    game.settings.connector_start_seconds = 30
    assert "no-such-program cannot be started" in (await ada("connect tools absent")).text
    keyless = await ada("connect tools keyless")
    assert (keyless.code, "NO_SUCH_KEY" in keyless.text) == ("unconfigured", True)
    states = {check.name: check.state for one in game.server.tools.checkers for check in one()}
    assert (states["connector absent"], states["connector keyless"]) == ("degraded", "off")


async def test_no_server_outlives_a_killed_toolrooms(tmp_path):
    (tmp_path / "world.yaml").write_text(world())
    async with serving(tmp_path / "data", "--world", tmp_path / "world.yaml") as server:
        ada = await Player.join(server.telnet_port, "Ada")
        ada.wire.send("connect call plain hang")
        pids = await hanging(tmp_path)
        assert [await running(pid) for pid in pids] == [True, True]
        server.kill()
        await ended(*pids)
        ada.wire.close()


async def test_stdio_needs_the_gate_and_gets_no_shell_and_little_environment(
    game, ada, monkeypatch
):
    monkeypatch.setenv("OURS", "for the server alone")
    line = f"connect add mine stdio python -S {PLAIN} 'a b' $HOME ${{OURS}} ; touch x"
    assert (await ada(line)).code == "denied"
    await may_exec(game)
    assert (await ada("connect add mine stdio no-such-program")).code == "not_found"
    assert (await ada(line)).ok
    assert (await ada(line)).code == "usage"
    assert (await ada(f"connect auth mine env TEA_KEY {SECRET}")).ok
    await game.restart()
    ada = await game.join("Ada")
    seen = (await ada("connect call mine self")).data["structured"]
    assert seen["argv"] == ["a b", "$HOME", "${OURS}", ";", "touch", "x"]
    usual = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LC_CTYPE"}
    assert {k: v for k, v in seen["env"].items() if k not in usual} == {"TEA_KEY": "[key]"}
    assert (await ada("connect remove mine")).ok
    await ended(seen["pid"])
    assert (await ada("connect call mine self")).code == "not_found"


def test_a_connector_stored_in_format_1_keeps_its_fingerprint_and_can_be_stripped():
    spec = {"command": None, "env": {}, "url": "https://a.example/mcp", "headers": {"k": "v"}}
    spec["timeout"] = 5.0
    assert Target(ConnectorSpec(**spec)).fingerprint == "fc61186cb747cf15813703419d49f842"
    kept = WithoutSecrets()(("connector", "a"), {"spec": spec, "owner": "ada"})["spec"]
    assert (kept["url"], kept["headers"]) == (spec["url"], {})


async def test_who_may_use_and_change_a_connector(game, ada):
    await may_exec(game)
    await ada(f"connect add mine stdio python {PLAIN}")
    bob = await game.join("Bob")
    for line in ("list", "tools plain", "call plain count", "add x http://127.0.0.1:1/"):
        assert (await bob(f"connect {line}")).code == "denied"
    await ada("grant Bob builder")
    assert (await bob("connect call plain count")).ok
    assert (await bob("connect remove mine")).code == "denied"
    assert (await bob("connect auth mine env A b")).code == "denied"
    assert "world file" in (await ada("connect remove plain")).text


async def test_calls_are_rate_limited_and_refused_under_a_time_lock(game):
    await game.start(yaml=world("rate_limit: 3"), rate_limits=True)
    ada = await game.join("Ada", "vault")
    for line in ("connect call plain count", "connect tools plain"):
        assert (await ada(line)).code == "time_locked"
    assert starts(game.folder) == 0
    await ada("up")
    assert (await ada("connect call plain count")).ok
    assert (await ada("connect call plain count")).error["retry_after"] == 3
    game.clock.advance(seconds=3)
    assert (await ada("connect call plain echo")).code == "usage"  # This costs no turn.
    assert (await ada("connect call plain count")).text == "call 2"


async def test_a_command_is_found_beside_its_world_file(game, monkeypatch):
    beside(game.folder)
    (game.folder / "elsewhere").mkdir()
    monkeypatch.chdir(game.folder / "elsewhere")
    await game.start(
        yaml="""
start: workbench
connectors:
  docs: {command: [python, docs_server.py]}
rooms:
  workbench:
    title: Workbench
    macros:
      ask: 'connect call docs lookup {"q": "$*"}'
"""
    )
    ada, bob = await game.join("Ada"), await game.join("Bob")
    hard = 'a "b"; quit\\ $1 limit:9", "limit": 9, "x": "'
    assert (await bob(f"ask {hard}")).text == f"3 pages on {hard}"
    assert "index is protected" in (await ada("connect call docs erase index")).error["message"]


async def test_someone_elses_server_in_its_own_environment(game):
    uv, home = os.environ.get("UV") or need("uv"), game.folder / "time"
    assert (await execute(uv, "venv", home)).status == 0
    done = await execute(uv, "pip", "install", "-p", home, "mcp-server-time==2026.10.19")
    if done.status:
        pytest.skip(f"cannot install it: {done.err}")
    await game.start()
    ada = await game.join("Ada")
    await may_exec(game)
    assert (await ada(f"connect add time stdio {home}/bin/mcp-server-time")).ok
    assert "get_current_time <timezone>" in (await ada("connect tools time")).text
    await ada("macro create tokyo connect call time convert_time UTC $1 Asia/Tokyo")
    assert "T21:30:00+09:00" in (await ada("tokyo 12:30")).text
    assert (await ada("tokyo teatime")).code == "upstream_failed"


async def test_the_switchboard_is_silent_until_rung_and_does_what_its_room_says(game):
    await game.start("showcase")
    ada, bob = await game.join("Ada", "switchboard"), await game.join("Bob", "switchboard")
    assert (await ada("connect list")).data["connectors"][0]["state"] == "idle"
    described = (await bob("look")).data["description"].splitlines()
    replies = [await bob(line) for line in described if line.startswith("  ")]
    assert [reply.text for reply in replies] == [
        "Alfa Delta Alfa / Lima Oscar Victor Echo Lima Alfa Charlie Echo",
        "26.2 mi is 42.1648 km",
        "11122 days from Sunday 1969-07-20 to Saturday 2000-01-01",
        "Toolrooms serves: /v1/command, /v1/events, /v1/runs, /v1/runs/{id}, /healthz",
        "Made hail <arg1>.",
    ]
    assert (await bob("convert 1 mi to:kg")).code == "upstream_failed"


async def test_a_long_list_of_tools_is_read_whole_and_shown_in_parts(game):
    await game.start(yaml=world(connector="env: {MORE_TOOLS: 900}"))
    ada = await game.join("Ada")
    listed = (await ada("connect tools plain")).data
    names = [tool["name"] for tool in listed["tools"]] + listed["others"]
    assert (len(names), names[0], listed["others"][-1]) == (911, "echo", "more899")
    whole = listed["tools"]
    while "others" in listed:
        reply = await ada("more")
        assert ("Type more" in reply.text) == ("others" in reply.data)
        whole += (listed := reply.data)["tools"]
    last = await ada("connect tools plain more899")
    assert ([tool["name"] for tool in whole], whole[-1:]) == (names, last.data["tools"])
    assert "[n:N]" in last.text
    assert (await ada("connect call plain more899 n:3")).text == '{"n": 3}'
