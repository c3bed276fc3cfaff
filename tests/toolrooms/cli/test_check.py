import json
import re

import jsonschema
import pytest
from ruamel.yaml import YAML

from tests.support.process import ROOT, toolrooms
from toolrooms import SetupError, check_world, init_world, save_edits
from toolrooms.server import plugins
from toolrooms.world.loading.schema import json_schema

BAD = """\
start: hall
connectors:
  docs: {url: "http://127.0.0.1:1/"}
  half: {}
rooms:
  hall:
    title: Hall
    descripton: Bare.
    exits: {north: shpo, south: shop, east: {role: admin}}
    connectors: [dosc, half]
    tools: [search, sources]
    commands:
      wiki: "1"
      broken:
        help: Nothing.
        code: |
          a = 1
          b = = 2
      typed: {code: "1", args: {n: {type: int, defualt: 1}}}
  shop:
    asof: 03/04/2026
    role: builder
    role: admin
  attic: {title: Attic}
"""


async def test_every_problem_is_reported_at_once_with_its_line(tmp_path):
    (tmp_path / "w.yaml").write_text(BAD)
    done = await toolrooms("check", "w.yaml")
    expected = [
        "4: .*either `command` or `url`",
        "8: .*Did you mean description",
        "9: The key to is missing",
        "9: There is no room shpo. Did you mean shop",
        "10: There is no connector dosc. Did you mean docs",
        "11: There are two verbs sources",
        "18: Line 2 of the script has a syntax error",
        "19: .*Did you mean default",
        "20: The key title is missing",
        "21: .*ambiguous",
        "23: role appears twice; the first is on line 22",
        "24: The room attic is unreachable",
    ]
    assert done.status == 2
    for line, pattern in zip(done.err.splitlines(), expected, strict=True):
        assert re.match(f"w.yaml:{pattern}", line)


async def test_a_failed_test_or_lost_room_is_reported_and_can_still_be_served(tmp_path):
    (tmp_path / "w.yaml").write_text(
        "start: a\nrooms:\n  a:\n    title: A\n    commands: {two: 1 + 1, look: 0}\n    tests:\n"
        "      - {type: two, expect: 2}\n      - {type: two, expect: 3}\n"
        "      - {type: build history}\n      - {type: build history, role: builder}\n"
        "  b: {title: B}\n"
    )
    done = await toolrooms("check", "w.yaml", env={"TOOLROOMS_DATA": "kept"})
    assert done.status == 1
    assert re.findall(r"w.yaml:(\d+)", done.out) == ["5", "8", "9", "11"]
    assert "expected '3'. It got: 2" in done.out
    assert not (tmp_path / "kept").exists()
    assert (await toolrooms("run", "--world", "w.yaml", "goto b")).status == 0


@pytest.mark.parametrize("world", ["default", "showcase"])
async def test_a_shipped_world_passes_its_own_tests_offline(world, upstream):
    done = await toolrooms("check", world)
    assert re.fullmatch(r"No problems.* ([1-9]\d*) of \1\.\n", done.out), done
    assert not upstream.requests


def test_the_published_schema_is_current_and_tells_good_from_bad():
    schema = json.loads((ROOT / "worlds/world.schema.json").read_text())
    assert schema == json_schema(plugins()), (
        "Run: toolrooms check --schema > worlds/world.schema.json"
    )
    validator = jsonschema.Draft202012Validator(schema)
    for name in ("default", "showcase"):
        world = YAML(typ="safe", pure=True).load(ROOT / f"worlds/{name}.yaml")
        validator.validate(json.loads(json.dumps(world, default=str)))
    assert not validator.is_valid({"start": "a", "rooms": {"a": {"title": "A", "exist": {}}}})


def test_the_schema_knows_kits_their_options_and_included_files():
    valid = jsonschema.Draft202012Validator(json_schema(plugins())).is_valid

    def mounting(kit):
        return {"rooms": {"a": {"title": "A", "tools": [kit]}}}

    good = ["board", {"use": "mcp", "connector": "a"}, {"use": "bells:kit", "times": 3}]
    bad = ["boards", {"use": "boards"}, {"use": "mcp", "conector": "a"}]
    bad += [{"use": "search", "engine": "hn"}]
    assert [valid(mounting(kit)) for kit in good + bad] == [True] * 3 + [False] * 4
    assert valid({"macros": {"hi": "say hi"}}) and not valid({"name": "No start", "rooms": {}})


