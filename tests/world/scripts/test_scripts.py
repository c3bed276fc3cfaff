import asyncio
import json
import os
import signal
import sys

import pytest

from tests.support.process import execute, need
from tests.support.upstream import Answer, endless, hang

COUNT = 'n = await ctx.store.get("n", 0) + 1\nawait ctx.store.set("n", n)\nf"Visit {n}"'
SPOIL = 'await ctx.store.set("n", 99)\nawait ctx.say("spoilt")\n'


@pytest.fixture
def shop(game, upstream):
    """Starts a world whose first room has these commands; gives an admin and a player there."""

    async def start(room=(), settings=(), **commands):
        rooms = {
            "shop": {"title": "Shop", "commands": {"count": COUNT, **commands}, **dict(room)},
            "yard": {"title": "Yard", "exits": {"in": "shop"}, "commands": {"count": COUNT}},
        }
        world = json.dumps({"start": "shop", "rooms": rooms}).replace("BASE", upstream.base)
        await game.start(yaml=world, fetch_allow=f"127.0.0.1:{upstream.port}", **dict(settings))
        return await game.join("Ada"), await game.join("Bob")

    return start


async def test_everyone_at_once_is_counted_and_the_count_is_kept(shop, game):
    players = [*await shop(), *[await game.join(f"P{n}") for n in range(4)]]

    async def five(player):
        return [(await player("count")).text for _ in range(5)]

    replies = [text for texts in await asyncio.gather(*map(five, players)) for text in texts]
    assert sorted(replies) == sorted(f"Visit {n}" for n in range(1, 31))
    await game.restart()
    ada = await game.join("Ada")
    assert (await ada("count")).text == "Visit 31"
    await ada("goto yard")
    assert (await ada("count")).text == "Visit 1"


async def test_running_again_repeats_no_request_and_no_saying(shop, upstream):
    opened = asyncio.Event()

    async def slow(request):
        await opened.wait()
        return "ok"

    upstream.on("slow", slow)
    code = COUNT.replace("\n", '\nawait ctx.http_get("BASE/slow")\nawait ctx.say(f"Now {n}")\n', 1)
    ada, bob = await shop(slow={"code": code, "cache": 0})
    waiting = asyncio.create_task(ada("slow"))
    await upstream.asked("slow")
    assert (await bob("count")).text == "Visit 1"
    opened.set()
    assert (await waiting).text == "Now 2\nVisit 2"
    assert (await bob.hear("script")).text == "Now 2"
    assert len(upstream.seen("slow")) == 1


@pytest.mark.parametrize(
    ("method", "query", "sent", "reply"),
    [
        ("POST", "n", ["1"], "so a POST to till was not sent"),
        ("POST", "7", ["7"], "Visit 2"),
        ("GET", "n", ["1", "2"], "Visit 2"),
    ],
)
async def test_running_again_sends_no_second_write(game, upstream, method, query, sent, reply):
    opened = asyncio.Event()

    async def slow(request):
        await opened.wait()
        return "ok"

    upstream.on("orders", slow)
    ask = f'\nawait ctx.request("till", "{method}", "/orders", query={{"n": {query}}})\n'
    commands = {"count": COUNT, "order": COUNT.replace("\n", ask, 1)}
    rooms = {"shop": {"title": "Shop", "connectors": ["till"], "commands": commands}}
    world = {"start": "shop", "connectors": {"till": {"http": upstream.base}}, "rooms": rooms}
    await game.start(yaml=json.dumps(world))
    ada, bob = await game.join("Ada"), await game.join("Bob")
    waiting = asyncio.create_task(ada("order"))
    await upstream.asked("orders")
    await bob("count")
    opened.set()
    assert reply in (await waiting).text
    assert [request.params["n"] for request in upstream.seen("orders")] == sent


async def test_a_runaway_script_fails_alone_and_writes_nothing(shop):
    runaways = {
        "while True: pass": "processor time",
        '"x" * 10**10': "memory",
        'while True: await ctx.store.get("n")': "more than 500",
        'for i in range(600):\n try: await ctx.store.get("n")\n except Exception: pass': "than 500",
        'while True: await ctx.say("hi")': "10 lines",
        'while True: print("x" * 999)': "printed",
        'await ctx.store.set("big", "x" * 1_100_000)': "at most 1 MiB",
        "a = [1]\nfor i in range(60): a = [a, a]\na": "reply is over",
        "def f(): return f()\nf()": "RecursionError",
        'open("world.yaml").read()': "PermissionError",
        'import os\nos.getenv("PATH")': "not supported",
        "import subprocess": "No module",
        'ctx.store.get("n")': "needs `await`",
        "await ctx.store.get(5)": "key: it must be text",
        'await ctx.store.set("k" * 200, 1)': "150 bytes",
        "b'raw'": "not text or JSON",
    }
    ada, bob = await shop(**{f"bad{n}": SPOIL + code for n, code in enumerate(runaways)})
    for n, cause in enumerate(runaways.values()):
        reply = await ada(f"bad{n}")
        assert reply.code == "script_failed"
        assert cause in reply.text
        assert (await bob("count")).text == f"Visit {n + 1}"
    assert not bob.events


