"""Every verb shows on the page all that it shows on telnet."""

import re

from tests.support.chromium import Tab
from tests.support.library import cast, index, publish
from tests.support.model import model_settings
from tests.support.services import GDELT, HN, WIKIPEDIA, hn, unix, wikipedia
from toolrooms.gateways.browser import tab
from toolrooms.world.view import Result

WORLD = """
name: Everything
start: hall
everywhere: [web, data]
rooms:
  hall:
    title: Hall
    description: "Pillars. Try `map`, or:\\n  find heron"
    exits: {up: hall}
    agents: {Clerk: You count herons.}
    items: {lamp: A brass lamp.}
    tools:
      - {use: search, verbs: {search: find}}
      - markets
      - web_desk
      - research
      - deep_search
      - ground
      - audit
      - ideas
      - board
      - watch
"""
ENDING = {"quit", "logout", "password"}
ROLES = ("planner", "reader", "reviewer", "writer", "auditor", "judge")
SPARED = {"next"}  # Where the only step is `read`, each hit's button stands for it.
WON = "Kim Osei won the Heron Prize in 2019 for a study of 41 estuaries."
LINES = """
look lamp
find heron engine:hn,gdelt,duckduckgo
web fetch {page} match:"Heron Prize"
pin 1 Worth a look
note Ask Kim
board
board export
watch add heron engine:hn every:6h
watch list
web_search heron engines:duckduckgo max_chars:200
web_read {page} {page}/gone
web_screenshot {page}
web_image_search heron
markets rain
markets rain asof:2024-11-01
series UNRATE asof:2024-11-01
changes Heron
timeline barrage engine:corpus:gazette
research Who won the Heron Prize?
web_deep_search Who won the Heron Prize?
ground heron prize
audit heron prize
macro create tour look; find heron engine:hn; series UNRATE asof:2024-11-01; who
tour
tell Clerk count the herons
agent log Clerk 1
trace last
help find
"""
DRAW = """async (replies) => {
  const { replyView } = await import("./static/replies.js");
  return replies.map((reply) => {
    const node = document.body.appendChild(replyView(reply));
    for (const folded of node.querySelectorAll("details")) folded.open = true;
    for (const unseen of node.querySelectorAll(".unseen")) unseen.remove();
    const text = node.innerText;
    node.remove();
    return text;
  });
}"""


def play_the_services(upstream):
    page = publish(upstream, "heron", WON, "Herons wade in the shallows. " * 40, date="2019-05-01")
    index(upstream, [page, f"{page}/gone"])
    upstream.on("pages/heron/gone", "", 404)
    upstream.on(HN, hn(("Heron prize awarded", "2019-06-01"), url=f"{page}?from=hn"))
    upstream.on(GDELT, {})
    edits = [("2020-01-01T00:00:00Z", "There are 64 kinds."), ("2021-01-01T09:00:00Z", WON)]
    upstream.on(WIKIPEDIA, wikipedia({"Heron": edits}))
    info = {"url": f"{upstream.base}/wading.png", "descriptionurl": page}
    files = {"1": {"index": 1, "title": "File:Heron.png", "imageinfo": [info]}}
    upstream.on("commons.wikimedia.org", {"query": {"pages": files}})
    market = {
        "question": "Rain?",
        "slug": "rain-in-may",
        "description": "Resolves by the harbour gauge.",
        "outcomes": '["Yes"]',
        "outcomePrices": '["0.9995"]',
        "clobTokenIds": '["1"]',
        "createdAt": "2024-01-01T00:00:00Z",
        "endDate": "2027-05-31T00:00:00Z",
        "volume": "76543",
    }
    upstream.on("gamma-api.polymarket.com", {"events": [{"markets": [market]}]})
    history = [{"t": unix(f"2024-10-{day}"), "p": day / 73} for day in (27, 28, 29, 30)]
    upstream.on("clob.polymarket.com", {"history": history})
    rows = [f"2024-{month:02}-01,4.{month}7" for month in range(1, 10)]
    upstream.on("alfred.stlouisfed.org", "\n".join(["observation_date,UNRATE_20241030", *rows]))
    findings = [{"text": "Kim Osei won in 2019", "sources": [1]}]
    said = {"queries": ["heron"], "summary": "A prize.", "findings": findings, "verdict": "novel"}
    cast(upstream, **dict.fromkeys(ROLES, said))
    return page


def with_views_of_their_own(parent=Result):
    for kind in parent.__subclasses__():
        if kind.as_views is not Result.as_views and not kind.__module__.startswith("tests"):
            yield kind
        yield from with_views_of_their_own(kind)


def words(text):
    return set(re.findall(r"\w+(?:[.,]\d+)*", text.lower()))


async def test_no_word_or_figure_of_any_reply_is_missing(browser, game, upstream, monkeypatch):
    page = play_the_services(upstream)
    allowed = f"127.0.0.1:{upstream.port}"
    await game.start(yaml=WORLD, fetch_allow=allowed, **model_settings(upstream))
    tried, drawn = set(), tab.drawn

    def noting(reply, *rest):
        tried.add(type(reply.result).as_views if reply.result else None)
        return drawn(reply, *rest)

    monkeypatch.setattr(tab, "drawn", noting)
    ada, replies = await game.socket("Ada", "create"), {}
    for line in LINES.format(page=page).strip().splitlines():
        replies[line] = await ada(line)
    assert {line: reply.text for line, reply in replies.items() if not reply.ok} == {}
    layout = game.server.world.layout
    for verb in sorted({*layout.everywhere, *layout.rooms["hall"].verbs} - ENDING):
        replies[verb] = await ada(verb)
    # Any other result's views are its lines. Add a line above for a result that is named here.
    assert [kind for kind in with_views_of_their_own() if kind.as_views not in tried] == []

    blank = await Tab.open(browser, game.server.http_port)
    shown = await blank.page.evaluate(DRAW, [dict(reply) for reply in replies.values()])
    missing = {
        line: absent
        for (line, reply), text in zip(replies.items(), shown, strict=True)
        if (absent := words(reply.text) - words(text) - SPARED)
    }
    assert missing == {}
