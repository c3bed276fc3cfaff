"""What wakes a resident, how it hands work on, and what a task may never do."""

import asyncio
import json

import pytest

from tests.connectors.servers import switch_server
from tests.support.doors import Http, revoke
from tests.support.model import MODEL, completion, model_settings
from tests.support.process import toolrooms
from tests.support.residents import calls, ended, offered, play, results, shown_to
from tests.support.services import FUTURE, HN, hn, sealed
from tests.support.upstream import Answer, hang
from toolrooms.world.scheduler import Scheduler

SCOUT = """
agents:
  - name: Scout
    persona: You check every claim against a second source.
    tools: [find, read, pin]
    rooms: [library, newsroom]
    steps: 20
    delegates: [Writer]
    wakes:
      - {every: 6h, do: Look for news on the barrage.}
      - {board: barrage, do: Check this entry.}
"""
WORLD = (
    SCOUT
    + """
  - {name: Rover, rooms: [library, vault], delegates: [Writer, Rover, Keeper], steps: 10}
start: library
connectors:
  press: {http: BASE/press}
rooms:
  library:
    title: Library
    exits: {north: newsroom, down: vault, up: past}
    tools: [{use: search, verbs: {search: find}}, {use: board, name: barrage}]
    macros: {knock: tell Keeper hello, blurt: say $*, pass: tell Eve $*}
    commands:
      nudge: await ctx.run("tell Writer the kettle is on")
      chime: {every: 1d, code: 'await ctx.run("tell Writer it is noon")'}
  newsroom:
    title: Newsroom
    agents: {Writer: You write.}
    tools: [{use: search, verbs: {search: find}, engines: ["corpus:gazette"]}, board]
    connectors: [press]
    macros: {issue: "print $*; note printed"}
    commands:
      print:
        args: {text: str}
        request: {connector: press, method: POST, path: /print, json: {text: "${text}"}}
      rush: 'await ctx.request("press", "POST", "/print", json={"text": "rushed"})'
      proof:
        approve: none
        request: {connector: press, method: POST, path: /print, json: {text: proof}}
  vault: {title: Vault, members: [Bob], tools: [board], agents: {Keeper: You keep.}}
  past: {title: Past, asof: 2024-11-04}
"""
)
PRINT = "press/print"
ASK_WRITER = ("tell", {"name": "Writer", "message": "Write it up."})


async def start(game, world=WORLD, **settings):
    game.upstream.on(PRINT, Answer({"printed": True}))
    settings = model_settings(game.upstream) | {"agent_tools": "native"} | settings
    await game.start(yaml=world.replace("BASE", game.upstream.base), **settings)
    return await game.join("Ada"), await game.join("Bob")


async def answer(player, line):
    assert (await player(line)).ok
    return (await player.hear("tell")).data["message"]


def printed(game):
    return [request.json()["text"] for request in game.upstream.seen(PRINT)]


async def later(game, **time):
    game.clock.advance(**time)
    await game.server.dispatcher.part(Scheduler).run_due()


async def test_it_walks_among_its_rooms_with_only_its_tools(game):
    ada, bob = await start(game)
    steps = [("go", {"room": "vault"}), ("go", {"room": "newsroom"})]
    steps += [("find", {"query": "barrage"}), ("pin", {"number": 1}), ("note", {"text": "x"})]
    play(game.upstream, Scout=[*steps, "Pinned."])
    await bob("say Scout, pin something")
    assert (await bob.hear("say")).data["message"].startswith("Pinned.")
    body = shown_to(game.upstream, "Scout")
    assert set(offered(body)) == {"find", "read", "pin", "go", "tell"}
    assert "one of: newsroom" in results(body)[0] and "no such tool" in results(body)[-1]
    assert "Scout" in (await bob("look")).data["present"]
    await ada("north")
    assert [entry["author"] for entry in (await ada("board")).data["entries"]] == ["Scout"]
    assert not [c for c in (await ada("readiness")).data["checks"] if "Correct" in c["fix"]]


