from tests.support.process import sample
from tests.support.services import FUTURE, WIKIPEDIA, sealed, wikipedia
from tests.support.upstream import Answer

OLD, NEW = "2020-01-01T00:00:00Z", "2025-01-01T00:00:00Z"


async def test_wiki_gives_the_revision_of_the_time_with_no_template_expanded(ada, upstream):
    old = "'''Tide''' is the [[sea level|rise]] of seas.<ref>x</ref> {{Current polls}}"
    upstream.on(WIKIPEDIA, wikipedia({"Tide": [(OLD, old), (NEW, FUTURE)]}))
    reply = await ada("wiki tide asof:2024-01-01")
    assert sealed(reply) and reply.data["text"] == "Tide is the rise of seas."
    assert reply.data["url"] == "https://en.wikipedia.org/w/index.php?oldid=100"


async def test_undated_wiki_is_cached(ada, upstream, game):
    upstream.on(WIKIPEDIA, wikipedia({"Tide": [(OLD, "Seas rise.")]}))
    await ada("wiki Tide")
    game.clock.advance(minutes=5)
    assert (await ada("wiki Tide")).cached and len(upstream.seen(WIKIPEDIA)) == 1


async def test_redirects_are_followed_as_they_were(ada, upstream):
    pages = {
        "Ebb": [(OLD, "#REDIRECT [[Tide#Ebb]]"), (NEW, "#REDIRECT [[Later]]")],
        "Tide": [(OLD, "Seas rise.")],
        "Later": [(OLD, FUTURE)],
    }
    upstream.on(WIKIPEDIA, wikipedia(pages, {"Ebb": "Later"}))
    assert (await ada("wiki Ebb asof:2024-01-01")).data["text"] == "Seas rise."


async def test_a_moved_page_never_shows_its_later_title(ada, upstream):
    later = f"{FUTURE} of the Heron"
    pages = {
        later: [(OLD, "The '''search for the Heron''' is a hunt for a missing ship.")],
        "Search for the Heron": [(NEW, f"#REDIRECT [[{later}]]")],
    }
    upstream.on(WIKIPEDIA, wikipedia(pages, {"Search for the Heron": later}))
    for line in (
        "wiki Search for the Heron asof:2024-01-01",
        "find heron before:2024-01-01",
        "read 1",
    ):
        reply = await ada(line)
        assert sealed(reply) and "missing ship" in reply.text


async def test_a_later_redirect_does_not_reveal_its_target(ada, upstream):
    pages = {"Next champion": [(NEW, "#REDIRECT [[Kim]]")], "Kim": [(OLD, f"A {FUTURE} player.")]}
    upstream.on(WIKIPEDIA, wikipedia(pages, {"Next champion": "Kim"}))
    later = await ada("wiki Next champion asof:2024-01-01")
    never = await ada("wiki Never written asof:2024-01-01")
    assert sealed(later) and (later.code, later.text) == ("not_found", never.text)


async def test_search_judges_pages_on_their_old_text(ada, upstream):
    pages = {
        f"{FUTURE} storm": [(NEW, "A storm.")],
        f"{FUTURE} town": [(OLD, "A quiet town."), (NEW, "A storm hit it.")],
        "Storm": [(OLD, "A '''storm''' is bad weather.")],
    }
    upstream.on(WIKIPEDIA, wikipedia(pages))
    reply = await ada("find storm engine:wikipedia before:2024-01-01")
    assert sealed(reply) and [hit["title"] for hit in reply.data["results"]] == ["storm"]


async def test_hidden_text_steps_back_and_says_so(ada, upstream):
    history = [(OLD, "Older."), ("2023-01-01T00:00:00Z", None), (NEW, FUTURE)]
    upstream.on(WIKIPEDIA, wikipedia({"Tide": history}))
    reply = await ada("wiki Tide asof:2024-01-01")
    assert reply.data["text"] == "Older." and "hidden" in reply.text


async def test_a_revision_later_than_asked_for_is_refused(ada, upstream):
    late = {"revid": 1, "timestamp": NEW, "slots": {"main": {"content": FUTURE}}}
    upstream.on(WIKIPEDIA, {"query": {"pages": [{"revisions": [late]}]}})
    reply = await ada("wiki Tide asof:2024-01-01")
    assert sealed(reply) and not reply.ok


async def test_errors_sent_as_200_and_bad_titles(ada, upstream):
    assert (await ada("wiki A|B")).code == "usage"
    upstream.on(WIKIPEDIA, {"error": {"code": "maxlag", "info": "lagged"}})
    assert (await ada("wiki Tide")).troubles == {"wikipedia": "throttled"}


async def test_a_long_article_pages_with_nothing_lost(ada, upstream):
    text = " ".join(f"word{n}" for n in range(2000))
    upstream.on(WIKIPEDIA, wikipedia({"Long": [(OLD, text)]}))
    replies = [await ada("wiki Long")]
    while replies[-1].data["next_offset"]:
        replies.append(await ada("more"))
    assert len(replies) > 2 and "".join(reply.data["text"] for reply in replies) == text
    assert (await ada("more")).code == "not_found"
    assert (await ada("wiki Long offset:6 max_chars:5")).data["text"] == "word1"


async def test_recorded_replies(ada, upstream):
    upstream.on(WIKIPEDIA, sample("wikipedia/search_v1.json"))
    first = (await ada("find python programming engine:wikipedia")).data["results"][0]
    assert first["title"] == "Python (programming language)" and "<" not in first["snippet"]
    upstream.on(WIKIPEDIA, sample("wikipedia/missing_normalized_v1.json"))
    assert (await ada("wiki NonExistentPage")).code == "not_found"
    upstream.on(WIKIPEDIA, sample("wikipedia/revisions_meta_v1.json"))
    assert "hidden or lost" in (await ada("wiki Soup asof:2024-01-01")).text


async def test_a_refused_candidate_is_a_gap_and_a_hidden_one_is_not(ada, upstream):
    pages = {"Tide": [(OLD, "A tide.")], "Hidden": [(OLD, None)], "Ebb": [(OLD, "A low tide.")]}
    wiki, ask = wikipedia(pages), "find tide engine:wikipedia before:2024-01-01"
    refusal = Answer("", 406)
    upstream.on(WIKIPEDIA, lambda r: refusal if r.params.get("pageids") == "3" else wiki(r))
    partial = await ada(ask)
    assert len(partial.data["results"]) == 1 and partial.troubles == {"wikipedia": "blocked"}
    upstream.on(WIKIPEDIA, wiki)
    whole = await ada(ask)
    assert len(whole.data["results"]) == 2 and not whole.trouble
