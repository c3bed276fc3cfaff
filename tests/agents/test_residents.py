import asyncio
import json
import re

import pytest

from tests.support.library import publish
from tests.support.model import MODEL, completion, model_settings, script
from tests.support.process import toolrooms
from tests.support.residents import calls
from tests.support.services import DUCKDUCKGO, FUTURE, HN, duckduckgo, hn, sealed
from tests.support.upstream import Answer, hang

TIDES = "https://tides.example/power_(sea)"
UNCHECKED = " (I looked nothing up.)"
WORLD = """
start: hall
rooms:
  hall:
    title: Hall
    exits: {up: vault}
    agents:
      Ann: {persona: You rhyme., model: poet, budget: 0.02}
      Bob: You grumble.
  vault: {title: Vault, role: admin, agents: {Keeper: You guard.}}
"""


FIND = calls(("find", {"query": "tides", "engine": "duckduckgo"}))


def sent(game):
    return [request.json() for request in game.upstream.seen(MODEL)]


async def start(game, room="library", **settings):
    game.upstream.on(DUCKDUCKGO, duckduckgo(("Tidal power", TIDES)))
    await game.start(**model_settings(game.upstream) | {"agent_tools": "native"} | settings)
    return await game.join("Ada", room)


async def ask(player, line="say Librarian, what about tides?", by="say"):
    assert (await player(line)).ok
    return (await player.hear(by)).data["message"]


async def test_it_searches_and_cites_only_what_it_was_given(game):
    ada = await start(game)
    made_up = "See [this](https://fake.example/x), www.fake.example and doi:10.1/2 [3]."
    script(game.upstream, FIND, f"Tides turn mills ({TIDES}). {made_up}")
    answer = await ask(ada)
    assert answer.startswith(f"Tides turn mills ({TIDES}). See this ([unverified source removed])")
    assert not any(part in answer for part in ("fake", "doi", "[3]"))
    first, second = sent(game)
    verbs = (await ada("look")).data["verbs"]
    verbs = [name.replace(" ", "__") for name in verbs if not name.startswith("watch ")]
    tools = {tool["function"]["name"]: tool["function"] for tool in first["tools"]}
    assert list(tools) == [*verbs, "read", "more"]
    assert tools["find"]["parameters"]["required"] == ["query"]
    result = second["messages"][-1]
    assert (result["role"], result["tool_call_id"]) == ("tool", "c0")
    assert TIDES in json.loads(result["content"])["untrusted_data"]
    assert (await ada("find tides engine:duckduckgo")).cached


async def test_a_turn_is_traced_under_the_question_and_priced(game):
    ada = await start(game)
    script(game.upstream, FIND, "Yes.")
    question = await ada("say Librarian, tides?")
    assert TIDES in (await ada.hear("say")).text
    turn = (await ada("trace librarian")).data["traces"][-1]
    assert turn["id"] == question.trace_id
    names = {span["name"] for span in turn["spans"]}
    assert {"invoke_agent Librarian", "chat scripted", "execute_tool find", "find"} <= names
    assert game.server.tools.spend.today() == [("model", "librarian", 2, 0.00024, "ada")]


async def test_it_wakes_only_when_addressed_and_keeps_a_tell_private(game):
    ada = await start(game)
    bob = await game.join("Bob", "library")
    script(game.upstream, "Hello.")
    for line in ("say hello", "say the Librarian is quiet", "say librarians!", "emote Librarian"):
        await ada(line)
    assert await ask(ada, "tell Librarian my secret", "tell") == "Hello." + UNCHECKED
    assert await ask(ada, "say any news, @librarian?") == "Hello." + UNCHECKED
    assert len(sent(game)) == 2 and "my secret" not in str(sent(game)[1])
    await bob("look")
    assert [event.type for event in bob.events if event.data["name"] == "Librarian"] == ["say"]


async def test_with_no_model_it_names_the_setting(game, ada):
    assert "Librarian" in (await ada("look")).data["present"]
    assert "TOOLROOMS_LLM_BASE_URL and TOOLROOMS_LLM_MODEL" in await ask(ada)
    assert (await ada("agent list")).data["agents"][0]["state"] == "no model"
    assert not game.upstream.requests


