"""A room's export is a file that another world can include as it is."""

from tests.support.mcp_servers import PLAIN
from tests.world.building.test_private_rooms import do

HOME = f"""
start: hall
asof: 2999-01-01
everywhere: [sources, board]
connectors:
  echo: {{command: [python, -S, {PLAIN}], env: {{KEY: s3cret-tea-leaf}}}}
  unused: {{url: "http://127.0.0.1:1/"}}
commands:
  twice: {{args: {{q: str}}, code: "await ctx.call('echo', 'echo', {{'q': args.q * 2}})"}}
  idle: "1"
macros:
  relay: twice $1
rooms:
  hall: {{title: Hall, exits: {{north: lab}}, connectors: [echo]}}
  lab:
    title: Lab
    exits: {{south: hall}}
    macros: {{ask: relay $1; board}}
    commands: {{beep: {{code_file: beep.py}}}}
"""


async def test_it_brings_the_connectors_scripts_and_kits_that_it_uses(game, monkeypatch):
    (game.folder / "beep.py").write_text("'Beep.'\n")
    await game.start(yaml=HOME)
    ada = await game.join("Ada")
    for room in ("hall", "lab"):
        text = (await do(ada, f"build export {room}")).data["yaml"]
        (game.folder / f"{room}.yaml").write_text(text)
    assert not any(word in text for word in ("s3cret", "unused", "idle", "sources"))
    assert "south to hall" in text and "ECHO_KEY" in text and "asof: '2999-01-01" in text

    (game.folder / "beep.py").unlink()
    monkeypatch.setenv("ECHO_KEY", "another")
    other = "start: yard\ninclude: [lab.yaml, hall.yaml]\nrooms:\n  yard: {title: Yard}\n"
    await game.start(yaml=other, data=game.folder / "other")
    bob = await game.join("Bob", "lab")
    assert "hoho" in (await do(bob, "ask ho")).text
    assert (await bob("beep")).text == "Beep."
