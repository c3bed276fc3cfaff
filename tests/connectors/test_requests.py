import json

import pytest

from tests.support.upstream import Answer
from toolrooms.engine.failures import SetupError

KEY = "lab-key-0123456789"
COMMANDS = """
      sample:
        args: {name: {type: str}}
        request: {connector: lab, method: POST, path: "/samples/${name}", json: {note: "${name}"}}
        reply: "Stored as ${result.id}."
      show:
        help: Show a sample.
        cache: 600
        args: {name: str, n: {type: int, default: 2}, tag: {default: ""}}
        request: {connector: lab, path: "/samples/${name}", query: {n: "${n}", tag: "${tag}"}}
      when:
        args: {day: str}
        request: {connector: lab, path: "/when?AS_OF=${day}", query: {as_of: "${day}"}}
      at:
        args: {as_of: str, asof: date}
        request: {connector: lab, path: "/at/${as_of}/${asof}"}
      weigh:
        args: {grams: int}
        request:
          {connector: lab, method: put, path: /scale, json: {g: "${grams}", n: 3, s: "3", ok: true}}
      peek:
        args: {path: str}
        code: |
          got = await ctx.request("lab", "get", args.path, query={"a": [1, 2]})
          got["path"]
"""


def world(base, connector="", commands=COMMANDS):
    return f"""
start: bench
connectors:
  lab: {{http: "{base}/v1", headers: {{X-Api-Key: "${{LAB_KEY}}"}}, {connector}}}
commands:
  units: {{request: {{connector: lab, path: /units}}}}
rooms:
  bench: &bench
    title: Bench
    rate_limit: 3
    exits: {{down: vault, up: bench}}
    connectors: [lab]
    commands: {commands}
  vault: {{<<: *bench, title: Vault, asof: 2020-01-01}}
"""


@pytest.fixture
def lab(game, upstream, monkeypatch):
    async def start(connector="", **settings):
        await game.start(yaml=world(upstream.base, connector), **settings)
        return await game.join("Ada")

    monkeypatch.setenv("LAB_KEY", KEY)
    upstream.on("v1", lambda request: {"id": 7, "path": request.path, "query": request.params})
    return start


async def test_a_request_verb_needs_no_code(lab, upstream):
    ada = await lab()
    name = 'a/b?c=d#e "${name}" &x'
    stored = await ada(f"sample {name}")
    assert (stored.text, stored.data["result"]["id"]) == ("Stored as 7.", 7)
    (sent,) = upstream.seen()
    assert (sent.method, sent.path, sent.params) == ("POST", f"v1/samples/{name}", {})
    assert (sent.json(), sent.headers["x-api-key"]) == ({"note": name}, KEY)
    assert "show <name> [n:N] [tag:...]\nShow a sample." in (await ada("help show")).text
    assert (await ada("show x")).data["result"]["query"] == {"n": "2"}
    assert (await ada("show x tag:a&n=9")).data["result"]["query"] == {"n": "2", "tag": "a&n=9"}
    assert (await ada("units")).data["result"]["path"] == "v1/units"
    assert (await ada("weigh 5")).ok
    assert upstream.seen()[-1].json() == {"g": 5, "n": 3, "s": "3", "ok": True}


async def test_nothing_leaves_the_base(lab, upstream):
    ada = await lab()
    for line in ("show ..", "show .", "show ../admin", "show a/../../b", "show ..;x", "show ..\\x"):
        assert (await ada(line)).code == "usage", line
    for path in ("../x", "/%2e%2e/x", "//127.0.0.1:1/x", f"{upstream.base}/x"):
        assert (await ada(f"peek {path}")).code == "usage", path
    assert upstream.seen() == []
    assert (await ada("peek samples/a b")).text == "v1/samples/a b"
    upstream.on("v1/samples/out", Answer("", 307, {"Location": "/v10/x"}))
    upstream.on("v1/samples/in", Answer("", 307, {"Location": "/v1/moved"}))
    assert "outside its base" in (await ada("show out")).text
    assert (await ada("show in")).data["result"]["path"] == "v1/moved"
    assert upstream.seen("v10") == []


async def test_a_get_is_cached_until_a_write_and_each_request_takes_a_turn(game, lab, upstream):
    ada = await lab(rate_limits=True)
    assert [(await ada("show x")).cached for _ in range(2)] == [False, True]
    assert (await ada("sample x")).code == "rate_limited"
    for line in ("sample x", "sample x", "show x"):
        game.clock.advance(seconds=3)
        assert (reply := await ada(line)).ok
        assert not reply.cached
    assert len(upstream.seen()) == 4


