import asyncio
import gzip
import os
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.process import toolrooms
from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.backup import back_up, restore, verify
from toolrooms.engine.storage.store import Store


def make_store(folder, *records):
    with closing(Store(folder)) as store:
        for key, value in records:
            store.submit(lambda txn, key=key, value=value: txn.put(key, value)).result()
    return folder


def contents(folder):
    with closing(Store(folder)) as store:
        return dict(store.items(()))


@pytest.fixture
def saved(tmp_path):
    back_up(make_store(tmp_path / "source", (("note", "a"), "kept")), tmp_path / "saved")
    return tmp_path / "saved"


async def test_a_backup_of_a_busy_server_is_consistent_and_private(ada, game, tmp_path):
    await ada("describe A keeper of copies.")
    store = game.server.world.store

    async def churn():
        for n in range(10**9):
            filler = (("filler", str(n % 100)), os.urandom(250_000))  # It outgrows the first map.
            pairs = [(("a",), n), filler, (("z",), n)]
            await store.write(lambda txn, pairs=pairs: [txn.put(*pair) for pair in pairs])
            await asyncio.sleep(0.005)

    writing = asyncio.create_task(churn())
    done = await toolrooms("backup", "--data", "data", "copy")
    writing.cancel()
    assert done.status == 0, done.err
    refused = await toolrooms("restore", "--data", "data", "--force", "copy")
    assert refused.status == 2 and "in use" in refused.err
    assert (await toolrooms("restore", "--data", "new", "copy")).status == 0
    for path in (Path("copy"), Path("new"), *Path("new").iterdir(), *Path("data").iterdir()):
        assert not path.stat().st_mode & 0o077, path
    found = contents(Path("new"))
    assert found[("a",)] == found[("z",)] > 0
    await game.start(data=tmp_path / "new")
    assert "keeper of copies" in (await (await game.join("Ada"))("look me")).text


def test_a_world_is_replaced_only_when_told_and_is_then_kept(saved, tmp_path):
    folder = make_store(tmp_path / "w", (("note", "b"), "old"))
    before = (folder / "data.mdb").read_bytes()
    with pytest.raises(SetupError, match="--force"):
        restore(saved, folder, overwrite=False)
    assert (folder / "data.mdb").read_bytes() == before
    restore(saved, folder, overwrite=True)
    assert contents(folder) == contents(tmp_path / "source")
    assert (folder / "data.mdb.replaced").read_bytes() == before


def test_a_store_too_damaged_to_open_can_be_replaced(saved, tmp_path):
    (tmp_path / "w").mkdir()
    (tmp_path / "w/data.mdb").write_bytes(b"rubble" * 2000)
    with pytest.raises(SetupError, match="No backup was made"):
        back_up(tmp_path / "w", tmp_path / "out")
    restore(saved, tmp_path / "w", overwrite=True)
    assert contents(tmp_path / "w")["note", "a"] == "kept"


def test_every_cut_and_every_changed_byte_is_caught(saved, tmp_path):
    whole = saved.read_bytes()
    body = whole.index(b"\0", 10) + 1  # Before it are gzip's own time stamp and file name.
    cuts = [whole[:n] for n in range(len(whole))]
    flips = [whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(body, len(whole))]
    for spoiled in (*cuts, *flips, whole + b"more", gzip.compress(gzip.decompress(whole)[:-1])):
        saved.write_bytes(spoiled)
        with pytest.raises(SetupError, match=r"damaged|not a Toolrooms backup"):
            restore(saved, tmp_path / "w", overwrite=True)
    assert not (tmp_path / "w").exists()


def test_a_newer_backup_is_refused(tmp_path):
    back_up(make_store(tmp_path / "w", (("meta", "format"), 99)), tmp_path / "out")
    with pytest.raises(SetupError, match="newer release"):
        verify(tmp_path / "out")


def test_damage_never_replaces_a_good_backup_unless_it_is_only_cache(saved, tmp_path):
    good = saved.read_bytes()
    for table in ("entity", "cache"):
        restore(saved, tmp_path / table, overwrite=False)
        file = make_store(tmp_path / table, ((table, "x"), "precious")) / "data.mdb"
        file.write_bytes(file.read_bytes().replace(b"precious", b"previous"))
    with pytest.raises(SetupError, match="entity/x"):
        back_up(tmp_path / "entity", saved)
    assert saved.read_bytes() == good and not list(tmp_path.glob(".backup-*"))
    assert back_up(tmp_path / "cache", saved).skipped == 1


@pytest.mark.parametrize(
    ("folder", "file", "cause"),
    [
        ("absent", "out", "no world in"),
        ("source", "source/data.mdb", "not a backup"),
        ("source", "source", "not a backup"),
        ("source", "absent/out", "No such file"),
    ],
)
def test_a_wrong_path_is_named(saved, folder, file, cause):
    with pytest.raises(SetupError, match=cause):
        back_up(Path(folder), Path(file))


def test_a_folder_made_by_hand_becomes_private(tmp_path):
    (tmp_path / "w").mkdir(mode=0o755)
    assert make_store(tmp_path / "w").stat().st_mode & 0o777 == 0o700


def test_a_second_forced_restore_keeps_what_the_first_replaced(saved, tmp_path):
    folder = make_store(tmp_path / "w", (("note", "b"), "old"))
    before = (folder / "data.mdb").read_bytes()
    kept = [restore(saved, folder, overwrite=True).replaced for _ in range(2)]
    assert kept[0].read_bytes() == before and kept[1].name == "data.mdb.replaced-2"
