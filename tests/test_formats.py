"""What a format-1 release stored. Never remake these files: a later format must migrate them.

Both hold one world, written by the server through its verbs. Ada is an admin in the
Library, with an item, a search in the cache and a token. Bob is a time-locked builder who ignores
Cy and has a message waiting. Cy is banned.
"""

import gzip
from pathlib import Path

import httpx
import pytest

from engine.backup import restore
from tests.support.clients import PASSWORD

FIXTURES = Path(__file__).parent / "fixtures"
TOKEN = "tr_588999b1024af3d73ee4a55fc2857e56148809dfe8459e16397d93e9173bc38b"


def from_store(folder):
    folder.mkdir()
    (folder / "data.mdb").write_bytes(gzip.decompress((FIXTURES / "store-1.mdb.gz").read_bytes()))


def from_backup(folder):
    restore(FIXTURES / "backup-1.gz", folder, overwrite=False)


@pytest.mark.parametrize("unpack", [from_store, from_backup])
async def test_format_1_opens_whole(game, tmp_path, unpack):
    unpack(tmp_path / "data")
    await game.start(
        yaml="""
        start: hall
        rooms:
          hall: {title: Hall, items: {lamp: A lamp.}}
          library: {title: Library, tools: [search]}
        """
    )
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert "search tides" in (await ada("trace")).text
    assert (await ada("look")).data["room"] == "library"
    assert (await ada("look me")).data["description"] == "Keeps the café's ledger."
    assert (await ada("inventory")).data["items"] == ["lamp"]
    assert (await ada("set")).data["width"] == "72"
    assert (await ada("cache")).data["caches"][0]["entries"] == 1
    assert [one["role"] for one in (await ada("who")).data["online"]] == ["admin", "builder"]
    assert "see you at noon" in bob.greeting
    assert (await bob("look")).data["asof"] == "2024-11-04T00:00:00Z"
    assert (await bob("ignore")).data["ignoring"] == ["Cy"]
    assert (await ada("revoke Bob world.code")).ok
    cy = await game.wire()
    cy.send(f"connect Cy {PASSWORD}")
    await cy.until("banned")
    async with httpx.AsyncClient(trust_env=False, timeout=30) as web:
        url = f"http://127.0.0.1:{game.server.http_port}/v1/command"
        bearer = {"Authorization": f"Bearer {TOKEN}"}
        assert (await web.post(url, json={"line": "look"}, headers=bearer)).json()["ok"]
