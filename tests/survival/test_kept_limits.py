"""Limits on what the server keeps or follows, each at it and one past it."""

from tests.support import corpora
from tests.support.services import WIKIPEDIA, wikipedia
from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.settings import Settings
from toolrooms.engine.web.response import Response
from toolrooms.gateways.mqtt import receipts
from toolrooms.gateways.mqtt.outbox import Outbox, Outgoing


async def test_the_seventeenth_ticket_ends_the_first(ada, game):
    world, held = game.server.world, []
    tickets, entity = world.accounts.tickets, world.entity("Ada")
    for count in range(1, 18):
        game.clock.advance(seconds=1)
        held.append(await tickets.issue(entity))
        assert [one for one in held if tickets.valid(entity, one)] == held[-16:], count


def test_eight_corpora_stay_open():
    for n in range(9):
        corpora.build(f"c{n}", {"a": "tide"})
    directory = CorpusDirectory(Settings())
    first = [directory.open(f"c{n}") for n in range(8)]
    assert all(directory.open(f"c{n}") is first[n] for n in range(8))
    directory.open("c8")
    assert directory.open("c1") is first[1] and directory.open("c0") is not first[0]
    directory.close()


async def test_robots_txt_is_kept_for_the_last_128_origins(game):
    await game.start()
    tools, asked = game.server.tools, []

    def absent(method, url, params):
        asked.append(url)
        return Response(url, 404, {}, b"", False, str)

    tools.http.stand_in = absent
    for n in (*range(128), 0, 128, 0, 1):
        await tools.reader.sites.check(f"https://site{n}.example/page")
    assert asked == [f"https://site{n}.example/robots.txt" for n in (*range(129), 1)]


async def test_a_title_may_redirect_three_times(ada, upstream):
    texts = [f"#REDIRECT [[T{n + 1}]]" for n in range(4)] + ["The tide came in."]
    upstream.on(
        WIKIPEDIA, wikipedia({f"T{n}": [("2020-01-01T00:00:00Z", t)] for n, t in enumerate(texts)})
    )
    assert "The tide came in." in (await ada("wiki T1 asof:2021-01-01")).text
    assert "more than 3 times" in (await ada("wiki T0 asof:2021-01-01")).text


async def test_an_mqtt_message_is_tried_twice():
    outbox = Outbox()
    outbox.add(Outgoing("topic", b"x"), urgent=True)
    outbox.put_back([await outbox.take()])
    assert (len(outbox), outbox.dropped) == (1, 0)
    outbox.put_back([await outbox.take()])
    assert (len(outbox), outbox.dropped) == (0, 1)


async def test_the_oldest_mqtt_reply_is_forgotten_but_not_its_receipt(ada, game):
    kept = receipts.Receipts(game.server.world.store, game.clock)
    for key, size, first in (("a", 32 * 2**20, {"ok": True}), ("b", 1, None)):
        await kept.note(key, durably=True)
        kept.keep(key, {"ok": True}, size)
        assert kept.reply("a") == first and "a" in kept
