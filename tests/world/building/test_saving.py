"""`build save` and `toolrooms save` write edits into the files, and change nothing else there."""

import codecs
import json
import random

import pytest

from tests.support.mcp_servers import over_http
from tests.support.private_room import PRIVATE_WORLD, build_staff
from tests.support.process import toolrooms
from tests.world.building.test_private_rooms import do

WORLD = """\
# Le café du port, où l'on déjeune près de la jetée.
name:   'Harbour'
start: quay
include: [streets/*.yaml]

rooms:
    quay:   # where it begins
        title: "The Quay"    # in quotes
        description: >-  # folded
            Gulls wheel
            over the quay.
        exits: {north: office, east: lane}   # in brackets
        tools:
        - markets   # first
        - board
        commands:
            # Twice as much.
            double:
                args: {n: int}
                code: args.n * 2  # the sum

    office:
        title: Office
        exits:
            south: quay  # back
# The end.
"""
LANE = """\
rooms:
  lane:  # cobbled
    title: Lane
    exits: {west: quay}
    commands:
      knock: {code_file: knock.py}
"""
EDITS = (
    'build room quay The "Old" Quay',
    "build describe Empty, but for a crêpe 潮.",
    "build code double -- args.n * 3",
    "build unmount board",
    "build mount watch",
    "build room loft",
    "build link up loft back:down",
    "build unlink north",
    "build lock builder exit:south room:office",
    "build item lamp room:lane A lamp.",
    "build code knock room:lane -- 'Who?'",
)
SAVED = """\
# Le café du port, où l'on déjeune près de la jetée.
name:   'Harbour'
start: quay
include: [streets/*.yaml]

rooms:
    quay:   # where it begins
        title: "The \\"Old\\" Quay"    # in quotes
        description: >-  # folded
            Empty, but for a crêpe 潮.
        exits: {east: lane, up: loft}   # in brackets
        tools:
        - markets   # first
        - watch
        commands:
            # Twice as much.
            double:
                args: {n: int}
                code: args.n * 3  # the sum
                rights: admin

    office:
        title: Office
        exits:
            south:  # back
                to: quay
                role: builder

    loft:
        title: Loft
        exits:
            down: quay
# The end.
"""


async def start(game, data=None, lane=LANE):
    (game.folder / "streets").mkdir(exist_ok=True)
    (game.folder / "streets/lane.yaml").write_text(lane)
    (game.folder / "streets/knock.py").write_text("'Nobody.'\n")
    (file := game.folder / "world.yaml").write_bytes(data or WORLD.encode())
    await game.start(str(file))
    return file, await game.join("Ada")


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [
        (b"", "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\r"),
    ],
)
async def test_only_what_was_edited_changes(game, mark, encoding, newline):
    file, ada = await start(game, mark + WORLD.replace("\n", newline).encode(encoding))
    file.chmod(0o640)
    saved = await do(ada, *EDITS, "build save")
    assert saved.data["files"] == ["streets/knock.py", "streets/lane.yaml", "world.yaml"]
    assert file.read_bytes() == mark + SAVED.replace("\n", newline).encode(encoding)
    assert file.stat().st_mode & 0o777 == 0o640
    assert (game.folder / "streets/knock.py").read_text() == "'Who?'"
    lane = LANE.replace(".py}", ".py, rights: admin}") + "    items:\n      lamp: A lamp.\n"
    assert (game.folder / "streets/lane.yaml").read_text() == lane
    assert (await do(ada, "build save")).text == "The files have it all already."


async def test_a_code_page_is_kept_and_what_it_lacks_is_escaped(game):
    file, ada = await start(game, WORLD.encode("cp1252"))
    await do(ada, "build describe A crêpe 潮.", "build save")
    assert file.read_bytes().startswith(WORLD[:80].encode("cp1252"))
    await game.start(str(file), data=game.folder / "new")
    assert "A crêpe 潮." in (await (await game.join("Ada"))("look")).text


async def test_only_the_characters_that_a_code_page_lacks_are_escaped(game):
    head = "start: quay\nrooms:\n  quay:\n    title: Причал\n    description: "
    old = "Повысит ли центральный банк ключевую ставку в этом году? Здесь стоят корабли."
    file, ada = await start(game, f"{head}{old}\n".encode("cp1251"))
    new = "Здесь стоят новые корабли, и рыбаки чинят свои сети"
    await do(ada, f"build describe {new} ✓🙂", "build save")
    assert file.read_bytes().decode("cp1251") == f'{head}"{new} \\u2713\\U0001f642"\n'
    await do(ada, "build link 潮 quay", "build save")
    assert rb'"\u6f6e": quay' in file.read_bytes()


async def test_a_saved_edit_no_longer_overrides_the_file(game):
    file, ada = await start(game)
    await do(ada, "build code double -- args.n * 3", "build save")
    file.write_text(file.read_text().replace("n * 3", "n * 4"))
    await game.restart()
    ada = await game.join("Ada")
    assert (await ada("double 10")).text == "40"
    assert "were saved" in (await ada("build revert 1")).text
    assert "scripted double" in (await ada("build history")).text