async def test_others_play_on_while_a_script_hangs_until_its_worker_dies(shop, upstream):
    opened = asyncio.Event()

    async def slow(request):
        await opened.wait()
        return "ok"

    upstream.on("slow", slow)
    ada, bob = await shop(wait=SPOIL + 'await ctx.http_get("BASE/slow")')
    waiting = asyncio.create_task(ada("wait"))
    await upstream.asked("slow")
    assert (await bob("count")).text == "Visit 1"
    children = await execute(need("pgrep"), "-P", os.getpid(), "monty")
    assert children.out
    for pid in children.out.split():  # The busy worker and the idle one.
        os.kill(int(pid), signal.SIGKILL)
    opened.set()
    reply = await waiting
    assert (reply.code, "worker process died" in reply.text) == ("script_failed", True)
    assert (await bob("count")).text == "Visit 2"


async def test_waiting_on_the_outside_has_a_deadline(shop, upstream):
    upstream.on("hang", hang)
    code = 'for n in range(9):\n try: await ctx.http_get("BASE/hang")\n except RuntimeError: pass'
    ada, _ = await shop(settings={"upstream_seconds": 0.5}, wait=code)
    reply = await ada("wait")
    assert (reply.code, "more than 1 s" in reply.text) == ("script_failed", True)


async def test_only_a_builder_sees_the_line_of_an_error(shop):
    ada, bob = await shop(oops="secret = 1\nsecret / 0", stop='ctx.fail("Not today.")')
    reply = await ada("oops")
    assert reply.data == {"line": 2}
    assert "line 2: ZeroDivisionError" in reply.text
    reply = await bob("oops")
    assert (reply.code, reply.data) == ("script_failed", {})
    assert reply.text == "This room's oops script failed. A builder can see why."
    assert (await bob("stop")).error == {"code": "script_failed", "message": "Not today."}


async def test_arguments_are_typed_and_stay_data(shop):
    args = {
        "n": "int",
        "text": "str",
        "day": {"type": "date", "default": "2020-01-02"},
        "loud": {"type": "bool", "default": False},
        "size": {"type": "int", "default": 1, "choices": [1, 2]},
    }
    _, bob = await shop(echo={"args": args, "code": "[args, ctx.entity.name]"})
    given = {"n": 3, "text": '"); 1/0 #', "day": "2020-01-02T00:00:00Z", "loud": True, "size": 2}
    assert (await bob('echo 3 loud:yes size:2 "); 1/0 #')).data["value"] == [given, "Bob"]
    for line in ("echo three x", "echo 3", "echo 3 x size:5"):
        assert (await bob(line)).code == "usage"


async def test_the_store_lists_deletes_and_keeps_to_its_quota(shop):
    put = {"args": {"key": "str"}, "code": 'await ctx.store.set(args.key, "x" * 400_000)'}
    cut = {"args": {"key": "str"}, "code": "ctx.store.delete(args.key)\nawait ctx.store.keys()"}
    ada, _ = await shop(put=put, cut=cut)
    assert [(await ada(f"put {key}")).ok for key in "abac"] == [True, True, True, False]
    assert (await ada("cut a")).data["value"] == ["b"]
    assert (await ada("put c")).ok


async def test_http_get_is_cached_limited_guarded_and_capped(shop, game, upstream):
    upstream.on("api", {"high": "Å"})
    upstream.on("down", "no", 503)
    upstream.on("flood", lambda request: Answer(endless()))
    code = 'r = await ctx.http_get(args.url, {"q": "a&b"})\nr.json() if r.ok else r.status'
    ada, bob = await shop(
        settings={"rate_limits": True}, fetch={"args": {"url": "str"}, "code": code, "cache": 600}
    )
    first, second = await ada(f"fetch {upstream.base}/api"), await ada(f"fetch {upstream.base}/api")
    assert (first.data["value"], first.cached, second.cached) == ({"high": "Å"}, False, True)
    assert [request.params for request in upstream.seen("api")] == [{"q": "a&b"}]
    assert (await ada(f"fetch {upstream.base}/down")).code == "rate_limited"
    assert (await bob(f"fetch {upstream.base}/down")).text == "503"
    assert (await bob(f"fetch {upstream.base}/down")).code == "rate_limited"  # It was not cached.
    game.clock.advance(seconds=5)
    assert (await ada(f"fetch {upstream.base}/flood")).code == "too_large"
    assert (await bob(f"fetch http://127.0.0.1:{game.server.http_port}/")).code == "denied"


