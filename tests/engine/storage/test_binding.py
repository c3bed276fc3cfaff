"""Which store a world gets, and which one the commands that open no world use."""

import gzip
import shutil
from pathlib import Path

import pytest

from tests.support.process import ROOT, toolrooms
from toolrooms import Server, SetupError, WorldSpec, load_settings
from toolrooms.engine.storage.backup import back_up, restore
from toolrooms.world.session import Session

PRIVATE = """
start: hall
rooms:
  hall: {title: Hall, exits: {up: den}}
  den: {title: Den, tools: [board], members: [ada]}
"""
PUBLIC = PRIVATE.replace(", members: [ada]", "")
SECRET = "the key is under the mat"


class Quiet(Session):
    door = "test"

    def deliver(self, event):
        pass


async def play(world, line, **flags):
    """The reply to a line typed in the den, with no --data unless it is given."""
    spec = world if isinstance(world, WorldSpec) else None
    async with Server(load_settings(world=None if spec else world, **flags), spec) as server:
        server.world.attach(session := Quiet(await server.world.accounts.operator()))
        await server.dispatcher.run(session, "goto den")
        return (await server.dispatcher.run(session, line)).text


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def in_python(title="Den", **keys):
    return WorldSpec(start="den", rooms={"den": {"title": title, "tools": ["board"]}}, **keys)


@pytest.fixture
async def team():
    assert "Kept" in await play(write("team.yaml", PRIVATE), f"note {SECRET}")


@pytest.mark.parametrize("text", [PUBLIC, PRIVATE], ids=["unrelated", "a copy"])
@pytest.mark.parametrize("name", ["other.yaml", "elsewhere/team.yaml"])
async def test_another_file_gets_a_folder_of_its_own_and_keeps_it(team, name, text):
    assert SECRET not in await play(write(name, text), "board")
    await play(name, "note second world")
    assert "second world" in await play(name, "board")
    first = await play("team.yaml", "board")
    assert SECRET in first and "second world" not in first
    assert [one.name for one in Path("data/worlds").iterdir()] == [Path(name).stem]


async def test_an_unrelated_file_does_not_inherit_from_a_deleted_one(team):
    Path("team.yaml").unlink()
    assert SECRET not in await play(write("other.yaml", PUBLIC), "board")


@pytest.mark.parametrize("world", ["other.yaml", "default", in_python()])
async def test_a_named_folder_is_refused_to_another_world(team, world):
    write("other.yaml", PUBLIC)
    with pytest.raises(SetupError, match=r"(?s)--world \S+team.yaml.*toolrooms unbind --data data"):
        await play(world, "board", data="data")
    assert SECRET in await play("team.yaml", "board", data="data")


async def test_a_file_may_be_edited_and_renamed(team):
    write("team.yaml", f"name: New Name{PUBLIC}  loft: {{title: Loft}}")
    assert SECRET in await play("team.yaml", "board")
    Path("team.yaml").rename("crew.yaml")
    assert SECRET in await play("crew.yaml", "board")
    assert SECRET not in await play(write("team.yaml", PUBLIC), "board")


async def test_a_file_renamed_and_edited_at_once_gets_its_store_back_by_unbind(team):
    Path("team.yaml").unlink()
    refused = await toolrooms("run", "--world", write("crew.yaml", PUBLIC), "--data", "data", "l")
    assert refused.status == 2
    assert (await toolrooms(*refused.err.split("run: toolrooms")[1].split())).status == 0
    assert SECRET in await play("crew.yaml", "board")


async def test_the_project_may_be_moved_and_then_edited(monkeypatch, tmp_path):
    monkeypatch.chdir(Path(write("old/team.yaml", PRIVATE)).parent)
    await play("team.yaml", f"note {SECRET}")
    monkeypatch.chdir(shutil.move(tmp_path / "old", tmp_path / "new"))
    assert SECRET in await play(write("team.yaml", PUBLIC), "board")


async def test_a_backup_restored_elsewhere_opens_for_its_world_alone(team):
    back_up(Path("data"), Path("copy"))
    restore(Path("copy"), Path("var/lib/store"), overwrite=False)
    with pytest.raises(SetupError, match="another world"):
        await play(write("etc/other.yaml", PUBLIC), "board", data="var/lib/store")
    assert SECRET in await play(write("etc/world.yaml", PRIVATE), "board", data="var/lib/store")


