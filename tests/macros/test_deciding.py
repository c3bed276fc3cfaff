"""`if`, `try`, `else` and `fail`, and what a macro says when it stops."""

import pytest

from tests.macros.test_composing import run, said
from tests.support import mcp_servers
from tests.support.services import ARXIV, HN, hn
from tests.support.upstream import Answer, hang
from tests.support.waiting import until

WORLD = """
start: hall
rooms:
  hall:
    title: Hall
    tools: [{use: search, verbs: {search: find}}]
    commands:
      rows: {args: {n: int}, code: '[{"n": n} for n in range(args.n)]'}
      echo: {args: {text: str}, code: args.text}
      boom: {args: {text: str}, code: ctx.fail(args.text)}
      odd: {args: {n: int}, code: 'args.n if args.n % 2 else ctx.fail("even")'}
      careful: |
        try:
            await ctx.run("find tides engine:hn")
        except RuntimeError:
            print("plan B")
      careless: await ctx.run("find tides engine:hn")
"""


@pytest.fixture
async def ada(game):
    await game.start(yaml=WORLD)
    return await game.join("Ada")


@pytest.mark.parametrize(
    ("condition", "typed", "met"),
    [
        ("r.value", "", True),
        ("r.value[5:]", "", False),
        ("r.nothing", "", False),
        ("${r.nothing}", "", False),
        ("!(r.nothing)", "", True),
        ("r.value[0].n", "", True),
        ("length(r.value) > `2`", "", False),
        ("r.value[?n == `1`] && contains(r.text, ': 1')", "", True),
        ("length(r.value) == $1", "2", True),
        ("length(r.value) == '$1'", "2", False),
        ("contains(r.text, '\"n\": $1')", "1", True),
        ("${loud:-false}", "", False),
        ("${loud:-false}", "loud:true", True),
        ("'$*' == 'a;b'", "a;b", True),
        ("'$*' == 'x'", "x' || 'x", False),
        ("$* == 'x'", "`true` || r", False),
        ("'$$5' == '$*'", "$5", True),
    ],
)
async def test_conditions(ada, condition, typed, met):
    reply = await run(ada, f"let r = rows 2; if {condition}: say yes; else: say no", typed)
    assert said(reply) == ["yes" if met else "no"]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("try: say a; else: say b; say c", "a c"),
        ("try: boom a; say b", "b"),
        ("try: boom a; else: say ${error.message}; else: say ${error.code}", "a script_failed"),
        ("try: boom a; else: try: boom b; else: say ${error.message}", "b"),
        ("try: say a; else: try: boom b; else: say c", "a"),
        ("try: boom a; else: if error.code == 'x': say b; else: say ${error.message}", "a"),
        ("if r.x: say a; else: if r.y: say b; else: say c", "c"),
        ("if r.value: say a; else: if r.y: say b; else: say c", "a"),
        ("if r.x: say a; else: say ${error.message}", "The condition r.x is not met."),
        ("try: let v = odd 2; else: let v = odd 3; say ${v.value}", "3"),
        ("let v = try: odd 1; say ${v.value}", "1"),
        ("try: let v = odd 2; if v: say a; else: say b", "b"),
        ("try: say ${r.nothing}; else: say ${error.code}", "not_found"),
        ("each x in r.value: if x.n > `0`: say ${x.n}; else: say zero", "zero 1 2"),
        (
            "let v = each x in r.value: try: odd ${x.n}; else: say ${x.n}; say ${v[*].value}",
            "0 2 [1]",
        ),
        ("try: let v = each x in r.value: odd ${x.n}; else: say once", "once"),
        ("say if a: b; say try: c", "if a: b try: c"),
    ],
)
async def test_branches(ada, body, wanted):
    assert " ".join(said(await run(ada, f"let r = rows 3; {body}"))) == wanted


async def test_an_errors_message_stays_data(ada):
    text = "x; quit ${r} $1 else: fail: y"
    assert said(await run(ada, "try: boom $*; else: say ${error.message}", text)) == [text]


