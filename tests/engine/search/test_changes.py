import asyncio

from tests.support.corpora import build
from tests.support.services import (
    CDX,
    FUTURE,
    REPLAY,
    WIKIPEDIA,
    article,
    capture,
    cdx,
    sealed,
    wikipedia,
)

URL = "https://news.example/wall"
ROOM = "start: a\nrooms: {a: {title: A, tools: [{use: search, engines: ['corpus:c']}]}}"


def edits(reply):
    return [(change["removed"], change["added"]) for change in reply.data["changes"]]


def days(reply):
    return [version["date"][:10] for version in reply.data["versions"]]


def version(day, text, docid="wall"):
    return {"docid": docid, "title": "The wall", "url": URL, "text": text, "published": day}


async def reader_of(game, documents):
    await game.start(yaml=ROOM)
    await asyncio.to_thread(build, "c", documents)
    return await game.join("Ada")


async def test_a_corpus_s_versions_by_address_title_or_id(game):
    ada = await reader_of(
        game,
        [
            version("2024-01-01", "It costs 48 million. Work begins in May."),
            version("2024-02-01", "It costs 84 million.\n\nWork begins in May."),
            version("2024-03-01", f"It costs 84 million. {FUTURE}."),
        ],
    )
    for typed in (URL, "news.example/wall", "the wall", "corpus://c/wall"):
        reply = await ada(f"changes {typed} before:2024-02-15")
        assert edits(reply) == [("It costs 48 million.", "It costs 84 million.")]
        assert days(reply) == ["2024-01-01", "2024-02-01"] and sealed(reply)
    assert "\n- It costs 48 million.\n+ It costs 84 million." in reply.text
    later = await ada("changes the wall after:2024-02-15")
    assert edits(later) == [("Work begins in May.", f"{FUTURE}.")]
    assert "No change since" in (await ada("changes the wall after:2024-04-01")).text
    unborn, absent = [await ada(f"changes the {t} before:2023-01-01") for t in ("wall", "moon")]
    assert (unborn.code, unborn.text) == ("not_found", absent.text)


async def test_documents_at_one_address_are_its_versions(game):
    ada = await reader_of(
        game, [version("2024-01-01", "No.", "a"), version("2024-02-01", "Yes.", "b")]
    )
    assert edits(await ada(f"changes {URL}")) == [("No.", "Yes.")]


async def test_a_sentence_that_only_moves_down_is_no_change(game):
    ada = await reader_of(
        game, [version("2024-01-01", "Two. One."), version("2024-02-01", "Three. Two.")]
    )
    assert edits(await ada("changes the wall")) == [("", "Three."), ("One.", "")]


async def test_an_undated_document_has_no_versions(game):
    ada = await reader_of(game, {"wall": "Text."})
    assert "no date" in (await ada("changes corpus://c/wall")).text


async def test_many_changes_come_in_parts(game):
    rows = "\n".join(f"| Port number {n} on the list | {{0}} |" for n in range(150))
    ada = await reader_of(
        game, [version("2024-01-01", rows.format(1)), version("2024-02-01", rows.format(2))]
    )
    first, rest = await ada("changes the wall"), await ada("more")
    assert len(edits(first) + edits(rest)) == first.data["total"] == 150
    assert edits(rest)[-1][1] == "| Port number 149 on the list | 2 |"


async def test_wikipedia_s_revisions_between_two_dates(ada, upstream):
    months = [f"{year}-{month:02}" for year in range(2005, 2021) for month in range(1, 13)]
    history = [(f"{month}-01T00:00:00Z", f"Seen in {month}.") for month in months]
    upstream.on(WIKIPEDIA, wikipedia({"Pluto": [*history, ("2022-01-01T00:00:00Z", FUTURE)]}))
    reply = await ada("changes Pluto after:2020-10-15 before:2021-01-01")
    assert edits(reply) == [("Seen in 2020-10.", "Seen in 2020-12.")] and sealed(reply)
    assert days(reply) == ["2020-10-01", "2020-11-01", "2020-12-01"]
    many = await ada("changes Pluto after:2006-06-15 before:2021-01-01")
    assert edits(many)[0][0] == "Seen in 2006-06." and "latest 50 versions" in many.text
    unborn, absent = [await ada(f"changes {t} before:2003-01-01") for t in ("Pluto", "Vulcan")]
    assert (unborn.code, unborn.text) == ("not_found", absent.text)


async def test_wayback_s_captures_without_repeats(ada, upstream):
    bodies = {"2019": "48", "2020": "48", "2021": "84", "2023": FUTURE}
    rows = [[f"{year}0101000000", URL, "200", "text/html", body] for year, body in bodies.items()]
    upstream.on(CDX, [cdx(URL, "0")[0], *rows])
    for year, body in bodies.items():
        page = article(f"It costs {body} million. " + "The rest stays as it was. " * 30)
        upstream.on(f"{REPLAY}{year}", capture(f"{year}0101000000", page))
    reply = await ada(f"changes {URL} before:2022-01-01")
    assert edits(reply) == [("It costs 48 million.", "It costs 84 million.")] and sealed(reply)
    assert days(reply) == ["2019-01-01", "2021-01-01"]
    assert edits(await ada(f"changes {URL} after:2020-06-01 before:2022-01-01")) == edits(reply)
    for stamp in ("2020", "202002", "20200101", "2020010100"):
        page = await ada(f"archive https://web.archive.org/web/{stamp}/{URL} asof:2022-01-01")
        assert page.data["captured"].startswith("2020-01-01"), stamp
    upstream.on(CDX, "", 403)
    assert (await ada(f"changes {URL}/2")).code == "upstream_failed"
