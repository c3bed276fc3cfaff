"""An account's time lock hides what was made under a later lock, or under none."""

import pytest

from toolrooms.world.rooms.research.ideas import LISTED

WORLD = """
start: hall
rooms:
  hall: {title: Hall, tools: [ideas], exits: {down: past}}
  past: {title: Past, asof: 2001-01-01}
"""


@pytest.fixture
async def ada(game):
    await game.start(yaml=WORLD)
    return await game.join("Ada")


async def test_ideas_traces_and_macros_show_only_from_their_own_lock_on(game, ada):
    bob, traces = await game.join("Bob"), {}
    for name, lock in {"free": "off", "early": "2020-01-01", "late": "2024-01-01"}.items():
        await ada(f"timelock bob {lock}")
        traces[name] = (await bob(f"idea add {name}")).trace_id
        assert (await bob(f"macro create {name} look")).ok
    await game.restart()
    ada, bob = await game.join("Ada"), await game.join("Bob")
    for lock, visible in {"2022-01-01": {"early"}, "2019-01-01": set(), "off": {*traces}}.items():
        await ada(f"timelock bob {lock}")
        listings = [(await bob(line)).text for line in ("trace", "idea list", "macro list", "help")]
        for number, name in enumerate(traces, 1):
            asks = (f"idea show {number}", f"trace {traces[name]}", f"macro show {name}", name)
            if name in visible:
                assert all([(await bob(line)).ok for line in asks])
            else:
                assert not any([(await bob(line)).ok for line in asks])
        assert {name for name in traces if name in listings[1]} == visible
        assert {name for name in traces if name in listings[2]} == visible
        if lock == "2022-01-01":
            assert {name for name in traces if f"idea add {name}" in listings[0]} == visible


async def test_a_hidden_macro_is_not_replaced_and_a_room_s_lock_hides_nothing(ada):
    await ada("macro create peek look")
    await ada("down")
    assert "Past" in (await ada("peek")).text
    await ada("timelock ada 2020-01-01")
    assert (await ada("macro create peek who")).code == "denied"
    await ada("timelock ada off")
    assert (await ada("macro show peek")).data["body"] == "look"


async def test_a_list_of_ideas_goes_on_past_hidden_ones(ada):
    for lock in ["off", *["2020-01-01", "2024-01-01"] * (LISTED + 1)]:
        await ada(f"timelock ada {lock}")
        await ada(f"idea add under {lock}")
    await ada("timelock ada 2021-01-01")
    first, rest = await ada("idea list"), await ada("more")
    assert [len(page.data["ideas"]) for page in (first, rest)] == [LISTED, 1]
    assert "Next: more" in first.text and "Next" not in rest.text
