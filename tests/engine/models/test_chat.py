import json

import pytest
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel

from tests.support.model import MODEL, completion, model_settings, script
from tests.support.process import sample
from tests.support.upstream import Answer, endless
from toolrooms.engine.failures import Failure
from toolrooms.engine.scope import within
from toolrooms.engine.settings import Settings
from toolrooms.engine.tools import Tools

KEY = "sk-very-secret"
HELLO = [{"role": "user", "content": "Hello"}]


class Verdict(BaseModel):
    true: bool


@pytest.fixture
async def tools(upstream):
    tools = Tools(Settings(**model_settings(upstream), llm_api_key=KEY))
    yield tools
    await tools.close()


def reply(finish="stop", **message):
    return {"choices": [{"message": message, "finish_reason": finish}]}


async def test_a_call_sends_little_and_is_traced_and_priced(tools, upstream):
    spans = InMemorySpanExporter()
    tools.telemetry.provider.add_span_processor(SimpleSpanProcessor(spans))
    script(upstream, "Hi.", completion("Hi.", cost=0.007))
    assert (await tools.chat.complete(HELLO)).dollars == pytest.approx(0.00014)
    request = upstream.seen(MODEL)[0]
    assert request.json() == {
        "model": "scripted",
        "messages": HELLO,
        "max_tokens": 1500,
        "stream": False,
    }
    assert request.headers["authorization"] == f"Bearer {KEY}"
    span = spans.get_finished_spans()[-1]
    assert (span.name, span.attributes["gen_ai.operation.name"]) == ("chat scripted", "chat")
    assert span.attributes["gen_ai.usage.input_tokens"] == 100
    assert "Hello" not in str(dict(span.attributes))
    await tools.chat.complete(HELLO)
    assert tools.spend.today() == [("model", "", 2, 0.00714, "")]


@pytest.mark.parametrize("count", [10**400, 10**12])
async def test_an_absurd_count_of_tokens_is_billed_as_no_count_is(tools, upstream, count):
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": count}}
    script(upstream, Answer(reply(content="Hi.") | usage), Answer(reply(content="Hi.")))
    absurd, uncounted = [await tools.chat.complete(HELLO) for _ in range(2)]
    assert (absurd.text, absurd.dollars) == ("Hi.", uncounted.dollars)


async def sent_back(tools, upstream, answer):
    """The assistant's message and the tool's, as the endpoint gets them in the next request."""
    result = {"role": "tool", "tool_call_id": answer.tool_calls[0].id, "content": "Done."}
    await tools.chat.complete([*HELLO, answer.message, result])
    return upstream.seen(MODEL)[-1].json()["messages"][1:]


@pytest.mark.parametrize(
    ("file", "name", "kept"),
    [
        ("openai-compatible/openai-tool-call.json", "get_user_country", "tool_calls"),
        ("openai-compatible/gemini-tool-call-empty-id.json", "get_current_time", "tool_calls"),
        ("ollama/v1-chat-tool-call.json", "weather", "reasoning"),
    ],
)
async def test_recorded_tool_calls_can_be_sent_back(tools, upstream, file, name, kept):
    upstream.on(MODEL, b"\n \n" + sample(file))
    answer = await tools.chat.complete(HELLO)
    message, result = await sent_back(tools, upstream, answer)
    (call,), (replayed,) = answer.tool_calls, message["tool_calls"]
    assert (answer.text, call.name) == ("", name) and kept in message
    assert call.id and replayed["id"] == result["tool_call_id"] == call.id
    assert json.loads(replayed["function"]["arguments"]) == call.arguments


@pytest.mark.parametrize(
    ("written", "read"),
    [("", {}), (" ", {}), ('{"a": ', None), ("[1]", None), ({"a": 1}, {"a": 1})],
)
async def test_odd_arguments_go_back_as_json(tools, upstream, written, read):
    upstream.on(MODEL, reply(None, tool_calls=[{"function": {"name": "f", "arguments": written}}]))
    answer = await tools.chat.complete(HELLO)
    assert answer.tool_calls[0].arguments == read
    message, _ = await sent_back(tools, upstream, answer)
    assert json.loads(message["tool_calls"][0]["function"]["arguments"]) == (read or {})