async def test_faults_are_named_never_cached_and_never_show_the_key(game, lab, upstream):
    ada = await lab()
    as_json = {"Content-Type": "application/json"}
    for answer, code, kind in [
        (Answer(f"bad key {KEY}", 401), "upstream_failed", "bad_key"),
        (Answer("", 500), "upstream_failed", "outage"),
        (Answer({"detail": "n is odd"}, 422), "upstream_failed", "rejected"),
        (Answer("", 404), "not_found", None),
        (Answer('{"a":', 200, as_json), "upstream_failed", "unreadable"),
        (Answer("x" * 5_000_000), "too_large", "too_large"),
    ]:
        upstream.on("v1", answer)
        reply = await ada("show x")
        assert (reply.code, reply.troubles.get("lab")) == (code, kind), reply.text
        assert KEY not in reply.text
    upstream.on("v1", {"echo": KEY})
    assert (await ada("show x")).data["result"] == {"echo": "[key]"}
    done = await ada("sample x")
    assert (done.ok, "result.id matches nothing" in done.text) == (True, True)
    assert KEY not in (await ada("build export")).text + (await ada("trace")).text


async def test_text_pictures_and_large_answers(lab, upstream):
    ada = await lab()
    latin = {"Content-Type": "text/plain; charset=latin-1"}
    upstream.on("v1/samples/text", "1.50 µg".encode("latin-1"), headers=latin)
    upstream.on("v1/samples/png", b"a", headers={"Content-Type": "image/png"})
    upstream.on("v1/samples/big", {"id": 9, "rows": list(range(50_000))})
    assert (await ada("show text")).data["result"] == "1.50 µg"
    assert (await ada("show png")).data["image"] == "YQ=="
    big = await ada("sample big")
    assert big.text.splitlines()[0] == "Stored as 9."
    assert (big.data["result"], "over 20,000 values" in big.text) == (None, True)


async def test_a_lock_refuses_an_api_that_nobody_vouches_for(lab, upstream):
    ada = await lab()
    await ada("down")
    for line in ("show x", "sample x", "peek x", "units"):
        assert (await ada(line)).code == "time_locked"
    assert upstream.seen() == []


async def test_a_dated_api_is_sent_the_bound_whatever_the_caller_says(lab, upstream):
    ada = await lab("dated: {param: as_of}, tools: {/units: {timeless: true}, 'PUT /scale': {}}")

    async def query(line):
        return (await ada(line)).data["result"]["query"]

    assert await query("show x") == {"n": "2"}
    assert (await query("show x asof:2021-05-05"))["as_of"] == "2021-05-05T00:00:00Z"
    await ada("down")
    locked = {"as_of": "2020-01-01T00:00:00Z"}
    assert await query("show x asof:2021-05-05") == {"n": "2"} | locked
    assert (await query("show x asof:2019"))["as_of"] == "2019-01-01T00:00:00Z"
    assert await query("when 2030-01-01") == await query("sample x") == locked
    assert (await ada("peek x?as_of=2030")).ok
    assert upstream.seen()[-1].params == {"a": "2"} | locked
    assert (await ada("at 2030")).data["result"]["path"].count(locked["as_of"]) == 2
    assert await query("units") == {}
    assert (await ada("weigh 1")).code == "time_locked"
    listed = await ada("sources")
    assert "the operator vouches for it: the bound is sent as as_of" in listed.text
    strict = {
        source["name"]: source["date_strict"]
        for source in listed.data["sources"]
        if source["category"] == "connector"
    }
    assert strict == {"lab": True, "lab /units": True, "lab PUT /scale": False}


async def test_the_bound_may_travel_in_the_body_in_another_format(lab, upstream):
    ada = await lab("dated: {param: until, format: seconds, place: body}")
    await ada("down")
    assert (await ada("sample x")).ok
    assert upstream.seen()[0].json() == {"note": "x", "until": 1577836800}
    assert not (await ada("show x")).ok


async def test_only_an_admin_changes_a_request_verb_and_export_keeps_it(game, lab):
    ada = await lab()
    bob = await game.join("Bob")
    await ada("grant Bob builder")
    await ada("grant Bob world.code")
    for line in ("build code sample role:builder", "build code sample remove:true"):
        assert "admin role" in (await bob(line)).text
    assert (await ada("build code sample help:Store.")).ok
    before = game.server.world.layout.spec
    await game.start(yaml=(await ada("build export")).data["yaml"], data=game.folder / "fresh")
    assert game.server.world.layout.spec.rooms == before.rooms


async def test_mistakes_are_found_when_the_world_is_loaded(game):
    commands = {
        "a": {"request": {"connector": "lap"}},
        "b": {"request": {"connector": "lab", "path": "/${LAB_KEY}"}},
        "c": {"request": {"connector": "lab"}, "reply": "${result.[}"},
        "d": {"request": {"connector": "lab", "json": {"a": "b"}}},
    }
    with pytest.raises(SetupError) as raised:
        await game.start(yaml=world("http://127.0.0.1:1", commands=json.dumps(commands)))
    for cause in ("did you mean lab", "none of its arguments", "not a JMESPath", "GET has no body"):
        assert cause in str(raised.value)
