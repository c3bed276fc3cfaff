"""report.html, in a real browser."""

import json
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.backtests import agent, backtest, questions, saved, score, stored_backtest
from tests.support.chromium import PHONE, chromium
from toolrooms import score_backtest
from toolrooms.agents.backtests.report import transcripts

MARKUP = "</script></pre>\"'><img src=x onerror=alert(1)>"
SAYS_ITS_BACKGROUND = 'say("forecast " + item["background"]) if item["background"] else sys.exit(3)'


@asynccontextmanager
async def report(out="out", **options):
    """The page, which must fetch nothing and raise no error."""
    async with chromium() as browser:
        page, asked, faults = await browser.new_page(**options), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        await page.goto(Path(out, "report.html").absolute().as_uri())
        yield page
        assert (len(asked), faults) == (1, [])


def question_file(*asked):
    return saved(*({"asof": "2024-06-01", "question": one["id"]} | one for one in asked))


async def listed(page, column="question"):
    return await page.locator(f".rows summary:visible .{column}").all_inner_texts()


def many_rows(count, failed=0):
    """Item n forecast n / count for what did not happen. The first few failed."""
    made = [
        {"source": f"source{n % 3}", "outcome": 0, "market_price": 0.5}
        | ({"failure": "crash"} if n < failed else {"forecast": n / count})
        for n in range(count)
    ]
    stored_backtest("out", made)
    return questions(*(f"q{n}" for n in range(count)), outcome=0)


async def test_what_users_and_agents_wrote_stays_text():
    file = question_file(
        {"id": MARKUP, "source": MARKUP, "answer": MARKUP, "resolution_date": "2024-06-03"},
        {"id": "plain", "answer": "no", "resolution_date": "2024-06-02"},
    )
    said = f"forecast {json.dumps({MARKUP: 0.5, MARKUP + ' two': 0.2})} {MARKUP}"
    body = f"say({said!r}) if item['type'] == 'text' else sys.exit({MARKUP!r})"
    await backtest(file, agent(body), "--every", "1d")
    async with report() as page:
        await page.get_by_label("Source").select_option(MARKUP)
        assert await listed(page) == [MARKUP, MARKUP]
        await page.locator(".rows summary").first.click()
        await page.locator("[open] figure").wait_for()
        assert f"> {said}" in await page.inner_text("[open]")
        assert MARKUP in await page.locator(".lead section").last.inner_text()
        assert (await page.locator("img").count(), await page.locator("script").count()) == (0, 1)


async def test_every_type_is_led_by_its_worst_and_can_be_sorted_and_filtered():
    file = question_file(
        {"id": "good", "source": "b", "answer": "yes", "background": "0.9"},
        {"id": "bad", "source": "a", "answer": "yes", "background": "0.2"},
        {"id": "broken", "source": "b", "answer": "yes"},
        {"id": "who", "source": "c", "answer": "Ada", "background": "Bob=1"},
        {"id": "which", "source": "a", "options": ["X", "Y"], "answer": "X", "background": "X=0.5"},
        {"id": "sum", "source": "a", "answer": 9, "background": "0.5=7"},
    )
    await backtest(file, agent(SAYS_ITS_BACKGROUND))
    async with report() as page:
        leading = await page.locator(".lead a").all_inner_texts()
        assert leading == ["who", "bad", "which", "sum", "broken"]
        worst_first = ["broken failed: crash", "who", "bad", "which", "sum", "good"]
        assert await listed(page) == worst_first
        assert await listed(page, "score") == [
            "–",
            "-1.0000",
            "0.3600",
            "0.7500",
            "0.9000",
            "0.9900",
        ]

        await page.get_by_role("button", name="Score").click()
        assert await listed(page) == worst_first[::-1]
        await page.get_by_role("button", name="Source").click()
        assert await listed(page, "source") == list("aaabbc")
        await page.get_by_role("button", name="Type").click()
        assert await listed(page, "type") == [*["binary"] * 3, "choice", "number", "text"]

        await page.get_by_label("Source").select_option("a")
        assert await listed(page) == ["bad", "which", "sum"]
        await page.get_by_label("Score from").fill("0.5")
        await page.get_by_label("Score to").fill("0.8")
        assert await listed(page) == ["which"]
        await page.get_by_label("Type").select_option("number")
        assert (await listed(page), await page.inner_text("#count")) == ([], "0 of 6 match.")

        await page.get_by_role("link", name="broken").click()
        assert "status 3" in await page.inner_text("[open]")
        await page.get_by_label("Search").fill("WH")
        assert await listed(page) == ["who", "which"]


async def test_the_market_is_set_beside_the_agent_s_score_on_the_same_items():
    file = question_file(
        {"id": "priced", "answer": "yes", "background": "0.9", "market_price": 0.8},
        {"id": "unpriced", "answer": "yes", "background": "0.1"},
    )
    await backtest(file, agent(SAYS_ITS_BACKGROUND))
    async with report() as page:
        everything, priced = (page.locator(".tiles section").nth(n) for n in (0, 1))
        assert await everything.locator("b").first.inner_text() == "0.4100"
        assert await priced.locator("b").all_inner_texts() == ["0.0100", "0.0400"]
        line = page.locator("table", has_text="With a price").locator("td")
        assert (await line.all_inner_texts())[1:] == ["1", "0.0100", "0.0400"]
        assert await page.locator("circle").count() == 2