async def test_what_could_never_run_is_refused_when_made(ada):
    for body, cause in [
        ("if r.x say a", "if PATH: STEP"),
        ("try say a", "try: STEP"),
        ("if hits.x: say a", "let hits = COMMAND"),
        ("if r.x == done: say a", "single quotes"),
        ("if r.x > 0: say a", "backticks"),
        ("if r.x[?n == $1]: say a", "in a filter"),
        ('if r."$1": say a', "single quotes"),
        ("else: say a", "straight after"),
        ("try: say a; say b; else: say c", "straight after"),
        ("try: say a; say ${error.message}", "Only an else"),
        ("try: each x in r.y: look; else: say ${x.n}", "let x = COMMAND"),
        ("try: look; else: ${error.message}", "must begin with a verb"),
        ("try: $1", "must begin with a verb"),
        ("try:", "command is missing"),
        ("fail:", "message is missing"),
        ("try: " * 6 + "look", "at most 5"),
        ("try: m", "cycle"),
    ]:
        reply = await ada(f"macro create m let r = look; {body}")
        assert not reply.ok and cause in reply.text, (body, reply.text)


async def test_a_macro_that_stops_says_which_steps_had_run(ada):
    body = "let r = rows 2; each x in r.value: say a; if r.x: look; try: boom b; else: fail: No $1"
    reply = await run(ada, body, "luck")
    assert (reply.code, reply.text.splitlines()[2:]) == (
        "script_failed",
        [
            "m stopped at step 5 of 5 (fail): No luck",
            "Steps of m that had run: 1 (rows), 2 (say, 2 times), 4 (boom, failed).",
        ],
    )
    assert [step["step"] for step in reply.data["steps"]] == [1, 2, 2, 4, 5]
    assert (await run(ada, "try: boom a")).text == "No step succeeded."


async def test_a_handled_failure_is_not_shown_as_not_answered(ada, upstream):
    upstream.on(HN, Answer("down", 500))
    await ada("macro create m try: find tides engine:hn; else: echo plan B")
    await ada("macro create bare find tides engine:hn")
    for line in ("m", "careful", "m complete:true"):
        reply = await ada(line)
        assert reply.text == "plan B"
        assert reply.trouble and all(one["handled"] for one in reply.trouble)
    for line in ("bare", "careless"):
        reply = await ada(line)
        assert reply.code == "upstream_failed"
        assert reply.trouble and not any("handled" in one for one in reply.trouble)


async def test_a_source_that_a_good_step_went_without_is_still_named(ada, upstream):
    upstream.on(HN, hn(("Tides", "2024-01-01")))
    upstream.on(ARXIV, Answer("down", 500))
    reply = await run(ada, "try: find tides engine:hn,arxiv; try: find tides engine:arxiv")
    assert "Not answered: arxiv" in reply.text


@pytest.mark.parametrize("how", ["stop", "kick"])
async def test_try_does_not_catch_an_interruption(game, ada, upstream, how):
    upstream.on(HN, hang)
    bob = await game.wire("Bob")
    await bob.type("macro create m say first; try: find a engine:hn; else: say caught; say after")
    bob.send("m\r\n")
    await upstream.asked(HN)
    (session,) = game.server.world.entity("Bob").sessions
    if how == "stop":
        bob.send("stop\r\n")
        await bob.until("Steps of m that had run: 1 (say).")
    else:
        assert (await ada("kick Bob")).ok
    await until(lambda: not session.running)
    await ada("look")
    assert [event.text for event in ada.events if event.type == "say"] == ['Bob says, "first"']


async def test_try_does_not_catch_the_loss_of_its_publisher(game, ada):
    bob = await game.join("Bob")
    await ada("grant Bob builder")
    await bob("macro create m try: look")
    assert (await bob("macro publish m")).ok and (await ada("ban Bob")).ok
    assert (await ada("m")).code == "denied"


async def test_try_does_not_catch_a_limit_that_protects_others(ada):
    await ada("macro create loud " + "try: say $*;" * 11)
    assert (await ada("loud " + "x" * 2000)).code == "too_large"
    for inside in ("try: who", "if x.none: who", "try: say ${x.none}"):
        loop = f"try: each x in r.value: {inside}"
        assert "100 macro steps" in (await run(ada, f"let r = rows 50; {loop}; {loop}")).text


async def test_try_does_not_catch_a_rate_limit(game, upstream):
    upstream.on(HN, hn(("Tides", "2024-01-01")))
    await game.start(yaml=WORLD.replace("tools:", "rate_limit: 600\n    tools:"), rate_limits=True)
    ada = await game.join("Ada")
    reply = await run(ada, "find tides engine:hn; try: find neap tides engine:hn; else: say caught")
    assert reply.code == "rate_limited" and "caught" not in reply.text


async def test_a_publisher_cannot_read_a_private_reply_through_its_failure(game, ada):
    bob = await game.join("Bob")
    await ada("macro create inner macro list; boom x")
    await ada("macro create m try: inner; else: say ${error.message}")
    assert (await ada("macro publish inner")).ok and (await ada("macro publish m")).ok
    await bob("macro create zebra look")
    reply = await bob("m")
    assert "is yours alone" in reply.text and "zebra" not in reply.text


