import json
import re

import jsonschema
import pytest
from ruamel.yaml import YAML

from tests.support.process import ROOT, toolrooms
from toolrooms.world.spec import json_schema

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
    assert schema == json_schema(), "Run: toolrooms check --schema > worlds/world.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    for name in ("default", "showcase"):
        world = YAML(typ="safe", pure=True).load(ROOT / f"worlds/{name}.yaml")
        validator.validate(json.loads(json.dumps(world, default=str)))
    assert not validator.is_valid({"start": "a", "rooms": {"a": {"title": "A", "exist": {}}}})
