import asyncio
import os
import resource
import signal

import httpx
import lmdb
import pytest

from tests.support.clients import Player
from tests.support.process import serving, toolrooms
from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.store import FIRST_MAP_BYTES, Store


async def test_the_map_grows_and_long_keys_work(tmp_path):
    store, blob = Store(tmp_path), os.urandom(FIRST_MAP_BYTES // 4)
    await asyncio.gather(*(store.put(("t", str(n) * 999), blob) for n in range(9)))
    store.close()
    store = Store(tmp_path)
    assert all(store.get(("t", str(n) * 999)) == blob for n in range(9))
    store.close()


async def test_a_change_that_fails_leaves_nothing_and_spares_its_group(tmp_path):
    def half(txn):
        txn.put(("t", "half"), 1)
        raise KeyError

    store = Store(tmp_path)
    failed, _ = await asyncio.gather(
        store.write(half), store.put(("t", "ok"), 2), return_exceptions=True
    )
    assert isinstance(failed, KeyError) and store.items(("t",)) == [(("t", "ok"), 2)]
    store.close()


async def test_a_newer_format_is_refused_untouched(tmp_path):
    store = Store(tmp_path)
    await store.put(("meta", "format"), 99)
    store.close()
    before = (tmp_path / "data.mdb").read_bytes()
    with pytest.raises(SetupError, match="format 99"):
        Store(tmp_path)
    assert (tmp_path / "data.mdb").read_bytes() == before


async def test_a_damaged_record_is_named(ada, game):
    await game.stop()
    with lmdb.open(str(game.settings.data)) as env, env.begin(write=True) as txn:
        txn.put(b"entity\0ada", txn.get(b"entity\0ada").replace(b"library", b"librarx"))
    done = await toolrooms("run", "--data", game.settings.data, "look")
    assert done.status == 2 and "entity/ada" in done.err and "Traceback" not in done.err


@pytest.mark.parametrize("keep", [100, 8192])
async def test_a_cut_file_is_an_error_and_no_crash(ada, game, keep):
    await game.stop()
    os.truncate(game.settings.data / "data.mdb", keep)
    done = await toolrooms("run", "--data", game.settings.data, "look")
    assert done.status == 2 and "damaged" in done.err


async def test_acknowledged_changes_survive_kill_9_and_a_second_server_is_refused(tmp_path):
    async with serving(tmp_path / "w") as server:
        ada = await Player.join(server.telnet_port, "Ada")
        second = await toolrooms("serve", "--data", tmp_path / "w")
        assert second.status == 2 and "in use" in second.err
        for line in ("east", "get lamp", "set width 60", "describe Tall.", "goto library"):
            assert (await ada(line)).ok
        server.kill()
    async with serving(tmp_path / "w") as server:
        ada = await Player.join(server.telnet_port, "Ada", "connect")
        assert (await ada("look")).data["room"] == "library"
        assert (await ada("i")).data["items"] == ["brass lamp"]
        assert (await ada("set")).data["width"] == "60"
        assert "Tall." in (await ada("look me")).text


async def health(server):
    async with httpx.AsyncClient() as client:
        return (await client.get(f"http://127.0.0.1:{server.http_port}/healthz")).status_code


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
async def test_a_full_disk_refuses_the_change_and_recovers(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # The size limit would cut it short.
    async with serving(tmp_path / "w") as server:
        ada = await Player.join(server.telnet_port, "Ada")
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (8192, -1))
        refusal = await ada("north")
        assert "disk is full" in refusal.text and (await ada("look")).data["room"] == "workbench"
        assert await health(server) == 503 and "nothing can be saved" in server.log()
        assert "disk is full" in (await ada("readiness")).text
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (-1, -1))
        assert await health(server) == 200
        assert (await ada("north")).ok


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_signals_stop_it_cleanly(tmp_path, number):
    async with serving(tmp_path / "w") as server:
        ada = await Player.join(server.telnet_port, "Ada")
        server.send_signal(number)
        await ada.wire.rest()
        assert await server.wait() == 0 and "Traceback" not in server.log()
