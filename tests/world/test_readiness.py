"""`readiness` and `sources` lead with what the world uses."""

from tests.support.corpora import build

WORLD = """
start: hall
rooms:
  hall: {title: Hall, tools: [{use: search, engines: ["corpus:news", hn]}]}
"""


async def test_backends_that_no_room_asks_are_only_named(game):
    build("news", [{"id": "a", "text": "A ferry."}])
    await game.start(yaml=WORLD)
    reply = await (await game.join("Ada"))("readiness")
    leading = [row.split()[0] for row in reply.text.partition("\n\n")[0].splitlines()]
    assert leading.index("corpora") < leading.index("hn") and "gdelt" not in leading
    assert "TAVILY_API_KEY" not in reply.text
    assert {"tavily", "gdelt", "kalshi"} <= set(reply.data["unused"])


async def test_sources_lead_with_corpora_and_end_with_what_is_off(game):
    await game.start()
    text = (await (await game.join("Ada", "library"))("sources")).text
    assert text.startswith("corpus:") and text.index("polymarket") < text.index("tavily")


async def test_a_model_of_unknown_price_is_the_first_thing_named(game, upstream):
    model = {"llm_base_url": "https://models.example/v1", "llm_model": "home-made"}
    await game.start(**model)
    first = (await (await game.join("Ada"))("readiness")).text.splitlines()[0]
    assert first.split()[:3] == ["model", "home-made", "degraded"]
    assert "TOOLROOMS_LLM_INPUT_PRICE" in first
    await game.start(**model, llm_input_price=1, llm_output_price=4)
    text = (await (await game.join("Ada"))("readiness")).text
    assert "degraded" not in text and "$1 in and $4 out" in text