SLIPS = """\
start: a
connectors:
  lab: {http: "http://127.0.0.1:1", headers: {X-Key: "$LAB_KEY", X-Good: "${LAB_KEY}"}}
  shell: {command: [sh, -c, "exec $SERVER"]}
rooms:
  a:
    title: A
    exits: {north: b}
    tools: [{use: search, engines: ["corpus:gazete", "corpus:manual"]}]
    macros:
      slip: serch tides
      far: "try: north; else: fail: Shut.; ring"
      near: ring
    commands:
      job: {args: {id: int}, request: {connector: lab, path: "/jobs/{id}"}}
      find: {args: {q: str}, request: {connector: lab, path: "/$metadata/${q}", query: {q: $q}}}
      count: |
        n = ctx.store.get("n", 0)
        ctx.say(n + 1)
        ctx.search("x", engine="corpus:nowhere")[0]
      fine: |
        import asyncio
        later = ctx.present()
        await asyncio.gather(later, *[ctx.store.get(key) for key in "ab"], ctx.store.keys())
  b: {title: B, commands: {ring: "1"}}
"""


async def test_what_would_fail_only_when_typed_is_named_with_its_fix(tmp_path):
    (tmp_path / "w.yaml").write_text(SLIPS)
    done = await toolrooms("check", "w.yaml")
    expected = [
        r"3: \$LAB_KEY .* Write \$\{LAB_KEY\}",
        "9: There is no corpus gazete. Did you mean gazette",
        "11: .*no command serch. Did you mean search",
        "13: .*ring works only in: B",
        r"15: \{id\} .* Write \$\{id\}",
        r"16: \$q .* Write \$\{q\}",
        "17: There is no corpus nowhere. Make it with",
        "18: .*Write: await ctx.store.get",
        "20: .*Write: await ctx.search",
    ]
    assert done.status == 1, done.err
    for line, pattern in zip(done.out.splitlines()[:-1], expected, strict=True):
        assert re.match(f"w.yaml:{pattern}", line)


async def test_a_world_is_made_checked_and_saved_from_python(tmp_path, upstream):
    file = tmp_path / "town/world.yaml"
    assert "world.yaml" in init_world(str(file.parent)).written
    assert await check_world(file) == (True, "", 2, 3, 3)

    await toolrooms("run", "--world", str(file), "--data", "kept", "build describe Dusty.")
    assert (await save_edits(file, data=str(tmp_path / "kept"))).files == ["world.yaml"]
    assert "Dusty." in file.read_text()

    file.write_text(file.read_text().replace("corpus:gazette", "corpus:gazete"))
    checked = await check_world(file, tests=False)
    assert not checked.ok and "Did you mean gazette?" in checked.report
    file.write_text(file.read_text().replace("up: tower", "up: nowhere"))
    with pytest.raises(SetupError, match="nowhere"):
        await check_world(file)


async def test_init_makes_a_world_that_checks_offline_and_replaces_nothing(tmp_path, upstream):
    (folder := tmp_path / "my world").mkdir()
    (folder / ".gitignore").write_text("mine\n")
    assert (await toolrooms("init", "my world")).status == 0
    checked = await toolrooms("check", "my world/world.yaml")
    assert checked == (0, "No problems. Rooms: 2. Tests passed: 3 of 3.\n", "")
    assert not upstream.requests and (folder / ".gitignore").read_text() == "mine\n"

    text = (folder / "world.yaml").read_text()
    schema = json.loads((folder / re.search(r"\$schema=(\S+)", text)[1]).read_text())
    jsonschema.validate(YAML(typ="safe", pure=True).load(text), schema)
    (folder / ".env.example").rename(folder / ".env")
    assert "The Archive" in (await toolrooms("run", "look", cwd=folder)).out
    again = await toolrooms("init", "my world")
    assert again.status == 2 and "exists already" in again.err


@pytest.mark.parametrize("mounts", ["[]", "[{use: mcp, connector: docs}]"])
async def test_a_malformed_keyword_in_a_macro_is_reported_with_its_cause(tmp_path, mounts):
    (tmp_path / "w.yaml").write_text(f"""\
start: hall
connectors: {{docs: {{command: ["false"]}}}}
everywhere: {mounts}
rooms: {{hall: {{title: Hall}}}}
macros:
  colon: let r = look; if r.title say yes
  unbound: 'try: look; if s.title: say yes; else: say no'
  stray: 'look; else: say no'
  sound: 'let r = look; if r.title: say yes; else: fail: No title'
""")
    done = await toolrooms("check", "w.yaml")
    colon, unbound, stray, _ = done.out.splitlines()
    assert done.status == 1 and colon.startswith("w.yaml:6:") and "if PATH: STEP" in colon
    assert "let s = COMMAND" in unbound and "straight after a step with if or try" in stray


async def test_a_connector_whose_program_is_not_installed_is_warned_of(tmp_path):
    (file := tmp_path / "w.yaml").write_text(
        "start: a\nrooms: {a: {title: A}}\nconnectors:\n"
        "  here: {command: [sh]}\n  ours: {command: [python]}\n  gone: {command: [uvxx, git]}\n"
    )
    checked = await check_world(file)
    assert checked.ok and checked.report.count("Warning") == 1
    assert "w.yaml:6: Warning: gone cannot start here, since uvxx" in checked.report