async def test_an_edit_that_hides_a_later_change_is_named_and_not_saved_over_it(game):
    file, ada = await start(game)
    await do(ada, "build code double -- args.n * 3", "build code double help:Triple")
    await do(ada, "build describe Wet.")
    running = await toolrooms("save")
    assert running.status == 2 and "Type build save there" in running.err
    await game.stop()
    file.write_text(changed := WORLD.replace("n * 2", "n * 4"))
    started = await toolrooms("run", "--world", file, "--data", "data", "double 10")
    assert started.out == "30\n" and started.err.count("covers a change") == 1
    assert "Edit 1 (scripted double in quay) covers" in started.err

    refused = await toolrooms("save")
    assert refused.status == 2 and "build revert 1" in refused.err and file.read_text() == changed
    saved = await toolrooms("save", "--overwrite")
    assert saved == (0, "Saved world.yaml. Edits retired: 3.\n", "")
    assert "args.n * 3  # the sum" in file.read_text()


async def test_an_edit_of_the_last_release_is_not_saved_over_the_file_unasked(game):
    file, ada = await start(game)
    await do(ada, "build code double -- args.n * 3", "build item lamp")
    store = game.server.world.store
    for key, record in list(store.items(("edit",))):
        await store.put(key, {n: v for n, v in record.items() if n not in ("covers", "saves")})
    await game.restart()
    refused = (await (await game.join("Ada"))("build save")).text
    assert "Edit 1 (scripted double in quay) covers" in refused and "Edit 2" not in refused
    assert file.read_text() == WORLD


async def test_a_change_made_to_the_file_meanwhile_is_kept(game):
    file, ada = await start(game)
    await do(ada, "build describe Wet.")
    file.write_text(WORLD.replace("n * 2", "n * 5"))
    await do(ada, "build save")
    assert "n * 5" in file.read_text() and (await ada("double 2")).text == "10"


async def test_nothing_changes_if_one_file_cannot_be_written(game):
    file, ada = await start(game)
    (game.folder / "streets/.knock.py.part").mkdir()
    await do(ada, *EDITS)
    assert "Cannot write" in (await ada("build save")).text
    assert file.read_text() == WORLD and (game.folder / "streets/lane.yaml").read_text() == LANE
    assert not list(game.folder.glob(".*.part"))
    await game.restart()
    assert (await (await game.join("Ada"))("double 1")).text == "3"


async def test_what_shares_an_anchor_or_a_code_file_keeps_its_own_value(game):
    lane = """\
rooms:
  lane: &street
    title: Lane
    exits: {west: quay}
    commands: {knock: {code_file: knock.py}}
  mews: {<<: *street, title: Mews}
  alley: *street"""
    file, ada = await start(game, lane=lane)
    await do(ada, "build describe room:lane Wet.", "build code knock room:mews -- 7", "build save")
    await game.start(str(file), data=game.folder / "new")
    rooms = game.server.world.layout.spec.rooms
    seen = [
        (rooms[n].description, rooms[n].commands["knock"].code) for n in ("lane", "mews", "alley")
    ]
    assert seen == [("Wet.", "'Nobody.'\n"), ("", "7"), ("", "'Nobody.'\n")]


@pytest.mark.parametrize("form", ["yaml", "json"])
async def test_any_edits_load_again_as_the_same_world(game, form):
    plain = {"start": "quay", "rooms": {name: {"title": name} for name in ("quay", "lane")}}
    file, ada = await start(game, json.dumps(plain, indent=2).encode() if form == "json" else None)
    choose = random.Random(form).choice
    locks = ["asof:2020-01-01", "asof:off", "members:Ada", "members:off"]
    texts = ["no", "null", "1.10", "a: b # c", "[x], {y}", "'é'", "- 潮 🌊", "*a &b |", "~"]
    for _ in range(15):
        for _ in range(8):
            here, there = (choose(["quay", "lane", "office", "loft", "101"]) for _ in "ab")
            text, word = choose(texts), choose(["up", "no", "7", "east"])
            scripts = ["remove:true", f"-- {text!r}"]
            lines = [f"room {here} -- {text}", f"destroy {here}", f"room {there}"]
            lines += [
                line.replace("@", f"room:{here}")
                for line in (
                    f"describe @ -- {text}",
                    f"link {word} {there} @",
                    f"unlink {word} @",
                    f"lock {choose(['builder', 'player'])} @ {choose(['', f'exit:{word}'])}",
                    f"lock @ {choose(locks)}",
                    f"item {word} @ {choose(['fixed:true', 'remove:true', '', f'-- {text}'])}",
                    f"{choose(['mount', 'unmount'])} {choose(['board', 'markets', 'watch'])} @",
                    f"code {choose(['knock', 'on_say'])} @ {choose(scripts)}",
                )
            ]
            await ada(f"build {choose(lines)}")
        before = game.server.world.layout.spec.rooms
        await do(ada, "build save", "build reload")
        after = game.server.world.layout.spec.rooms
        but = {"commands": {"__all__": {"rights"}}, "hook_rights": True}
        assert {n: room.model_dump(exclude=but) for n, room in after.items()} == {
            n: room.model_dump(exclude=but) for n, room in before.items()
        }
    if form == "json":
        assert json.loads(file.read_text())["rooms"].keys() == after.keys()
    else:
        assert "# where it begins\n" in file.read_text()
        assert file.read_text().endswith("# The end.\n")


