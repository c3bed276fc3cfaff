"""`forecast` and `answer` in a run that knows its questions."""

from datetime import UTC, datetime

import pytest

from toolrooms.world.runs.forecast import Asked

APRIL = datetime(2025, 4, 1, tzinfo=UTC)
ASKED = {
    "binary": Asked("b"),
    "choice": Asked("c", "choice", ("Ada Quill", "Bob", "C++", "C#")),
    "number": Asked("n", "number"),
    "text": Asked("t", "text"),
}
SPREAD = {"0.1": 4, "0.5": 6, "0.9": 9}
KEPT = [
    ("binary", "answer Yes.", 1, ""),
    ("binary", "forecast 0 never", 0, "never"),
    ("choice", "forecast ada quill=0.6, BOB=30% Polls", {"Ada Quill": 0.6, "Bob": 0.3}, "Polls"),
    ("choice", 'forecast "C#"=0.5 c++=0.5', {"C#": 0.5, "C++": 0.5}, ""),
    ("choice", 'forecast probabilities:{"Bob": 0.2} Polls', {"Bob": 0.2}, "Polls"),
    ("choice", {"probabilities": '{"bob": 1}', "probability": None}, {"Bob": 1}, ""),
    ("text", "forecast Ada=0.6 Bob=0.3", {"Ada": 0.6, "Bob": 0.3}, ""),
    ("text", 'forecast Ada=0.6 reason:"p=0.1 as a base"', {"Ada": 0.6}, "p=0.1 as a base"),
    ("text", {"probabilities": {"x=y item:2": 0.5}, "reason": "a=1"}, {"x=y item:2": 0.5}, "a=1"),
    ("text", "answer The Old Customs House", {"The Old Customs House": 1}, ""),
    ("number", 'forecast {"0.9": 9, "0.1": 4, "0.5": 6} Trend', SPREAD, "Trend"),
    ("number", "forecast 10%=4 0.50=6 .9=9.", SPREAD, ""),
    ("number", {"quantiles": SPREAD}, SPREAD, ""),
    ("number", "answer -1,250.5", dict.fromkeys(SPREAD, -1250.5), ""),
]
REFUSED = [
    ("binary", "forecast Ada=0.6", "is no probability"),
    ("binary", {"quantiles": SPREAD}, "takes probability, not quantiles"),
    ("binary", {"probability": True}, "is no probability"),
    ("binary", "answer perhaps", "is not 1, 0, yes"),
    ("choice", "forecast 0.6", "must be an object"),
    ("choice", "forecast Cy=0.6", "not one of the options (Ada Quill | Bob"),
    ("choice", "forecast Bob=0.2 bob=0.3", "given twice"),
    ("text", "forecast Ada=0.7 Bob=0.4", "add up to 1.1"),
    ("text", "forecast Ada=1 %", "with no blank"),
    ("text", {"probabilities": {"Ada": float("nan")}}, "is no probability"),
    ("text", {"probabilities": ["Ada"]}, "must be an object"),
    ("number", "forecast 0.1=9 0.9=4", "the 0.1 quantile is over the 0.9"),
    ("number", "forecast 10=4 90=9", "not between 0 and 1"),
    ("number", "forecast 0.5=inf", "not a number"),
    ("number", "forecast 0.5=6 million", "write the number in full"),
    ("number", "forecast", "it has no quantiles"),
]


async def send(run, typed):
    command = (typed,) if isinstance(typed, str) else ("forecast", typed)
    return await run.dispatcher.run(run.session, *command)


async def test_each_type_keeps_what_was_meant(game):
    await game.start()
    for kind, typed, belief, reason in KEPT:
        with await game.server.runs.open(APRIL, asked=[ASKED[kind]]) as run:
            reply = await send(run, typed)
        assert reply.ok, (typed, reply.failure.message)
        assert (run.forecast.belief, run.forecast.reason) == (belief, reason), typed


async def test_a_wrong_forecast_is_refused_with_an_example_that_works(game):
    await game.start()
    for kind, typed, cause in REFUSED:
        with await game.server.runs.open(APRIL, asked=[ASKED[kind]]) as run:
            message = (await send(run, typed)).failure.message
            assert cause in message and run.forecast is None, typed
            assert (await send(run, message.split("`")[1])).ok, message


async def test_with_several_items_each_forecast_names_one_and_keeps_its_date(game):
    await game.start()
    may = datetime(2025, 5, 1, tzinfo=UTC)
    with await game.server.runs.open(APRIL, asked=list(ASKED.values())) as run:
        assert "item:NAME. The items: b, c, n, t" in (await send(run, "forecast 1")).failure.message
        assert "no item z" in (await send(run, "forecast item:z 1")).failure.message
        for line in ("forecast item:b 0.1", "forecast 0.2 item:b", "answer item:n 6"):
            assert (await send(run, line)).ok
        run.visitor.timelock = may
        run.forecasts.why_closed = {"n": "It has resolved."}.get
        assert (await send(run, {"item": "b", "probability": 0.3})).ok
        assert (await send(run, "answer item:n 7")).failure.message == "It has resolved."
    made = [(asof, one.belief) for asof, one in run.forecasts.made["b"]]
    assert made == [(APRIL, 0.2), (may, 0.3)] and len(run.forecasts.made["n"]) == 1


@pytest.mark.parametrize(("kind", "argument"), [("binary", "probability"), ("number", "quantiles")])
async def test_a_model_is_offered_only_the_argument_of_its_question(game, kind, argument):
    await game.start()
    with await game.server.runs.open(APRIL, asked=[ASKED[kind]]) as run:
        schema = run.world.layout.everywhere["forecast"].input_schema
        assert (list(schema["properties"]), schema["required"]) == (
            [argument, "reason"],
            [argument],
        )
        assert argument in (await send(run, "help forecast")).wire()["text"]
