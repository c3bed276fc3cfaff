"""What was written from inside has no more rights once it is exported and served as a file."""

import pytest

from tests.support.private_room import PRIVATE_WORLD, build_staff
from tests.world.building.test_private_rooms import do

SEEK = "await ctx.search('salary', engine='corpus:staff')"


@pytest.fixture
async def ada(game):
    """The admin of a new store, whose world file holds what Ada and the stranger Eve wrote."""
    build_staff()
    await game.start(yaml=PRIVATE_WORLD)
    ada, eve = await game.join("Ada"), await game.join("Eve")
    await do(ada, "grant Eve builder", "grant Eve world.code", f"build code own -- {SEEK}")
    await do(ada, "macro create pay connect call payroll echo zebra", "macro publish pay")
    await do(
        eve,
        f"build code peek -- {SEEK}",
        "build code rise -- await ctx.run('grant Cy admin')",
        "build code on_say -- await ctx.run('grant Cy admin')",
    )
    await game.start(yaml=(await do(ada, "build export")).data["yaml"], data=game.folder / "new")
    return await game.join("Ada")


async def test_a_builders_script_and_hook_do_not_gain_their_callers_rights(game, ada):
    await game.join("Cy")
    assert [(await ada(line)).code for line in ("peek", "rise")] == ["denied", "denied"]
    await do(ada, "say hello")
    assert (await ada.hear("script")).data["error"] == "denied"
    assert game.server.world.entity("Cy").role == "player"
    assert "zebra" in (await do(ada, "own")).text


async def test_rights_last_until_the_code_is_written_anew(ada):
    await do(ada, "build code peek help:Look")
    assert (await do(ada, "build export hall")).text.count("rights: builder") == 2
    assert (await ada("peek")).code == "denied"
    await do(ada, f"build code peek -- {SEEK}", f"build code on_say -- {SEEK}")
    assert "zebra" in (await do(ada, "peek")).text
    await do(ada, "say hello")
    assert "zebra" in (await ada.hear("script")).text


async def test_a_published_macro_does_not_open_its_connector(game, ada):
    assert "zebra" in (await do(ada, "pay")).text
    assert (await (await game.join("Cy"))("pay")).code == "denied"
