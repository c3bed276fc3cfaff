"""What must not show: keys in addresses, and the insides of closed rooms."""

import gzip

import pytest

from engine.storage.backup import back_up
from engine.text import without_url_secrets
from tests.support.upstream import Answer

WORLD = """
start: hall
everywhere: [web]
rooms:
  hall: {title: Hall, exits: {down: vault, up: {to: loft, role: admin}}, items: {cup: A zinc cup.}}
  vault: {title: Vault, role: admin, items: {key: A zinc key.}, commands: {zinc: "1"}}
  loft: {title: Zinc Loft, items: {bar: A zinc bar.}}
"""


async def test_search_shows_only_what_the_caller_could_go_and_see(game):
    await game.start(yaml=WORLD)
    ada, bob = await game.join("Ada", "vault"), await game.join("Bob")
    await ada("get key")
    assert len((await ada("search zinc")).data["matches"]) == 5
    assert [match["name"] for match in (await bob("search zinc")).data["matches"]] == ["cup"]
    assert "at most 50 words" in (await bob("search " + " ".join(map(str, range(51))))).text


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        (
            "web fetch https://a.org/p?access_token=X&b=1 offset:4",
            "web fetch https://a.org/p?… offset:4",
        ),
        ("web fetch a.org/p#token=X", "web fetch a.org/p#…"),
        ('use {"url": "https://me:X@a.org/?X"}', 'use {"url": "https://…@a.org/?…"}'),
        ("say is it so? wiki C#/Tides#History", "say is it so? wiki C#/Tides#History"),
    ],
)
def test_an_address_is_recorded_without_its_secrets(typed, kept):
    assert without_url_secrets(typed) == kept


async def test_a_key_in_an_address_reaches_no_log_trace_or_backup(game, upstream, capfd, tmp_path):
    page = "<html><title>Tides</title><p>" + "The tide turns twice a day at the quay. " * 30
    upstream.on("tides", Answer(page, headers={"content-type": "text/html"}))
    await game.start(yaml=WORLD, fetch_allow=f"127.0.0.1:{upstream.port}")
    ada = await game.join("Ada")
    assert (await ada(f"web fetch {upstream.base}/tides?access_token=hunter22")).ok
    traced = (await ada("trace last")).text
    await game.stop()
    back_up(game.settings.data, tmp_path / "copy")
    assert b"/tides" in (copy := gzip.decompress((tmp_path / "copy").read_bytes()))
    assert b"hunter22" not in copy and "hunter22" not in traced + "".join(capfd.readouterr())
