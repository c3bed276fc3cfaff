"""What must not show: keys in addresses, and the insides of closed rooms."""

import gzip

import pytest

from tests.support.every_door import DOORS, scout_at
from tests.support.upstream import Answer
from toolrooms.engine.storage.backup import back_up
from toolrooms.engine.text import without_secrets

WORLD = """
name: Workbench
start: hall
everywhere: [web]
rooms:
  hall: {title: Hall, exits: {down: vault, up: {to: loft, role: admin}}, items: {cup: A zinc cup.}}
  vault: {title: Vault, role: admin, items: {key: A zinc key.}, commands: {zinc: "1"}}
  loft: {title: Zinc Loft, items: {bar: A zinc bar.}}
"""


@pytest.mark.parametrize("door", DOORS)
async def test_search_shows_only_what_the_caller_could_go_and_see(game, door):
    async with scout_at(game, door, yaml=WORLD) as (ada, scout):
        for line in ("down", "get key"):
            await ada(line)
        assert len((await ada("search zinc")).data["matches"]) == 5
        assert [match["name"] for match in (await scout("search zinc")).data["matches"]] == ["cup"]
        assert "at most 50 words" in (await scout("search " + " ".join(map(str, range(51))))).text


async def test_readiness_names_nothing_inside_a_room_for_members(game):
    rooms = "{hall: {title: Hall}, den: {title: Den, members: [Ada], agents: {Mole: You dig.}}}"
    await game.start(yaml=f"start: hall\nrooms: {rooms}")
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert ["Mole" in str(await one("readiness")) for one in (ada, bob)] == [True, False]


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        (
            "web fetch https://a.org/p?access_token=X&b=1 offset:4",
            "web fetch https://a.org/p?… offset:4",
        ),
        ("web fetch a.org/p;jsessionid=X", "web fetch a.org/p;…"),
        (f"look tr_{'0f' * 32}", "look tr_…"),
        ("web fetch a.org/p#token=X", "web fetch a.org/p#…"),
        ('use {"url": "https://me:X@a.org/?X"}', 'use {"url": "https://…@a.org/?…"}'),
        ("say is it so? wiki C#/Tides#History", "say is it so? wiki C#/Tides#History"),
    ],
)
def test_a_line_is_recorded_without_its_secrets(typed, kept):
    assert without_secrets(typed) == kept


@pytest.mark.parametrize("door", DOORS)
async def test_a_key_in_an_address_reaches_no_log_trace_or_backup(
    game, upstream, capfd, tmp_path, door
):
    page = "<html><title>Tides</title><p>" + "The tide turns twice a day at the quay. " * 30
    upstream.on("tides", Answer(page, headers={"content-type": "text/html"}))
    url, allow = f"{upstream.base}/tides?access_token=hunter22", f"127.0.0.1:{upstream.port}"
    async with scout_at(game, door, yaml=WORLD, fetch_allow=allow, log_level="debug") as (_, scout):
        assert (await scout(f"web fetch {url}")).ok
        assert not (await scout(f"web fetch {url.replace('tides', 'absent')}")).ok
        if door == "http":
            assert (await scout("web fetch", {"url": url})).ok
        traced = (await scout("trace")).text + (await scout("trace last")).text
    await game.stop()
    back_up(game.settings.data, tmp_path / "copy")
    assert b"/tides" in (copy := gzip.decompress((tmp_path / "copy").read_bytes()))
    assert b"hunter22" not in copy and "hunter22" not in traced + "".join(capfd.readouterr())
