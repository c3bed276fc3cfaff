"""What a published macro takes, and whose rights its steps have."""

import pytest

from tests.support.mcp_servers import PLAIN

WORLD = f"""
start: hall
connectors:
  plain: {{command: [python, -S, {PLAIN}]}}
macros:
  wave: emote waves at $*
rooms:
  hall:
    title: Hall
    exits: {{down: vault, east: yard}}
    macros:
      unlock: build lock player room:vault
      typed:
        args: {{word: {{help: What to send.}}, n: {{type: int, default: 2, choices: [2, 3]}}}}
        body: 'connect call plain echo {{"q": $1, "n": ${{n}}}}'
  yard: {{title: Yard, macros: {{wave: emote salutes}}}}
  vault: {{title: Vault, role: admin}}
"""


@pytest.fixture
async def ada(game):
    await game.start(yaml=WORLD)
    return await game.join("Ada")


@pytest.fixture
async def bob(game, ada):
    bob = await game.join("Bob")
    await ada("grant Bob builder")
    return bob


async def publish(player, body, options=""):
    assert (await player(f"macro create hello {body}")).ok
    return await player(f"macro publish hello {options}")


async def by_name(game, verb, **arguments):
    session = game.server.world.entity("Ada").sessions[0]
    return await game.server.dispatcher.run(session, verb, arguments)


def schema(game, verb):
    return game.server.world.layout.rooms["hall"].verbs[verb].input_schema["properties"]


async def test_declared_arguments(game, ada):
    assert (await ada("typed 12 n:3")).text == '{"q": "12", "n": 3}'
    assert (await ada("typed a n:4")).text.endswith("Usage: typed <word> [n:...]")
    assert schema(game, "typed")["word"]["description"] == "What to send."
    assert (await by_name(game, "typed", arg1="old")).failure.code == "usage"
    assert "not among its args" in (await publish(ada, "say ${who}", "args:n:int")).text
    assert (await publish(ada, "say ${n}", "args:n:int")).text.endswith("hello <n>")
    assert (await ada("hello many")).code == "usage"


async def test_it_takes_types_from_what_it_wraps_and_names_itself_in_errors(game, ada):
    await publish(ada, "connect call plain echo $* n:${count:-2}")
    assert schema(game, "hello")["count"].items() >= {"type": "integer", "default": 2}.items()
    assert (await by_name(game, "hello", text="a", count=3)).text == '{"n": 3, "q": "a"}'
    wrong = (await ada("hello a count:x")).text
    assert wrong.startswith("count: ") and wrong.endswith("Usage: hello [<text>] [count:...]")
    await publish(ada, "build lock $1")
    assert schema(game, "hello")["arg1"]["enum"] == ["player", "builder", "admin"]


async def test_publishing_checks_its_tools_and_says_what_it_replaced(ada, bob):
    missing = await publish(bob, "connect call plain ecko $*")
    assert (missing.code, "Did you mean echo?" in missing.text) == ("not_found", True)
    assert (await publish(bob, "loook")).text.endswith("Did you mean look?")
    early = await publish(bob, "east; find $*")
    assert early.ok and "no verb find in hall" in early.text
    assert "It replaced Bob's hello: east; find $*" in (await publish(ada, "look")).text


async def test_a_worlds_macro_works_everywhere_unless_the_room_has_its_own(ada):
    assert (await ada("wave Bob")).text == "Ada waves at Bob"
    await ada("east")
    assert (await ada("wave")).text == "Ada salutes"


@pytest.mark.parametrize(
    "body",
    [
        "build lock player room:vault",
        "unlock",
        "goto vault",
        "down",
        "agent stop Owl",
        "let seen = trace; tell Bob ${seen.text}",
    ],
)
async def test_a_step_needs_its_publishers_rights_too(game, ada, bob, body):
    await ada("agent spawn Owl")
    assert (await publish(bob, body)).ok
    await game.restart()
    ada = await game.join("Ada")
    assert (await ada("hello")).code == "denied"
    assert game.server.world.layout.rooms["vault"].spec.role == "admin"
    await ada(f"macro create own {body}")
    assert (await ada("own")).ok


async def test_a_publishers_rights_end_when_they_are_taken_away(game, ada, bob):
    await publish(bob, "say hi; connect call plain count")
    assert (await ada("hello")).ok
    await ada("grant Bob player")
    assert [step["ok"] for step in (await ada("hello")).data["steps"]] == [True, False]
    await ada("grant Bob builder")
    await ada("ban Bob")
    assert [step["ok"] for step in (await ada("hello")).data["steps"]] == [False]
    await ada("unban Bob")
    assert (await ada("hello")).ok


async def test_whoever_takes_a_removed_name_inherits_nothing(game, ada, bob):
    await publish(bob, "say hi")
    await ada("grant Bob world.code")
    await bob('build code greet -- (await ctx.run("say hi")).text')
    assert (await ada("greet")).ok
    for plugin in game.server.world.layout.plugins:
        await plugin.account_removed("bob")
    await game.restart()
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert [(await ada(line)).code for line in ("hello", "greet")] == ["denied"] * 2
    assert "yours" not in (await bob("macro list")).text


@pytest.mark.parametrize("word", ["keep", "script", "relay"])
async def test_quotes_group_the_words_of_a_declared_argument(game, word):
    await game.start(
        yaml="""
start: hall
rooms:
  hall:
    title: Hall
    commands:
      script: {args: {name: str, text: str}, code: "f'<{args.name}> <{args.text}>'"}
    macros:
      keep: {args: {name: str, text: str}, body: say <$1> <$*>}
      relay: script $1 $*
"""
    )
    ada = await game.join("Ada")
    assert '<spring tides> <are "high">' in (await ada(f'{word} "spring tides" are "high"')).text
    assert '<6"> <of rain>' in (await ada(f'{word} 6" of rain')).text