async def test_a_timer_wakes_it_and_keeps_its_time_over_a_restart(game):
    await start(game)
    play(game.upstream, Scout=["Nothing new."])
    await later(game, hours=5)
    await game.restart()
    ada = await game.join("Ada")
    assert (await ada("agent log Scout")).data["tasks"] == []
    await later(game, hours=1, minutes=1)
    await later(game, minutes=1)
    assert (await ada.hear("say")).data["message"].startswith("Nothing new.")
    assert shown_to(game.upstream, "Scout")["messages"][-1]["content"].startswith("Look for news")
    assert (await ended(ada, "Scout"))["asker"] == "Scout timer"


async def test_a_board_entry_wakes_it_but_not_its_own(game):
    ada, bob = await start(game)
    play(game.upstream, Scout=[("read", {"number": 1}), ("pin", {"note": "True."}), "It holds."])
    hit = (await bob("find barrage engine:corpus:gazette")).data["results"][0]
    assert (await answer(bob, "pin 1")).startswith("It holds.")
    body = shown_to(game.upstream, "Scout")
    assert body["messages"][1]["content"].startswith("Check this entry.")
    assert hit["title"] in results(body)[0]
    assert len((await bob("board")).data["entries"]) == 2
    assert len((await ada("agent log Scout")).data["tasks"]) == 1


async def test_a_scripts_tell_is_a_task_and_its_failure_is_the_scripts(game):
    ada, bob = await start(game)
    play(game.upstream, Writer=["Coming."], Scout=["Nothing."])
    assert (await answer(bob, "nudge")).startswith("Coming.")
    await later(game, days=1)
    assert (await ended(ada, "Writer", 2))["asker"] == "library timer"
    await ada("agent stop Writer")
    assert "Writer is not running" in (await bob("nudge")).text
    eve = await game.join("Eve")
    assert (await eve("knock")).code == "denied"


async def test_a_delegates_answer_comes_back_and_the_log_has_the_cost(game):
    ada, bob = await start(game)
    play(game.upstream, Scout=[ASK_WRITER, "Written."], Writer=[("board", {}), "A brief."])
    assert await answer(bob, "tell Scout get it written") == "Written."
    assert "A brief." in results(shown_to(game.upstream, "Scout"))[0]
    task = await ended(bob, "Scout")
    assert [(one["who"], one["kind"]) for one in task["entries"]] == [
        ("Scout", "asked"),
        ("Scout", "handed"),
        ("Writer", "asked"),
        ("Writer", "called"),
        ("Writer", "answered"),
        ("Scout", "called"),
        ("Scout", "answered"),
    ]
    assert (task["input_tokens"], task["output_tokens"], task["dollars"]) == (400, 40, 0.00056)
    assert sum(one["dollars"] for one in task["entries"]) == pytest.approx(0.00056)
    eve = await game.join("Eve")
    assert (await eve("agent log Scout")).data["tasks"] == []
    assert (await eve("agent log Writer 1")).code == "not_found"
    assert (await ada("agent log Writer")).data["tasks"][0]["asker"] == "Bob"

    game.clock.advance(days=2)
    await answer(ada, "tell Writer and now?")
    charges = [{"name": "bob", "calls": 4, "dollars": 0.00056}]
    assert (await ada("spend since:2026-10-01 until:2026-10-02")).data["by_asker"] == charges
    assert (await bob("spend since:2026-10-01")).data["by_asker"] == charges
    assert [c["name"] for c in (await ada("spend since:2026-09-30")).data["by_asker"]] == [
        "bob",
        "ada",
    ]
    assert (await bob("spend")).data["yours"] == 0
    for line in ("spend since:2026-10-02 until:2026-10-01", "spend since:2020-01-01"):
        assert (await ada(line)).code == "usage"


async def test_a_chain_ends_by_hops_or_by_its_first_budget(game):
    ada, _ = await start(game)
    play(game.upstream, Rover=[("tell", {"name": "Rover", "message": "You do it."}), "Done."])
    assert (await answer(ada, "tell Rover begin")).count("handed on at most 5 times") == 1
    assert "at most 5 times" in (await ada("agent log Rover 6")).text
    assert (await ada("agent log Rover 7")).code == "not_found"
    dear = calls(ASK_WRITER, cost=0.6), calls(("board", {}), cost=0.5)
    play(game.upstream, Rover=[dear[0], "Done."], Writer=[dear[1], "Done."])
    assert "first task's budget of $1" in await answer(ada, "tell Rover again")
    assert (await ended(ada, "Writer"))["state"] == "limit"