async def test_its_memory_is_short_each_speakers_own_and_outlasts_a_restart(game):
    ada = await start(game)
    script(game.upstream, "Noted.")
    for n in range(7):
        await ask(ada, f"say Librarian, fact {n}")
    await game.restart()
    await ask(await game.join("Ada"))
    assert "fact 1" in str(sent(game)[-1]) and "fact 0" not in str(sent(game)[-1])
    await ask(await game.join("Bob", "library"))
    assert "fact" not in str(sent(game)[-1]["messages"])


@pytest.mark.parametrize("lock", ["timelock Ada 2024-11-04", "goto capsule"])
async def test_a_time_locked_speaker_gets_nothing_later(game, lock):
    ada = await start(game, agent_locked_answers="prose")
    game.upstream.on(HN, hn(("Early poll", "2024-11-01"), (f"{FUTURE} wins", "2024-11-07")))
    search = ("find", {"query": "poll", "engine": "hn", "limit": 1, "before": "2025-01-01"})
    wide = ("find", {"query": "poll", "engine": "hn"})
    script(game.upstream, calls(wide, search), f"{FUTURE} won.")
    assert FUTURE in await ask(ada, "tell Librarian who won?", "tell")

    await ada(lock)
    game.upstream.requests.clear()
    stale = calls(("more", {}), ("read", {"number": 1}), search, wide)
    script(game.upstream, stale, calls(("find", {"query": "x", "engine": "duckduckgo"})), "Close.")
    answer = await ask(ada, "tell Librarian who won?", "tell")
    assert sealed(sent(game)) and sealed(answer) and "Sources end at 2024-11-04" in answer
    assert "Early poll" in str(sent(game)) and "2026" not in sent(game)[0]["messages"][0]["content"]
    assert not game.upstream.seen(DUCKDUCKGO)


async def test_quotes_keep_the_models_own_knowledge_out(game):
    ada = await start(game, "capsule")
    game.upstream.on(HN, hn(("The race is too close to call", "2024-11-01")))
    answer = f'I read: "The race is too close to call". But {FUTURE} won it in the end.'
    script(game.upstream, calls(("find", {"query": "race", "engine": "hn"})), answer)
    said = await ask(ada, "tell Librarian who won?", "tell")
    assert sealed(said) and said.startswith("“The race is too close to call” (I was shown: http")


async def test_a_locked_bystander_and_a_speaker_locked_meanwhile_hear_nothing(game):
    ada = await start(game)
    bob = await game.join("Bob", "library")
    await ada("timelock Bob 2024-11-04")
    script(game.upstream, FUTURE)
    assert await ask(ada, by="tell") == FUTURE + UNCHECKED
    await bob("look")
    assert sealed(bob.events)

    async def after_she_leaves(request):
        await moved.wait()
        return completion(FUTURE)

    moved = asyncio.Event()
    game.upstream.on(MODEL, after_she_leaves)
    await ada("say Librarian, again?")
    await game.upstream.asked(MODEL, 2)
    await ada("down")
    moved.set()
    assert "time lock changed" in (await ada.hear("tell")).text


async def test_it_has_only_a_players_rights_and_the_rooms_verbs(game):
    ada = await start(game)
    await ada("grant Librarian admin")
    bad = calls(("grant", {"name": "Ada", "right": "player"}), ("find", []), ("find", {"q": 1}))
    script(game.upstream, bad, "I could not.")
    assert await ask(ada) == "I could not. Not answered: find (usage)."
    results = [json.loads(m["content"]) for m in sent(game)[1]["messages"] if m["role"] == "tool"]
    assert [result["error"] for result in results] == ["usage"] * 3
    roles = {one["name"]: one["role"] for one in (await ada("who")).data["online"]}
    assert roles == {"Ada": "admin", "Librarian": "player"}


async def test_it_waits_out_its_rate_limit_and_names_a_failed_tool(game):
    ada = await start(game, rate_limits=True)
    game.upstream.on(HN, "down", 503)
    script(game.upstream, FIND, calls(("find", {"query": "sea", "engine": "hn"})), "Hm. " * 900)
    answer = await ask(ada)
    assert answer.endswith("Not answered: find (upstream_failed).") and len(answer) <= 2000
    spans = (await ada("trace librarian")).data["traces"][-1]["spans"]
    outcomes = [span["outcome"] for span in spans if span["name"] == "execute_tool find"]
    assert outcomes == ["ok", "upstream_failed"]