async def test_a_caught_failure_is_still_named(shop):
    code = 'try: await ctx.call("docs", "lookup", q="x")\nexcept RuntimeError: pass\n"fine"'
    _, bob = await shop(ask=code)
    reply = await bob("ask")
    assert (reply.data["value"], reply.troubles) == ("fine", {"ask": "denied"})


async def test_nothing_later_reaches_a_script_under_a_time_lock(shop, upstream):
    upstream.on("api", "today's news")
    ada, bob = await shop(
        keep='await ctx.store.set("news", (await ctx.http_get("BASE/api")).text)',
        recall='[await ctx.store.get("news"), await ctx.store.keys()]',
        page='(await ctx.read("BASE/api")).text',
        live='await ctx.search("news", engine="duckduckgo", before="2026-01-01")',
        today="import datetime\ndatetime.date.today()",
    )
    assert (await ada("keep")).ok
    assert (await bob("recall")).data["value"] == ["today's news", ["news"]]
    await ada("timelock Bob 2020-01-01")
    assert (await bob("recall")).data["value"] == [None, []]
    assert [(await bob(line)).code for line in ("keep", "live")] == ["time_locked"] * 2
    assert not (await bob("page")).ok
    assert (await bob("today")).text == "2020-01-01"
    assert len(upstream.seen("api")) == 1


async def test_a_script_searches_and_reads(shop, upstream):
    story = {"objectID": "1", "title": "Tides", "url": f"{upstream.base}/page", "created_at_i": 9}
    upstream.on("hn.algolia.com", {"hits": [story]})
    upstream.on("page", "The moon pulls the sea. " * 40, headers={"Content-Type": "text/plain"})
    code = 'hit = (await ctx.search("tides", "hn"))[0]\n'
    code += '[hit.title, (await ctx.read("BASE/page")).text]'
    _, bob = await shop(learn=code)
    title, text = (await bob("learn")).data["value"]
    assert (title, text[:14]) == ("Tides", "The moon pulls")


async def test_hooks_greet_and_answer_and_their_failure_stops_nothing(shop, game):
    hooks = {
        "on_enter": 'f"Mind the step, {ctx.entity.name}."',
        "on_say": 'await ctx.say(f"Echo: {10 // int(args.message)}")',
    }
    ada, bob = await shop(room=hooks)
    await bob("goto yard")
    assert (await bob("in")).data["room"] == "shop"
    assert (await bob.hear("script")).text == "Mind the step, Bob."
    await bob("say 5")
    assert [(await each.hear("script")).text for each in (ada, bob)] == ["Echo: 2"] * 2
    assert (await bob("say 0")).ok
    assert (await bob.hear("script")).data["error"] == "script_failed"
    assert (await bob("on_say 5")).code == "unknown_command"

    wire = await game.wire("Cy")
    assert await wire.type("say 2") == 'You say, "2"'
    await wire.until("Echo: 5")


async def test_newer_syntax_than_the_servers_python_is_accepted(shop):
    _, bob = await shop(nested='d = {"a": 1}\nf"{d["a"]}"')
    assert (await bob("nested")).text == "1"


async def test_the_sandbox_is_not_loaded_to_lay_scripts_out():
    code = (
        "import sys, toolrooms.server as server;"
        "from toolrooms.world.loading.worldfile import load_world;"
        "print(bool(load_world('showcase', server.plugins()).rooms['workshop'].verbs),"
        "'pydantic_monty' in sys.modules)"
    )
    assert (await execute(sys.executable, "-c", code)).out == "True False\n"


async def test_a_page_is_decoded_alike_by_read_and_http_get(shop, upstream):
    said = "昨日の夜は町に強い雨が降りました。"
    page = f'<html><meta charset="Shift_JIS"><p>{said}</p></html>'.encode("shift_jis")
    upstream.on("rain", lambda request: Answer(page, 200, {"Content-Type": "text/html"}))
    code = '[(await ctx.read("BASE/rain"))["text"], (await ctx.http_get("BASE/rain")).text]'
    ada, _ = await shop(both=code)
    read, got = (await ada("both")).data["value"]
    assert read == said and said in got