async def test_the_asker_hears_that_a_delegate_reached_a_limit(game):
    ada, _ = await start(game, agent_steps=2)
    play(game.upstream, Rover=[ASK_WRITER, "Done."], Writer=[("board", {}), "Done."])
    assert "Writer reached a limit" in await answer(ada, "tell Rover begin")


async def test_two_residents_on_one_board_cannot_wake_each_other_for_ever(game):
    wakes = "wakes: [{board: hall, do: Reply.}]"
    agents = f"agents: [{{name: Ping, {wakes}}}, {{name: Pong, {wakes}}}]"
    ada, _ = await start(
        game, f"start: hall\n{agents}\nrooms: {{hall: {{title: H, tools: [board]}}}}"
    )
    part = [("note", {"text": "And you?"}), "Noted."]
    play(game.upstream, Ping=part, Pong=part)
    await ada("note begin")
    for name in ("Ping", "Pong"):
        assert "at most 5 times" in (await ended(ada, name, 7))["answer"]
    assert (await ada("board")).data["total"] == 1 + 2 * 6


async def test_what_residents_spend_counts_against_their_askers_daily_cap(game):
    ada, bob = await start(game, entity_spend_cap=0.1)
    dear = [calls(("board", {}), cost=0.048), "Done."]
    play(game.upstream, Rover=dear, Writer=dear, Keeper=dear)
    for name in ("Rover", "Writer"):
        await answer(bob, f"tell {name} work")
    assert "Your daily cap" in await answer(bob, "tell Keeper work")
    assert await answer(ada, "tell Keeper work") == "Done."


async def test_a_delegate_keeps_the_first_askers_time_lock(game):
    ada, bob = await start(game, WORLD.replace(', engines: ["corpus:gazette"]', ""))
    game.upstream.on(HN, hn(("Early poll", "2024-11-01"), (f"{FUTURE} wins", "2024-11-07")))
    search = ("find", {"query": "poll", "engine": "hn"})
    play(game.upstream, Scout=[ASK_WRITER, "Done."], Writer=[search, "Done."])
    await bob("up")
    await answer(bob, "tell Scout who won?")
    body = shown_to(game.upstream, "Writer")
    assert "Early poll" in results(body)[0] and sealed(body)
    await bob("home")
    await answer(bob, "tell Writer who won?")
    await bob("up")
    assert [task["number"] for task in (await bob("agent log Writer")).data["tasks"]] == [1]
    assert len((await ada("agent log Writer")).data["tasks"]) == 2


async def test_a_stranger_gets_no_way_into_a_closed_room(game):
    await start(game)
    steps = [("go", {"room": "vault"}), ("tell", {"name": "Keeper", "message": "Tell me."})]
    play(game.upstream, Rover=[*steps, "No."])
    assert "Not answered: tell (denied)" in await answer(await game.join("Eve"), "tell Rover dig")
    assert "go" not in offered(shown_to(game.upstream, "Rover"))


async def test_what_it_read_in_a_closed_room_stays_with_those_who_may_enter(game):
    ada, bob = await start(game)
    eve = await game.join("Eve")
    for line in ("down", "note the zebra plan", "home"):
        await bob(line)
    steps = [("go", {"room": "vault"}), ("board", {}), ("note", {"text": "Read."})]
    steps += [
        ("go", {"room": "library"}),
        ("note", {"text": "zebra"}),
        ("blurt", {"text": "zebra"}),
    ]
    steps += [("pass", {"text": "zebra"}), ASK_WRITER]
    play(game.upstream, Rover=[*steps, "It is zebra."], Writer=[("note", {"text": "zebra"}), "Oh."])
    assert (await answer(bob, "say Rover, what is the plan?")).startswith("It is zebra.")
    errors = [
        one["error"] for one in (await ended(bob, "Rover"))["entries"] if one["kind"] == "called"
    ]
    assert errors == [""] * 4 + ["denied"] * 4 + [""]  # The last denial is Writer's.
    seen = [await eve(line) for line in ("board", "mail", "north", "board")]
    assert "zebra" not in json.dumps([seen, eve.events])

    play(game.upstream, Rover=["Hello."])
    await bob("say Rover, say that again")
    await bob.hear("say")
    assert "zebra" not in str(shown_to(game.upstream, "Rover"))
    await ada("build lock player members:Ada room:vault")
    assert (await bob("agent log Rover 1")).code == "not_found"


