import json

import pytest

from tests.support.mcp_servers import PLAIN, over_http
from toolrooms.engine.failures import SetupError


def desktop(base):
    servers = {
        "My Notes": {
            "command": "python",
            "args": ["-S", PLAIN],
            "env": {"N": 3},
            "alwaysAllow": [],
        },
        "far": {"type": "http", "url": f"{base}/mcp", "headers": {"X-Key": "far-key"}},
        "off": {"command": "nothing", "disabled": True},
        "private": {"serverUrl": "http://127.0.0.1:1/mcp", "timeless": True},
    }
    return f'// Ours.\r\n{{"mcpServers": {json.dumps(servers, indent=2)},\r\n}}'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_world_takes_connectors_from_a_desktop_clients_file(game, upstream, encoding):
    upstream.on("mcp", over_http)
    (game.folder / "mcp.json").write_text(desktop(upstream.base), encoding)
    await game.start(yaml="start: a\nconnectors_from: mcp.json\nrooms: {a: {title: A}}")
    ada = await game.join("Ada")
    listed = (await ada("connect list")).data["connectors"]
    assert [one["name"] for one in listed] == ["far", "my-notes", "private"]
    assert (await ada("connect call my-notes self")).data["structured"]["env"]["N"] == "3"
    assert (await ada("connect call far count")).ok
    assert upstream.seen()[0].headers["x-key"] == "far-key"
    assert not game.server.world.layout.spec.connectors["private"].timeless
    assert "far-key" not in (await ada("build export")).text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"mcpServers": {"a" 1}}', "not valid JSON near line 2"),
        ("{}", "no `mcpServers`"),
        ('{"servers": {"a": {"args": []}}}', "a cannot be used: it needs a `url`"),
    ],
)
async def test_a_bad_file_is_named(game, text, cause):
    (game.folder / "mcp.json").write_text(text)
    with pytest.raises(SetupError, match=f"world.yaml:2: mcp.json: .*{cause}"):
        await game.start(yaml="start: a\nconnectors_from: mcp.json\nrooms: {a: {title: A}}")


async def test_import_keeps_every_gate(game, upstream):
    (file := game.folder / "mcp.json").write_text(desktop(upstream.base))
    await game.start(fetch_allow=[f"127.0.0.1:{upstream.port}"])
    ada, bob = await game.join("Ada"), await game.join("Bob")
    await ada("grant Bob builder")
    assert (await bob(f"connect import {file}")).code == "denied"
    first = (await ada(f"connect import {file}")).data
    assert first["added"] == ["far"]
    assert "shell.exec" in first["refused"]["my-notes"]
    assert "not a public address" in first["refused"]["private"]
    await game.server.world.change(game.server.world.entity("Ada"), gates=["shell.exec"])
    assert (await ada(f"connect import {file}")).data["added"] == ["my-notes"]
    for headers, ok in [({"a": "${HOME}"}, False), ({"a": "b"}, True)]:
        pasted = {"mcpServers": {"his": {"url": upstream.base, "headers": headers}}}
        assert (await bob(f"connect import {json.dumps(pasted)}")).ok == ok


async def test_an_editors_variables_defaults_and_env_file(game, monkeypatch):
    monkeypatch.setenv("SET_HERE", "given")
    env = {"A": "${UNSET_HERE:-usual}", "B": "${SET_HERE:-usual}", "C": "${workspaceFolder}${/}x"}
    entry = {"command": "python", "args": ["-S", PLAIN], "env": env}
    servers = {
        "a": entry | {"envFile": "${workspaceFolder}/a.env"},
        "b": entry | {"envFile": "missing.env"},
    }
    (game.folder / ".vscode").mkdir()
    (game.folder / ".vscode/mcp.json").write_text(json.dumps({"servers": servers}))
    (game.folder / "a.env").write_text('A=loses\r\nD="from file"\r\nMY_TOKEN=0123456789\r\n')
    await game.start(yaml="start: a\nconnectors_from: .vscode/mcp.json\nrooms: {a: {title: A}}")
    ada = await game.join("Ada")
    got = (await ada("connect call a self")).data["structured"]["env"]
    wanted = ["usual", "given", f"{game.folder}/x", "from file", "[key]"]
    assert [got[name] for name in ("A", "B", "C", "D", "MY_TOKEN")] == wanted
    missing = await ada("connect call b self")
    assert missing.code == "unconfigured" and "missing.env" in missing.text
    assert "0123456789" not in (await ada("build export")).text


@pytest.mark.parametrize(
    "switch", [{"disabledTools": ["echo"]}, {"excludeTools": ["echo"]}, {"includeTools": ["count"]}]
)
async def test_a_tool_that_the_file_switches_off_is_off_by_every_route(game, switch):
    server = {"command": "python", "args": ["-S", PLAIN], **switch}
    (game.folder / "mcp.json").write_text(json.dumps({"mcpServers": {"plain": server}}))
    room = {
        "title": "A",
        "tools": [{"use": "mcp", "connector": "plain"}],
        "connectors": ["plain"],
        "commands": {"ask": "await ctx.call('plain', 'echo', {'q': 'a'})"},
    }
    world = {"start": "a", "connectors_from": "mcp.json", "rooms": {"a": room}}
    await game.start(yaml=json.dumps(world))
    ada = await game.join("Ada")
    assert "echo" not in (await ada("connect tools plain")).text
    assert (await ada("count")).ok
    for line in ("echo a", "connect call plain echo a", "ask"):
        assert not (await ada(line)).ok