@pytest.mark.parametrize("keys", [{}, {"name": "Team"}])
async def test_a_world_made_in_python_may_be_edited(keys):
    await play(in_python(**keys), f"note {SECRET}")
    assert SECRET in await play(in_python("Snug", **keys), "board")
    assert SECRET not in await play(in_python("Snug", name="Rivals"), "board")


async def test_one_world_may_be_opened_from_its_file_and_from_python():
    file = write("w.yaml", "start: den\nrooms: {den: {title: Den, tools: [board]}}")
    await play(file, f"note {SECRET}")
    assert SECRET in await play(in_python(), "board")
    assert SECRET in await play(write(file, PUBLIC), "board")


async def test_a_store_of_release_0_1_binds_on_first_use():
    stored = ROOT / "tests/fixtures/release-0.1/store.mdb.gz"
    Path("data").mkdir()
    Path("data/data.mdb").write_bytes(gzip.decompress(stored.read_bytes()))
    assert "Ada" in await play(write("team.yaml", PRIVATE), "build history")
    assert "Ada" not in await play(write("other.yaml", PUBLIC), "build history")


@pytest.mark.parametrize(
    "command", ["account add Scout --agent", "backup copy", "restore --force copy", "unbind"]
)
async def test_with_two_worlds_a_command_says_which_folder_to_name(team, command):
    await play(write("other.yaml", PUBLIC), "look")
    done = await toolrooms(*command.split())
    assert done.status == 2
    assert "--data data  for" in done.err and "--data data/worlds/other  for" in done.err


async def test_the_world_setting_chooses_the_folder(team):
    await play(write("other.yaml", PUBLIC), "look")
    done = await toolrooms("backup", "copy", env={"TOOLROOMS_WORLD": "other.yaml"})
    assert "from data/worlds/other to" in done.out


@pytest.mark.parametrize(
    "command",
    [
        "account token Ada",
        "account grant Operator admin",
        "backup copy",
        "unbind",
        "mcp --data data --account Ada",
    ],
)
async def test_a_command_in_the_wrong_folder_makes_nothing(command, tmp_path):
    done = await toolrooms(*command.split())
    assert done.status == 2 and "no world in data" in done.err
    assert not any(tmp_path.iterdir())


async def test_a_backup_replaces_only_its_own_store_s(team):
    back_up(Path("data"), Path("copy"))
    good = Path("copy").read_bytes()
    await play("team.yaml", "look", data="empty")
    with pytest.raises(SetupError, match="another world"):
        back_up(Path("empty"), Path("copy"))
    assert Path("copy").read_bytes() == good
    restore(Path("copy"), Path("moved"), overwrite=False)
    assert back_up(Path("moved"), Path("copy")).records


async def test_so_does_a_backup_of_release_0_1(team):
    old = Path(shutil.copy(ROOT / "tests/fixtures/release-0.1/backup.gz", "copy"))
    with pytest.raises(SetupError, match="another world"):
        back_up(Path("data"), old)
    restore(old, Path("upgraded"), overwrite=False)
    assert back_up(Path("upgraded"), old).records


async def test_a_renamed_room_says_what_it_leaves_behind(game):
    world = PUBLIC.replace("[board]", "[board], commands: {n: \"await ctx.store.set('n', 1)\"}")
    await game.start(yaml=world)
    ada = await game.join("Ada", "den")
    assert (await ada(f"note {SECRET}")).ok and (await ada("n")).ok
    assert "left behind" not in (await ada("build reload")).text
    write("world.yaml", world.replace("den", "snug"))
    said = (await ada("build reload")).text
    assert "board of den is left behind (entries: 1)" in said and "scripts of den" in said
    await game.stop()
    started = await toolrooms("run", "--world", "world.yaml", "--data", "data", "look")
    assert "give the room its old id, den" in started.err
    write("world.yaml", world)
    assert SECRET in await play("world.yaml", "board")


async def test_a_binding_of_format_1_is_read():
    stored = ROOT / "tests/fixtures/bound-1.mdb.gz"
    Path("data").mkdir()
    Path("data/data.mdb").write_bytes(gzip.decompress(stored.read_bytes()))
    assert SECRET not in await play(write("other.yaml", PUBLIC), "board")
    assert SECRET in await play(write("team.yaml", PUBLIC), "board")


async def test_a_room_destroyed_on_purpose_is_not_reported(game):
    await game.start(yaml=PUBLIC)
    ada = await game.join("Ada", "den")
    for line in (f"note {SECRET}", "goto hall", "build destroy den"):
        assert (await ada(line)).ok
    assert "left behind" not in (await ada("build reload")).text