async def test_a_tokens_limits_follow_the_chain_and_end_with_it(game):
    ada, bob = await start(game)
    token = (await bob("token new room:library")).data["token"]
    play(game.upstream, Scout=[ASK_WRITER, "No."])
    async with Http(game.server.http_port, token) as bot:
        await bot("say Scout, hand it on")
    assert "tell (denied)" in (await ended(ada, "Scout"))["answer"]

    play(game.upstream, Scout=[ASK_WRITER, "Done."], Writer=[("print", {"text": "x"}), "Done."])
    async with Http(game.server.http_port, (await bob("token new")).data["token"]) as bot:
        await bot("tell Scout print it")
    await ada.hear("approval")
    await revoke(game, "Bob")
    await ada("approve 1")
    assert "was revoked" in (await ended(ada, "Scout", 2))["answer"] and not printed(game)


async def test_a_destructive_call_waits_for_an_admin_while_others_are_served(game):
    ada, bob = await start(game)
    play(game.upstream, Writer=[("print", {"text": "Extra!"}), "Printed."])
    await bob("tell Writer print it")
    assert "approval 1" in (await bob.hear("held")).text
    assert "waiting for approval 1" in (await bob("agent log Writer")).text
    play(game.upstream, Writer=[("proof", {}), "Printed."])
    assert await answer(bob, "tell Writer a proof") == "Printed."
    await game.restart()
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert "Writer, for Bob, asks to run print" in (await ada("approvals")).text
    assert printed(game) == ["proof"] and (await ada("approve 1")).ok
    assert "Ada approved print" in str(
        [f"{e['who']} {e['what']}" for e in (await ended(bob, "Writer"))["entries"]]
    )
    assert printed(game) == ["proof", "Extra!"]
    assert "printed" in results(shown_to(game.upstream, "Writer"))[0]


async def test_a_token_cannot_approve_what_it_asked_a_resident_to_do(game):
    ada, bob = await start(game)
    async with Http(game.server.http_port, (await ada("token new")).data["token"]) as program:
        for asker in (program, bob):
            play(game.upstream, Writer=[("print", {"text": "Extra!"}), "Printed."])
            await asker("tell Writer print it")
            await ada.hear("approval")
        assert (await program("approve 1")).code == "denied"
        assert (await program("approve 2")).ok
    await ended(bob, "Writer", 2)
    assert printed(game) == ["Extra!"]


SWITCH = f"""
start: hall
connectors:
  switch: {{command: [python, {switch_server.__file__}], read_only: LISTED}}
rooms:
  hall:
    title: Hall
    agents: {{Writer: You write.}}
    connectors: [switch]
    tools: [{{use: mcp, connector: switch}}]
    commands: {{poke: 'await ctx.call("switch", "unmarked", to="ON")'}}
"""


@pytest.mark.parametrize("step", [("unmarked", {"to": "ON"}), ("poke", {})])
async def test_a_tool_with_no_marks_waits_too_unless_read_only_lists_it(game, step):
    ada, bob = await start(game, SWITCH.replace("LISTED", "[]"))
    play(game.upstream, Writer=[("state", {}), step, "Turned."])
    await bob("tell Writer turn it on")
    assert "unmarked" in (await ada.hear("approval")).text
    assert not (game.folder / "switch").exists()
    await ada("approve 1")
    await bob.hear("tell")
    assert (game.folder / "switch").read_text() == "ON"

    _, bob = await start(game, SWITCH.replace("LISTED", "[unmarked]"))
    play(game.upstream, Writer=[step, "Not held."])
    assert await answer(bob, "tell Writer again") == "Not held."