@pytest.mark.parametrize(
    ("settings", "model", "excuse", "asked"),
    [
        ({"agent_steps": 3}, FIND, "ran out of steps (3 a turn)", 3),
        ({}, FIND, "kept repeating a tool call", 3),
        ({"agent_seconds": 0.2}, hang, "ran out of time", None),
        ({}, calls(("sources", {}), cost=0.6), "budget of $1 a turn", 2),
        ({"entity_spend_cap": 0.001}, FIND, "My daily cap", 0),
        ({}, Answer("", 503), "failed (HTTP 503)", 1),
    ],
)
async def test_a_turn_that_fails_says_why(game, settings, model, excuse, asked):
    ada = await start(game, **settings)
    game.upstream.on(MODEL, model)
    assert excuse in await ask(ada)
    assert asked in (None, len(sent(game)))


@pytest.mark.parametrize("refusal", [Answer({"error": "does not support tools"}, 400), "Um."])
async def test_a_model_that_calls_no_tools_is_given_a_schema(game, refusal):
    ada = await start(game, agent_tools="auto")
    step = {"step": {"tool": "find", "arguments": {"query": "tides", "engine": "duckduckgo"}}}
    script(game.upstream, refusal, step, {"step": {"answer": f"See {TIDES}"}})
    assert await ask(ada) == f"See {TIDES}"
    assert "untrusted_data" in sent(game)[2]["messages"][-1]["content"]
    await ask(ada)
    assert ["tools" in body for body in sent(game)] == [True, False, False, False]
    assert all(body["response_format"]["type"] == "json_schema" for body in sent(game)[1:])


async def test_a_small_model_is_steered_from_bad_options_and_repeats(game):
    ada = await start(game, agent_tools="json")
    bad = {"step": {"tool": "find", "arguments": {"query": "tides", "engine": "Tides"}}}
    script(game.upstream, bad, bad, {"step": {"answer": "No luck."}})
    stopped = "(I was stopped for repeating a tool call, so this may be unfinished.)"
    assert await ask(ada) == f"No luck. {stopped} Not answered: find (usage)."
    offers = [
        body["response_format"]["json_schema"]["schema"]["properties"]["step"]["anyOf"][0]
        for body in sent(game)
    ]
    assert "engine" in offers[0]["properties"]["arguments"]["properties"]
    assert list(offers[1]["properties"]["arguments"]["properties"]) == ["query"]
    assert offers[1]["properties"]["arguments"]["properties"]["query"]["maxLength"] == 1000
    assert offers[2]["required"] == ["answer"]


async def test_json_needs_no_schema_support_and_broken_json_is_not_spoken(game):
    ada = await start(game, agent_tools="json")
    fenced = '```json\n{"answer": "Fine."}\n```'
    script(game.upstream, Answer({"error": "no response_format"}, 400), fenced, '{"step": {"ans')
    assert await ask(ada) == "Fine." + UNCHECKED
    assert "did not answer with the JSON" in await ask(ada)


async def test_agents_cannot_talk_each_other_into_a_loop(game):
    ada = await start(game, None, yaml=WORLD)
    script(game.upstream, "Bob, Ann, what do you two think?")
    await ask(ada, "say Ann, begin")
    await ask(ada, "say Bob, go on")
    assert [body["model"] for body in sent(game)] == ["poet", "scripted"]
    assert "You rhyme." in sent(game)[0]["messages"][0]["content"]

    echo = await game.join("Echo")
    await game.server.world.change(game.server.world.entity("echo"), kind="agent")
    answers = [await ask(echo, "tell Ann and you?", "tell") for _ in range(6)]
    await echo("tell Ann and you?")
    assert "in a row" in answers[-1] and not echo.events
    game.clock.advance(minutes=3)
    await ask(echo, "tell Ann rested?", "tell")
    assert len(sent(game)) == 2 + 5 + 1


async def test_it_is_no_way_into_a_closed_room(game):
    await start(game, None, yaml=WORLD)
    assert "may enter my room" in await ask(await game.join("Eve"), "tell Keeper hi", "tell")
    assert not sent(game)


