"""The limits of building, macros, connectors and residents, each at it and one past it.

A limit that would take minutes to reach is lowered first.
"""

import asyncio

import pytest

from tests.connectors.servers import plain_server
from tests.support.mcp_servers import over_http
from tests.support.process import toolrooms
from tests.support.upstream import Answer
from toolrooms.world.building import history, live_edits
from toolrooms.world.scripts import sandbox

JSON = {"Content-Type": "application/json"}
HALL = "start: hall\nrooms: {hall: {title: Hall}}\n"


@pytest.fixture
async def ada(game, upstream):
    await game.start(yaml=HALL, fetch_allow=f"127.0.0.1:{upstream.port}")
    return await game.join("Ada")


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("macro create m{n} look", 100),
        ("connect add c{n} {base}/mcp", 50),
        ("connect auth first header x-{n} secret", 20),
        ("build item i{n}", 200),
        ("agent spawn A{n}", 32),
    ],
)
async def test_each_count_stops_at_its_limit(ada, upstream, line, limit):
    if "first" in line:
        await ada(f"connect add first {upstream.base}/mcp")
    replies = [await ada(line.format(n=n, base=upstream.base)) for n in range(limit + 1)]
    assert [reply.code for reply in replies] == [None] * limit + ["too_large"]
    assert str(limit) in replies[-1].text


async def test_a_room_takes_50_published_macros(ada):
    codes = []
    for n in range(51):
        await ada(f"macro create m{n} look")
        codes.append((await ada(f"macro publish m{n}")).code)
    assert codes == [None] * 50 + ["too_large"]


@pytest.mark.parametrize(
    ("body", "more"), [("say " + "x" * 7996, "x"), (";".join(["look"] * 20), ";look")]
)
async def test_a_body_s_length_and_steps(ada, body, more):
    assert (await ada(f"macro create m {body}{more}")).code == "too_large"
    assert (await ada(f"macro create m {body}")).ok


async def test_rooms_and_history(ada, game, monkeypatch):
    monkeypatch.setattr(live_edits, "MAX_ROOMS", 2)
    assert [(await ada(f"build room {name}")).code for name in "ab"] == [None, "too_large"]
    monkeypatch.setattr(history, "MAX_CHARS", 2000)
    assert (await ada("build describe " + "x" * 3000)).ok
    assert "history of edits is full" in (await ada("build describe Short.")).text
    await game.restart()
    assert (await (await game.join("Ada"))("look")).data["description"] == "x" * 3000


async def test_a_script_makes_10_outside_calls(ada, upstream):
    upstream.on("api", "fine")
    code = f"len([await ctx.http_get(f'{upstream.base}/api/{{i}}') for i in range(args.n)])"
    assert (await ada(f"build code many args:n:int -- {code}")).ok
    assert (await ada("many 10")).text == "10"
    assert "more than 10 outside calls" in (await ada("many 11")).text


@pytest.mark.parametrize(
    ("per_page", "pages", "code"),
    [(1000, 1, None), (1001, 1, "too_large"), (1, 200, None), (1, 201, "too_large")],
)
async def test_a_server_s_list_of_tools(ada, upstream, per_page, pages, code):
    def listing(request):
        if request.method != "POST" or request.json()["method"] != "tools/list":
            return over_http(request)
        at = int((request.json().get("params") or {}).get("cursor", 0))
        tools = [{"name": f"t{at}_{n}", "inputSchema": {"type": "object"}} for n in range(per_page)]
        result = {"tools": tools} | ({"nextCursor": str(at + 1)} if at + 1 < pages else {})
        return Answer(plain_server.answer(request.json()) | {"result": result}, 200, JSON)

    upstream.on("mcp", listing)
    await ada(f"connect add many {upstream.base}/mcp")
    assert (await ada("connect tools many")).code == code


async def test_a_world_file_s_size_values_and_depth(tmp_path):
    async def check(text):
        (tmp_path / "w.yaml").write_text(text)
        done = await toolrooms("check", "--no-tests", tmp_path / "w.yaml")
        return done.status, done.out + done.err

    full = (HALL + ("#" * 1023 + "\n") * 8192)[: 8 * 2**20]
    assert (await check(full))[0] == 0
    laughs = "a0: &a0 [x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 10)
    )
    for text, cause in (
        (full + "\n", "over 8 MiB"),
        (HALL + laughs, "500,000 values"),
        (HALL + "a: " + "[" * 5000, "deeper than 20"),
    ):
        status, said = await check(text)
        assert status == 2 and cause in said


async def test_what_a_script_may_pass_to_ctx(ada):
    await ada("build code quote args:n:int -- len(ctx.quote('x' * args.n))")
    assert (await ada("quote 8192")).text == "8192"
    assert "at most 8,192" in (await ada("quote 8193")).text
    await ada("build code keep args:n:int -- await ctx.store.set('k', 'x' * args.n)")
    assert (await ada("keep 1000000")).ok
    assert "more than 2 MiB at once" in (await ada(f"keep {2 * 2**20}")).text


async def test_an_export_over_telnet_fits_the_unread_output(game):
    await game.start(yaml=HALL, unread_bytes=9000)
    ada = await game.join("Ada")
    await ada("build describe " + "x" * 2800)
    assert (await ada("build export")).ok
    await ada("build describe " + "x" * 3000)
    assert (await ada("build export")).code == "too_large"


async def test_a_script_waits_only_so_long_for_a_worker(ada, game, upstream, monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_WORKERS", 1)
    monkeypatch.setattr(sandbox, "_PATIENCE_SECONDS", 2)
    release = asyncio.Event()

    async def held(request):
        await release.wait()
        return Answer("fine")

    upstream.on("api", held)
    await ada(f"build code slow -- (await ctx.http_get('{upstream.base}/api')).text")
    await ada("build code quick -- 1 + 1")
    bob = await game.join("Bob")
    await ada("grant Bob admin")
    first = asyncio.create_task(ada("slow"))
    await upstream.asked("api")
    assert "script workers are busy" in (await bob("quick")).text
    release.set()
    assert (await first).text == "fine" and (await bob("quick")).text == "2"