async def test_a_branch_lends_only_the_tools_written_in_it(game):
    await game.start(yaml=mcp_servers.world())
    ada, bob = await game.join("Ada"), await game.join("Bob")
    await ada("macro create m try: look nothing; else: connect call plain $1")
    assert "only those are lent" in (await ada("macro publish m")).text
    await ada("macro create m try: look nothing; else: if error.code: connect call plain count")
    assert (await ada("macro publish m")).ok
    assert (await bob("m")).text == "call 1"
    await bob("macro create own try: connect call plain count; else: say ${error.code}")
    assert said(await bob("own")) == ["denied"]


async def test_stored_macros_and_verbs_named_like_keywords_keep_their_meaning(game, ada):
    store = game.server.world.store
    for name in ("if", "try", "else", "fail"):
        await ada(f"macro create {name} say {name.upper()} $*")
    signature = {"fields": {"error": "error"}, "defaults": {"error": "e"}, "heads": ["look"]}
    body = "let r = look; if r.title: x; try y; else ${error:-e}; fail z"
    record = {"body": body, "composes": True, "signature": signature}
    await store.put(("macro", "ada", "old"), record)
    await store.put(("room-macro", "hall", "if"), {"spec": {"body": "say IF $*"}, "author": "ada"})
    filed = {"spec": {"body": "let r = look; if r.title: x"}, "author": "ada", "composes": True}
    await store.put(("room-macro", "hall", "shared"), filed)
    await game.restart()
    ada = await game.join("Ada")
    wanted = ["IF r.title: x", "TRY y", "ELSE e", "FAIL z"]
    assert said(await ada("old")) == said(await run(ada, body)) == wanted
    assert said(await ada("shared")) == wanted[:1]
    assert said(await run(ada, "try: boom a; else: try b")) == ["TRY b"]


async def test_a_new_verb_called_if_does_not_change_a_stored_condition(game, ada):
    await ada("macro create m let r = look; if r.title: say yes")
    await ada("macro create if say verb $*")
    await game.restart()
    assert said(await (await game.join("Ada"))("m")) == ["yes"]


async def test_a_world_files_macros_keep_their_meaning_and_a_bad_condition_is_named(game):
    macros = "    macros: {m: 'let r = look; if r.title: x', typo: 'let r = look; if q.title: x'}\n"
    await game.start(yaml=WORLD + "      if: {args: {text: str}, code: args.text}\n" + macros)
    assert (await (await game.join("Ada"))("m")).text == "r.title: x"
    await game.start(yaml=WORLD + macros)
    assert "let q = COMMAND" in (await (await game.join("Ada"))("typo")).text


async def test_publishing_again_keeps_the_help_and_the_args_that_fit(ada):
    await ada("macro create m rows ${n}")
    await ada('macro publish m help:"Count rows." args:"n:int=2"')
    await ada("macro create m rows ${n}; look")
    assert "m [n:N]" in (await ada("macro publish m")).text
    assert "Count rows." in (await ada("help m")).text
    await ada("macro create m rows ${count}")
    assert "args no longer fit" in (await ada("macro publish m")).text
    assert "Count rows." in (await ada("help m")).text
    await ada("macro publish m help:none")
    assert "Count rows." not in (await ada("help m")).text


async def test_a_body_typed_line_by_line_is_read_to_its_end_before_it_is_judged(game, ada):
    bob = await game.wire("Bob")
    lines = "let r = look\r\n\r\nif r.title:{}say yes\r\nelse: say no\r\n."
    assert "on one line" in await bob.type("macro create m\r\n" + lines.format("\r\n  "))
    assert "reserved" in await bob.type("macro create look\r\n" + lines.format(" "))
    assert "Made m." in await bob.type("macro create m\r\n" + lines.format(" "))
    assert "Nothing was saved" in await bob.type("macro create m\r\nsay other\r\n.abort")
    await bob.type("m")
    await ada("look")
    assert [event.text for event in ada.events if event.type == "say"] == ['Bob says, "yes"']


async def test_the_examples_in_help_macros_work(ada, upstream):
    page = (await ada("help macros")).text
    for line in page.splitlines():
        if line.startswith("  macro create"):
            assert (await ada(line.strip())).ok, line
    assert "No way: " in (await ada("seek nowhere")).text
    assert "Nothing yet" in (await ada("news tides engine:hn")).text