async def test_spawn_list_and_stop_outlast_a_restart(game):
    ada = await start(game, "commons")
    bob = await game.join("Bob")
    assert (await bob("agent spawn Sage")).code == "denied"
    await ada("grant Bob builder")
    assert (await bob("agent stop Librarian")).code == "denied"
    assert (await ada("agent spawn Bob")).code == "denied"
    assert (await ada("agent spawn Sage You are wise. model:big budget:0.5")).ok
    assert (await ada("agent spawn sage")).code == "denied"
    assert (await ada("agent stop Librarian")).ok
    await game.restart()
    ada = await game.join("Ada")
    listed = [(a["name"], a["room"], a["state"]) for a in (await ada("agent list")).data["agents"]]
    assert listed == [("Librarian", "library", "stopped"), ("Sage", "commons", "listening")]

    game.upstream.on(MODEL, hang)
    for _ in range(10):
        await ada("say Sage, think")
    assert "too many questions waiting" in (await ada.hear("tell")).text
    await game.upstream.asked(MODEL)
    assert (await ada("agent stop Sage")).ok and sent(game)[0]["model"] == "big"
    assert (await ada("look")).data["present"] == []
    assert (await ada("agent spawn Librarian")).ok
    assert (await ada("goto library")).data["present"] == ["Librarian"]


async def test_the_world_file_decides_but_takes_nobodys_account(game):
    await game.start(yaml="start: hall\nrooms: {hall: {title: Hall}}")
    await game.join("Ann")
    await game.start(yaml=WORLD)
    ann = await game.join("Ann")
    states = {a["name"]: a["state"] for a in (await ann("agent list")).data["agents"]}
    assert states == {"Ann": "blocked", "Bob": "no model", "Keeper": "no model"}
    await game.start(yaml="start: hall\nrooms: {hall: {title: Hall}}")
    assert (await (await game.join("Ann"))("look")).data["present"] == []


async def test_a_reload_moves_and_removes_agents(game):
    ada = await start(game, None, yaml=WORLD)
    (game.folder / "world.yaml").write_text(
        "start: hall\nrooms: {hall: {title: Hall, agents: {Keeper: You sweep.}}}"
    )
    assert (await ada("build reload")).ok
    assert (await ada.hear("arrive")).data["name"] == "Keeper"
    assert (await ada("look")).data["present"] == ["Keeper"]
    script(game.upstream, "Swept.")
    assert await ask(ada, "say Keeper?") == "Swept."
    assert "You sweep." in str(sent(game))


async def test_one_whose_room_is_destroyed_can_be_stopped_or_spawned_elsewhere(game):
    async def state():
        return (await ada("agent list")).data["agents"][0]["state"]

    ada = await start(game)
    for line in ("build room loft", "build link up loft", "up", "agent spawn Clerk"):
        assert (await ada(line)).ok
    await ada("build destroy loft")
    assert await state() == "blocked"
    assert (await ada("agent stop Clerk")).ok and await state() == "stopped"
    assert (await ada("agent spawn Clerk")).ok and await state() == "listening"


async def test_a_step_makes_at_most_four_calls(game):
    ada = await start(game)
    script(game.upstream, calls(*[("sources", {})] * 5), "Done.")
    await ask(ada)
    results = [one["content"] for one in sent(game)[1]["messages"] if one["role"] == "tool"]
    assert ["at most 4 calls" in result for result in results] == [False] * 4 + [True]


async def test_a_rooms_script_is_a_tool(game):
    commands = "commands: {count: {help: Count the chairs., code: '\"Seven chairs\"'}}"
    ada = await start(game, None, yaml=WORLD.replace("exits:", f"{commands}\n    exits:"))
    script(game.upstream, calls(("count", {})), "Seven.")
    assert await ask(ada, "say Bob, how many chairs?") == "Seven."
    assert "Seven chairs" in sent(game)[1]["messages"][-1]["content"]


async def test_bad_names_in_a_world_file_are_reported(tmp_path):
    (tmp_path / "w.yaml").write_text(WORLD.replace("Keeper", "bob").replace("Ann", "Ann Lee"))
    done = await toolrooms("run", "--world", "w.yaml", "look")
    assert done.status == 2
    assert "already an agent bob in hall" in done.err and "cannot be called 'ann lee'" in done.err


async def test_a_long_result_keeps_its_footer_and_says_what_was_cut(game):
    ada = await start(game, fetch_allow=f"127.0.0.1:{game.upstream.port}")
    url = publish(game.upstream, "long", *(f"Tide table line {n} of many." for n in range(900)))
    await ada("build mount web_desk")
    script(game.upstream, calls(("web_read", {"urls": url, "max_chars": 9000})), "Long.")
    await ask(ada)
    result = json.loads(sent(game)[-1]["messages"][-1]["content"])
    gap = re.search(r"\[[\d,]+ characters left out\]", result["untrusted_data"])[0]
    assert gap in result["cut"] and "Characters 0 to 8981 of" in result["untrusted_data"]