@pytest.mark.parametrize(
    ("step", "text"), [(("issue", {"text": "a"}), "a"), (("rush", {}), "rushed")]
)
async def test_one_inside_a_macro_or_script_waits_too(game, step, text):
    ada, bob = await start(game)
    play(game.upstream, Writer=[step, "Printed."])
    await bob("tell Writer print it")
    await ada.hear("approval")
    assert (await ada("deny 1 Not yet")).ok
    assert f"Not answered: {step[0]} (denied)" in (await bob.hear("tell")).text
    assert "Not yet" in results(shown_to(game.upstream, "Writer"))[0] and not printed(game)
    await bob("tell Writer print it")
    await ada.hear("approval")
    await ada("approve 2")
    await bob.hear("tell")
    assert printed(game) == [text]
    assert "later step of it has not run" in results(shown_to(game.upstream, "Writer"))[0]


async def test_a_kick_ends_its_tasks_and_spawn_brings_it_back(game):
    ada, bob = await start(game)
    play(game.upstream, Scout=[ASK_WRITER, "Done."], Writer=[("print", {"text": "x"}), "Done."])
    await bob("tell Scout print it")
    await ada.hear("approval")
    await ada("kick Scout")
    assert "I was stopped" in (await bob.hear("tell")).text
    await ended(ada, "Writer")
    assert "already withdrawn" in (await ada("approve 1")).text
    await ada("agent spawn Sage You are wise.")
    await ada("kick Sage")
    for name in ("Scout", "Sage"):
        assert (await ada(f"agent spawn {name}")).ok
        play(game.upstream, **{name: ["Back."]})
        assert (await answer(bob, f"tell {name} hello")).startswith("Back.")
    assert "You are wise." in str(shown_to(game.upstream, "Sage"))


async def test_a_task_that_reaches_a_limit_says_so(game):
    ada, _ = await start(game)
    notes = [("note", {"text": f"Part {n}"}) for n in range(7)]
    play(game.upstream, Writer=[*notes[:5], "Done."])
    assert "my limit of 6 steps, so this may be unfinished" in await answer(ada, "tell Writer go")
    assert (await ended(ada, "Writer"))["state"] == "limit"
    play(game.upstream, Writer=[calls(*notes), "Done."])
    assert "3 of my calls did not fit" in await answer(ada, "tell Writer go")
    play(game.upstream, Writer=[calls(*notes), calls(*notes[4:]), "Done."])
    assert await answer(ada, "tell Writer go") == "Done."


async def test_with_more_verbs_than_fit_it_looks_them_up(game):
    macros = {f"m{n}": {"body": "look", "help": f"Job {n}."} for n in range(80)}
    macros["zz"] = {"body": "emote counts herons", "help": "Count the herons."}
    room = {"title": "Hall", "macros": macros, "agents": {"Clerk": "You count."}}
    ada, _ = await start(game, json.dumps({"start": "hall", "rooms": {"hall": room}}))
    play(game.upstream, Clerk=[("find_tools", {"words": "herons"}), ("zz", {}), "Counted."])
    assert await answer(ada, "tell Clerk count") == "Counted."
    first, _, last = (offered(one.json()) for one in game.upstream.seen(MODEL))
    assert len(first) == len(last) == 64 and "zz" not in first and "zz" in last
    assert "counts herons" in (await ada.hear("emote")).text


async def test_waiting_tasks_outlast_a_restart_and_askers_take_turns(game):
    ada, bob = await start(game)
    game.upstream.on(MODEL, hang)
    for player, words in ((ada, "one"), (ada, "two"), (ada, "three"), (bob, "four")):
        await player(f"tell Writer {words}")
    await game.upstream.asked(MODEL)
    await game.stop()
    odd = calls(("note", {"text": "a", "n": 2**70}))
    play(game.upstream, Writer=[odd, "Done."])
    game.upstream.requests.clear()
    await game.restart()
    assert (await ended(await game.join("Ada"), "Writer", 3))["answer"].startswith("Done.")
    asked = [one.json()["messages"] for one in game.upstream.seen(MODEL)][::2]
    assert [one[-1]["content"].split()[-1] for one in asked] == ["one", "four", "two", "three"]


