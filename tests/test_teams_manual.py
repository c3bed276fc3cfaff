"""docs/teams.md, followed from top to bottom with the real commands."""

from pathlib import Path

from tests.support.clients import PASSWORD, Player, Wire
from tests.support.manual import assert_followed, blocks, play
from tests.support.process import need, serving

PAGE = "teams.md"


async def signed_up(server, name, invitation):
    wire = await Wire.open(server.telnet_port)
    await wire.until("Name: ")
    assert f"Welcome, {name}." in await wire.type(f"{invitation} create {name} {PASSWORD}")
    return wire


async def test_a_team_lead_serves_a_private_room():
    need("curl")
    Path("minutes.csv").write_text(*blocks(PAGE, "csv"))
    Path("team.yaml").write_text(*blocks(PAGE, "yaml"))
    await assert_followed("Start it", page=PAGE)
    setting, _, _, *flags = blocks(PAGE, "sh")[0].split()
    async with serving("data", *flags, env=dict([setting.split("=")])) as server:
        invitation, *_ = await assert_followed("Let the team in", server.http_port, PAGE)
        bob = await signed_up(server, "Bob", invitation.strip())
        await play(bob, blocks(PAGE, "text", "Let the team in"))
        for verb in ("find", "archive", "wiki", "sources", "markets", "odds", "series"):
            assert (await bob.type(f"help {verb}")).endswith("desk")
        for line in ("archive wiki.example/cost", "wiki Budget raised"):
            assert "48 million" in await bob.type(line)

        ada = await Player.join(server.telnet_port, "Ada", "connect")
        cy = await signed_up(server, "Cy", (await ada("invitation new Cy")).data["code"])
        await play(cy, blocks(PAGE, "text", "Everyone else"))
        cy.close()
        cy = await Player.join(server.telnet_port, "Cy", "connect")
        for order, is_member in (("invite", True), ("uninvite", False)):
            assert (await ada(f"{order} Cy room:desk")).ok
            assert (
                "48 million" in (await cy("find budget engine:corpus:minutes")).text
            ) is is_member
        for wire in (ada.wire, bob, cy.wire):
            wire.close()