@pytest.mark.parametrize(
    "content",
    ["<think>hm</think> Yes.", "hm</think>\nYes.", [{"type": "text", "text": "Yes."}]],
)
async def test_thinking_is_not_the_answer(tools, upstream, content):
    upstream.on(MODEL, reply(content=content, reasoning_content="hm"))
    assert (await tools.chat.complete(HELLO)).text == "Yes."


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (401, "openrouter/error-401.json", "bad_key", "key"),
        (429, "openrouter/error-429.json", "throttled", "rate-limited upstream"),
        (400, {"code": "x", "error": f"Incorrect API key provided: {KEY}"}, "bad_key", "key"),
        (429, {"error": {"code": "insufficient_quota"}}, "out_of_credit", "credit"),
        (402, {}, "out_of_credit", "credit"),
        (422, {"detail": f"no such field, {KEY}"}, "rejected", "no such field"),
        (400, [{"error": {"message": "API key not valid"}}], "bad_key", "key"),
        (502, {"error": {"message": "x", "metadata": {"raw": "it fell"}}}, "outage", "it fell"),
        (200, {"error": {"code": 502, "message": "cut off"}}, "outage", "cut off"),
        (200, reply("length", content="", reasoning="hm"), "unreadable", "token cap"),
        (200, reply(refusal="No."), "rejected", "refused"),
        (200, reply("content_filter", content="Half"), "rejected", "filter"),
        (200, {"choices": [{"message": None}]}, "unreadable", "nothing"),
        (200, b"<html>", "unreadable", "not JSON"),
    ],
)
async def test_failures_are_named(tools, upstream, status, body, kind, words):
    upstream.on(MODEL, sample(body) if isinstance(body, str) else body, status)
    with pytest.raises(Failure) as caught:
        await tools.chat.complete(HELLO)
    assert caught.value.kind == kind
    assert words in caught.value.message and KEY not in caught.value.message
    assert status == 200 or not any(entry.dollars for entry in tools.spend.today())


async def test_a_throttled_model_says_when_to_come_back(tools, upstream):
    upstream.on(MODEL, {}, 429, {"Retry-After": "70"})
    with pytest.raises(Failure) as caught:
        await tools.chat.complete(HELLO)
    assert caught.value.retry_after == 70
    with pytest.raises(Failure, match="throttled or blocked"):
        await tools.chat.complete(HELLO)
    assert len(upstream.seen(MODEL)) == 1


async def test_keep_alive_lines_do_not_stop_the_deadline_and_the_call_is_charged(upstream):
    tools = Tools(Settings(**model_settings(upstream), llm_seconds=0.2))
    upstream.on(MODEL, lambda request: Answer(endless(b"\n", 0.02)))
    complete = within(complete_by=tools.clock.monotonic() + 600)  # Which does not pay twice.
    with complete, pytest.raises(Failure, match="no answer within"):
        await tools.chat.complete(HELLO)
    await tools.close()
    assert tools.spend.today()[0].dollars == pytest.approx(await tools.chat.estimate(HELLO, 1500))


async def test_the_newer_token_cap_is_learnt_for_each_model(tools, upstream):
    script(upstream, Answer({"error": {"message": "Use 'max_completion_tokens'."}}, 400), "Hi.")
    for model in ("o3", "o3", "older"):
        await tools.chat.complete(HELLO, model=model)
    old_name = ["max_tokens" in request.json() for request in upstream.seen(MODEL)]
    assert old_name == [True, False, False, True]


async def test_structured_survives_no_schema_support_and_then_bad_json(tools, upstream):
    refusal = Answer({"error": "no response_format"}, 400)
    script(upstream, refusal, "Perhaps.", 'For {x}: ```{"true": true}```')
    assert await tools.chat.structured("Judge.", "It.", Verdict) == Verdict(true=True)
    script(upstream, "Perhaps.")
    with pytest.raises(Failure, match="did not answer with the JSON"):
        await tools.chat.structured("Judge.", "It.", Verdict)
    assert len(upstream.seen(MODEL)) == 5


async def test_a_thinking_model_gets_its_settings_a_larger_cap_and_a_true_bill(upstream):
    tools = Tools(Settings(**model_settings(upstream), llm_max_tokens=50, llm_seed=0))
    spent = Answer(reply("length", content="") | {"usage": {"cost": 0}})
    gemini = completion("Hi.", prompt_tokens=35, completion_tokens=12, total_tokens=109)
    script(upstream, spent, gemini)
    answer = await tools.chat.complete(HELLO)
    await tools.close()
    last = upstream.seen(MODEL)[-1].json()
    assert (last["max_tokens"], last["seed"]) == (200, 0) and "reasoning_effort" not in last
    assert answer.dollars == pytest.approx((35 + 74 * 4) / 1e6)
    assert (answer.input_tokens, answer.output_tokens) == (35, 74)


async def test_a_refused_effort_is_reported_and_never_lowered(upstream):
    tools = Tools(Settings(**model_settings(upstream), llm_reasoning_effort="high"))
    script(upstream, Answer({"error": {"message": "Tools need reasoning_effort none."}}, 400))
    tool = {"name": "f", "description": "", "parameters": {"type": "object"}}
    with pytest.raises(Failure, match="Tools need reasoning_effort none"):
        await tools.chat.complete(HELLO, tools=[tool])
    await tools.close()
    assert [request.json()["reasoning_effort"] for request in upstream.seen(MODEL)] == ["high"]