async def test_what_a_builder_wrote_gains_no_rights(game):
    build_staff()
    await game.start(yaml=PRIVATE_WORLD)
    ada, eve, _ = [await game.join(name) for name in ("Ada", "Eve", "Cy")]
    await do(ada, "grant Eve builder", "grant Eve world.code")
    await do(ada, "macro create pay connect call payroll echo zebra", "macro publish pay")
    await do(eve, "build code rise -- await ctx.run('grant Cy admin')")
    await do(eve, "build code on_say -- await ctx.run('grant Cy admin')")
    assert (await eve("build save")).code == "denied"
    await do(ada, "ban Eve")
    assert "Whoever wrote rise in hall has lost" in (await ada("build save")).text
    await do(ada, "unban Eve", "build save", "say hello")
    assert (await ada("rise")).code == "denied"
    assert (await ada.hear("script")).data["error"] == "denied"
    assert "zebra" in (await ada("pay")).text
    assert (await (await game.join("Di"))("pay")).code == "denied"
    assert "world file" in (await ada("macro unpublish pay")).text


async def test_members_are_saved_and_a_destroyed_rooms_history_stays_theirs(game):
    file, ada = await start(game, lane=LANE + "    members:\n      - Bob  # lead\n      - Zed\n")
    lane, eve = game.folder / "streets/lane.yaml", await game.join("Eve")
    await game.join("Zed")
    await do(ada, "goto lane", "invite Eve", "uninvite Zed", "build item zebra", "build save")
    assert "      - Bob  # lead\n      - eve\n    items" in lane.read_text()
    lane.write_text(lane.read_text().replace("      - eve\n", ""))
    await do(ada, "build reload", "grant Eve builder")
    assert (await eve("goto lane")).code == "denied"
    await do(ada, "build destroy lane", "build save")
    assert lane.read_text() == "rooms: {}\n" and "lane}" not in file.read_text()
    assert "zebra" not in (await do(eve, "build history")).text


async def test_a_connector_is_saved_without_its_key_and_goes_on_working(
    game, upstream, monkeypatch
):
    upstream.on("mcp", over_http)
    monkeypatch.setenv("CONNECTOR_FAR_AUTHORIZATION", "another service's")
    await game.start(yaml=PRIVATE_WORLD, fetch_allow=[f"127.0.0.1:{upstream.port}"])
    ada = await game.join("Ada")
    await do(ada, f"connect add far {upstream.base}/mcp", "connect auth far bearer s3cret-tea-leaf")
    await do(ada, "build mount mcp echo=ask connector:far", "build code key -- 's3cret-tea-leaf'")
    refused = (await ada("build save")).text
    assert "hall.commands.key.code holds a secret" in refused and "s3cret" not in refused
    saved = await do(ada, "build revert", "build save")
    text = (game.folder / "world.yaml").read_text()
    assert "s3cret" not in text and "${CONNECTOR_FAR_AUTHORIZATION_0}" in text
    assert "CONNECTOR_FAR_AUTHORIZATION_0" in saved.text
    await game.restart()
    ada = await game.join("Ada")
    assert "s3cret" not in (await do(ada, "ask s3cret-tea-leaf")).text
    assert upstream.seen("mcp")[-1].headers["authorization"] == "Bearer s3cret-tea-leaf"
    assert "world file" in (await ada("connect remove far")).text


async def test_a_macro_is_saved_only_if_the_file_would_read_it_alike(game):
    file, ada = await start(game)
    await do(ada, "macro create safe try: double x; else: say ${error.code}", "macro publish safe")
    await do(ada, "build save")
    assert "usage" in (await do(ada, "safe")).text
    assert "macro" not in (await toolrooms("check", file)).out
    older = {"spec": {"body": "try: look"}, "author": "ada"}
    await game.server.world.store.put(("room-macro", "quay", "older"), older)
    await game.restart()
    assert "read as a keyword" in (await (await game.join("Ada"))("build save")).text


async def test_a_shipped_world_is_not_written_to(game):
    await game.start()
    ada = await game.join("Ada")
    await do(ada, "build describe Mine.")
    assert "part of Toolrooms" in (await ada("build save")).text