async def test_on_a_phone_the_worst_of_1089_is_one_tap_away_and_the_headings_stay():
    await score(many_rows(1089, failed=300))
    async with report(**PHONE) as page:
        await page.locator(".lead a").first.tap()
        assert await page.inner_text("[open] .question") == "q1088"
        assert len(await listed(page)) == 100
        await page.get_by_role("button", name="Show more (689 left)").tap()
        last = page.locator(".rows summary").nth(199)
        await last.scroll_into_view_if_needed()
        assert (await page.locator(".head").bounding_box())["y"] == pytest.approx(0, abs=1)
        for column in ("asof", "forecast", "market", "outcome", "score"):
            heading = await page.locator(f".head .{column}").bounding_box()
            cell = await last.locator(f".{column}").bounding_box()
            assert cell["x"] == pytest.approx(heading["x"], abs=1) and cell["height"] < 25
        assert await page.evaluate("document.documentElement.scrollWidth") == 390


async def test_every_row_can_be_read_without_scripts():
    await score(many_rows(150))
    async with report(java_script_enabled=False) as page:
        assert await listed(page) == [f"q{n}" for n in reversed(range(150))]
        assert not await page.locator("form").is_visible()


async def test_when_the_calls_do_not_all_fit_the_worst_keep_theirs(monkeypatch):
    chances = {"best": 0.9, "worst": 0.1, "fair": 0.6}
    file = question_file(
        *(
            {"id": name, "answer": "yes", "background": f"{p} {'x' * 400}"}
            for name, p in chances.items()
        )
    )
    await backtest(file, agent(SAYS_ITS_BACKGROUND), "--parallel", 1)
    monkeypatch.setattr(transcripts, "TOTAL_CHARS", 1200)
    await score_backtest("out", file)
    async with report() as page:
        assert [await page.locator(f"#row-{n} pre").count() for n in range(3)] == [1, 1, 0]
        assert "calls.jsonl" in await page.locator("#row-2").text_content()


async def test_a_question_asked_on_several_dates_is_drawn_in_each_of_its_rows():
    file = question_file({"id": "tide", "answer": "yes", "resolution_date": "2024-06-04"})
    rising = agent("say(f\"forecast {(int(item['asof'][8:10]) - 1) / 2}\")")
    await backtest(file, rising, "--every", "1d")
    async with report() as page:
        line = await page.locator(".charts .belief").get_attribute("d")
        assert line == "M54.0 110.0V110.0H183.0V60.0H312.0V10.0H312.0"
        await page.locator(".rows summary").last.click()
        assert await page.locator("[open] .belief").get_attribute("d") == line


async def test_an_episode_shows_each_agent_s_scores_beliefs_and_days():
    until = {"resolution_date": "2025-05-18", "asof": "2025-05-14"}
    file = question_file(
        {"id": "who", "answer": ["Ada", "Lovelace"]} | until, {"id": "sum", "answer": 9} | until
    )
    body = """
say("forecast item:who {first}"), say("forecast item:sum 0.1=5 0.5=9 0.9=12")
say("next_day"), say("next_day"), say("forecast item:who ada=0.5 Lovelace=0.5 at last")
while not say("next_day")["data"]["ended"]:
    pass
"""
    early = agent(body.format(first="Ada=1"), "early.py")
    late = agent(body.format(first="Bob=1"), "late.py")
    flags = ("--corpus", "gazette", "--episode", "2025-05-14..2025-05-18", "--agent", late)
    scores = (await backtest(file, early, *flags))["episode"]["by_agent"]
    async with report() as page:
        shown = await page.locator(".tiles b").all_inner_texts()
        assert shown[:4] == [
            f"{one[k]:.4f}" for one in scores.values() for k in ("over_time", "last")
        ]
        await page.locator(".lead a").first.click()
        assert await page.locator("[open] summary .agent").inner_text() == "Agent2"
        assert (await listed(page, "score"))[0] == "0.0000"
        assert "at last" in await page.inner_text("[open] table")
        lines = page.locator("#chart-0 .belief")
        assert [await line.get_attribute("d") for line in await lines.all()] == [
            "M54.0 10.0V10.0H226.0V10.0H312.0",
            "M54.0 110.0V110.0H226.0V10.0H312.0",
        ]
        assert await page.locator("#chart-1 .range").count() == 2
        await page.get_by_text("Agent2: the calls").click()
        await page.locator("[open] > details > summary", has_text="2025-05-14").click()
        assert await page.get_by_text("> forecast item:who Bob=1").is_visible()


async def test_each_item_of_a_shared_run_shows_that_run_s_calls():
    folder = stored_backtest("out", [{"group": "q0", "forecast": p} for p in (0.9, 0.1)])
    call = {"item": "q0", "command": "look", "arguments": {}, "reply": {"ok": True, "text": "Sea"}}
    saved({"format": 2} | call, file=folder / "calls.jsonl")
    await score(questions("q0", "q1"))
    async with report() as page:
        await page.get_by_role("link", name="q1").click()
        assert await page.inner_text("[open] pre") == "> look\nSea"
