import pytest

from tests.support.corpora import build
from tests.support.reading import HTML, PROSE
from tests.support.services import WIKIPEDIA, wikipedia
from tests.support.upstream import Answer

ROWS = "".join(f"|-\n| {year} || {year * 3:,} tons\n" for year in range(1900, 1930))
ARTICLE = (
    f"'''Eastby''' is a port.\n\n{PROSE * 30}\n== Sea trade ==\nShips call.\n"
    f"=== Landings ===\n{{|\n! Year !! Slate\n{ROWS}|}}\n== Climate ==\nGales blow in winter."
)


@pytest.fixture
def wiki(ada, upstream):
    upstream.on(WIKIPEDIA, wikipedia({"Eastby": [("2020-01-01T00:00:00Z", ARTICLE)]}))
    return ada


@pytest.mark.parametrize("asked", [' section:"sea trade"', " section:Trade", "#Sea_trade"])
async def test_a_section_comes_with_its_subsections_and_no_more(wiki, asked):
    data = (await wiki(f"wiki Eastby{asked}")).data
    assert data["text"].startswith("## Sea trade\n") and data["text"].endswith("5,787 tons |\n\n")
    assert (data["section"], data["next_offset"]) == ("Sea trade", None)
    assert (await wiki(f"wiki Eastby offset:{data['offset']}")).data["text"].startswith("## Sea")


async def test_more_stops_at_the_end_of_the_section(wiki):
    first, second = await wiki("wiki Eastby section:trade max_chars:500"), await wiki("more")
    assert (await wiki("more")).code == "not_found"
    whole = await wiki("wiki Eastby section:trade")
    assert first.data["text"] + second.data["text"] == whole.data["text"]


async def test_what_is_not_there_is_said(wiki):
    unknown = await wiki("wiki Eastby section:Sport")
    assert unknown.code == "not_found" and "Sea trade; Landings; Climate" in unknown.text
    unmatched = await wiki("wiki Eastby section:Climate match:ships")
    assert (unmatched.code, unmatched.data["reason"]) == ("not_found", "no_match")
    whole = await wiki("wiki Eastby#Sport")
    assert whole.data["offset"] == 0 and 'no section is called "Sport"' in whole.text


async def test_a_matching_row_comes_with_its_header_and_offset(wiki):
    reply = await wiki('wiki Eastby match:"slate in 1912"')
    best = reply.data["passages"][0]
    assert (best["text"], best["section"]) == ("| 1912 | 5,736 tons |", "Landings")
    assert "| Year | Slate |\n| 1912 | 5,736 tons |" in reply.text
    assert (await wiki(f"wiki Eastby offset:{best['offset']}")).data["text"].startswith("| 1912 |")


async def test_more_gives_the_next_passages(wiki):
    replies = [await wiki("wiki Eastby match:ton"), *[await wiki("more") for _ in range(3)]]
    assert len({each["offset"] for reply in replies for each in reply.data["passages"]}) == 30
    assert [reply.data["more_passages"] for reply in replies] == [22, 14, 6, 0]


async def test_each_of_several_pages_has_its_own_matches(desk, upstream):
    ada = await desk()
    for name, said in [("a", "Gales blow in winter."), ("b", "It is calm.")]:
        page = f"<html><article><p>{PROSE * 2}</p><p>{said}</p></article></html>"
        upstream.on(name, lambda request, page=page: Answer(page, 200, HTML))
    pages = (await ada(f"web_read {upstream.base}/a {upstream.base}/b match:gale")).data["pages"]
    assert [(page["text"], page["reason"]) for page in pages] == [
        ("Gales blow in winter.", ""),
        ("", "no_match"),
    ]
    assert (await ada(f"web fetch {upstream.base}/b match:calm")).data["text"] == "It is calm."


async def test_a_corpus_document_is_asked_in_the_same_way(ada):
    build("notes", [{"docid": "1", "text": "# Tides\nTwice a day.\n# Wind\nGales in winter."}])
    reply = await ada("archive corpus://notes/1 section:wind")
    assert reply.data["text"] == "# Wind\nGales in winter."