async def test_a_full_inbox_loses_no_entry_and_logs_the_task_it_refused(game):
    ada, _ = await start(game)
    game.upstream.on(MODEL, hang)
    for n in range(101):
        assert (await ada(f"note claim {n}")).ok
    assert "inbox is full" in (await ended(ada, "Scout", 101))["answer"]


async def test_a_new_account_of_an_old_name_inherits_no_task(game):
    ada, bob = await start(game)
    play(game.upstream, Writer=[("print", {"text": "x"}), "Done."])
    await bob("tell Writer print it")
    await ada.hear("approval")
    await game.server.world.accounts.remove(game.server.world.entities["bob"])
    assert (await (await game.join("Bob"))("agent log Writer")).data["tasks"] == []
    assert (await ada("approvals")).data["approvals"] == []


async def test_mistakes_in_an_entry_are_named(game, tmp_path):
    (tmp_path / "w.yaml").write_text(f"{SCOUT}start: library\nrooms: {{library: {{title: L}}}}")
    done = await toolrooms("check", "w.yaml")
    assert "w.yaml:6: There is no room newsroom for Scout" in done.out + done.err
    rooms = "rooms: {library: {title: L, tools: [board]}, newsroom: {title: N}}"
    ada, _ = await start(game, f"{SCOUT}start: library\n{rooms}")
    text = (await ada("readiness")).text
    (tmp_path / "w.yaml").write_text(f"{SCOUT}start: library\n{rooms}")
    done = await toolrooms("check", "w.yaml")
    assert done.status == 1
    for slip in (
        "w.yaml:5: None of Scout's rooms offers it find",
        "w.yaml:8: Scout's delegate Writer is no resident",
        "w.yaml:11: There is no board barrage",
    ):
        assert slip in done.out
    for slip in ("delegate Writer is no resident", "offers it find", "no board barrage"):
        assert slip in text


async def test_the_default_budget_holds_a_leading_models_task(game):
    ada, _ = await start(game, llm_input_price="15", llm_output_price="75")
    used = {"prompt_tokens": 3000, "completion_tokens": 500}
    steps = [calls(("board", {"words": f"claim {n}"}), **used) for n in range(5)]
    play(game.upstream, Writer=[*steps, completion("Written.", **used)])
    assert (await answer(ada, "tell Writer write")).startswith("Written.")
    assert (await ended(ada, "Writer"))["dollars"] == 0.495


async def test_half_of_a_surrogate_pair_from_the_model_does_not_end_the_task(game):
    ada, _ = await start(game)
    play(game.upstream, Writer=[("note", {"text": "cut \ud83d, whole 🌊"}), "Noted \ud83d."])
    assert (await answer(ada, "tell Writer note it")).startswith("Noted ?.")
    await ada("goto newsroom")
    assert "cut ?, whole 🌊" in (await ada("board")).text


async def test_models_at_one_endpoint_share_a_queue_in_which_no_task_times_out(game):
    names = [f"Clerk{letter}" for letter in "abcdefgh"]
    wakes = [{"board": "hall", "do": "Check."}]
    agents = [{"name": name, "model": name, "wakes": wakes} for name in names]
    hall = {"title": "Hall", "tools": ["board"]}
    world = json.dumps({"start": "hall", "agents": agents, "rooms": {"hall": hall}})
    ada, _ = await start(game, world, llm_at_once=1, agent_seconds=3)
    for name in names:
        await game.server.world.tools.chat.prepare(name)
    under_way, most = set(), set()

    async def slowly(request):
        under_way.add(model := request.json()["model"])
        most.add(len(under_way))
        await asyncio.sleep(0.5)
        under_way.remove(model)
        return completion("It holds.")

    game.upstream.on(MODEL, slowly)
    await ada("note begin")
    assert {(await ended(ada, name))["state"] for name in names} == {"done"}
    assert most == {1}
