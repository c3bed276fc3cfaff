import json
import sys

import pytest
from pydantic import BaseModel

from tests.support.model import MODEL, model_settings, script
from tests.support.upstream import RESET, Answer
from tests.support.vendors import SIGNATURE, THOUGHT, VENDORS, play, vendor_settings
from toolrooms.agents.residents.dialogue import Conversation, Dialogue
from toolrooms.engine.failures import Failure
from toolrooms.engine.settings import Settings
from toolrooms.engine.tools import Tools

KEY = "sk-of-the-vendor"
HELLO = [{"role": "user", "content": "Hello"}]
FIELDS = {"query": {"type": "string"}, "limit": {"type": "integer"}}
FIND = {
    "name": "find",
    "description": "Search.",
    "parameters": {"type": "object", "properties": FIELDS, "required": ["query"]},
}
OPENAI, ANTHROPIC, GOOGLE, OPENROUTER = VENDORS.values()
# For 1,000 tokens in and 200 out, at each vendor's published price. OpenRouter states its own.
DOLLARS = {OPENAI: 0.0055, ANTHROPIC: 0.006, GOOGLE: 0.0011, OPENROUTER: 0.0071}
every_vendor = pytest.mark.parametrize("vendor", VENDORS.values(), ids=VENDORS)


@pytest.fixture
async def make(upstream):
    made = []

    def make(vendor=None, **settings):
        given = (vendor_settings(vendor, KEY) if vendor else {}) | settings
        made.append(Tools(Settings(upstream_base=upstream.base, **given)))
        return made[-1]

    yield make
    for tools in made:
        await tools.close()


def dialogue(tools, conversation, model=""):
    def complete(messages, offered, schema):
        return tools.chat.complete(messages, tools=offered, schema=schema, model=model)

    return Dialogue(complete, conversation)


@every_vendor
async def test_thinking_survives_a_tool_call_and_a_restart(make, upstream, vendor):
    play(upstream, vendor, vendor.reply("find", {"query": "tides"}), vendor.reply("Twice a day."))
    before = Conversation(system="Be brief.", question="Tides?")
    await dialogue(make(vendor, llm_reasoning_effort="high"), before).move([FIND])

    tools = make(vendor, llm_reasoning_effort="high")
    after = Conversation.model_validate_json(before.model_dump_json())
    (call,), resumed = after.pending, dialogue(tools, after)
    assert (call.name, call.arguments) == ("find", {"query": "tides"})
    resumed.show(call, "High water at noon.")
    move = await resumed.move([FIND])

    (answer,), (first, second) = move.answers, upstream.seen(vendor.path)
    assert (move.text, answer.input_tokens, answer.output_tokens) == ("Twice a day.", 1000, 200)
    assert answer.dollars == tools.spend.today()[0].dollars == pytest.approx(DOLLARS[vendor])
    assert vendor.thinking(second.json()) == (THOUGHT, SIGNATURE)
    assert vendor.effort(first.json()) == vendor.effort(second.json()) == "high"
    assert b"High water at noon." in second.body and b"Be brief." in second.body
    assert KEY in str(second.headers) and second.headers["user-agent"].startswith("Toolrooms/")


async def test_an_openai_model_newer_than_the_library_keeps_its_thinking(make, upstream):
    play(upstream, OPENAI, OPENAI.reply("find", {"query": "tides"}))
    tools = make(OPENAI, llm_model="openai:unheard-of", llm_input_price=1, llm_output_price=1)
    talk = dialogue(tools, Conversation(system="", question="Tides?"))
    talk.show((await talk.move([FIND])).calls[0], "Noon.")
    await talk.move([FIND])
    body = upstream.seen(OPENAI.path)[1].json()
    assert OPENAI.thinking(body) == (THOUGHT, SIGNATURE)
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])


async def test_a_compatible_endpoint_gets_its_thinking_and_signature_back(make, upstream):
    extra = {"google": {"thought_signature": SIGNATURE}}
    call = {"id": "1", "function": {"name": "find", "arguments": "{}"}, "extra_content": extra}
    message = {"reasoning_content": THOUGHT, "tool_calls": [call]}
    script(upstream, Answer({"choices": [{"message": message}]}), "Done.")
    talk = dialogue(make(**model_settings(upstream)), Conversation(system="", question="Tides?"))
    talk.show((await talk.move([FIND])).calls[0], "Noon.")
    await talk.move([FIND])
    sent = upstream.seen(MODEL)[1].json()["messages"][-2]
    assert (sent["reasoning_content"], sent["tool_calls"][0]["extra_content"]) == (THOUGHT, extra)


async def test_another_vendor_can_finish_a_conversation_and_gets_no_signature(make, upstream):
    play(upstream, ANTHROPIC, ANTHROPIC.reply("find", {"query": "tides"}))
    play(upstream, OPENAI, OPENAI.reply("Twice a day."))
    tools, stored = make(ANTHROPIC, openai_api_key="other"), Conversation(system="", question="?")
    talk = dialogue(tools, stored)
    talk.show((await talk.move([FIND])).calls[0], "Noon.")
    assert (await dialogue(tools, stored, OPENAI.model).move([FIND])).text == "Twice a day."
    (request,) = upstream.seen(OPENAI.path)
    assert b"Noon." in request.body and SIGNATURE.encode() not in request.body
    assert KEY not in str(request.headers)


@every_vendor
async def test_a_plain_answer_costs_one_call_and_sets_no_effort(make, upstream, vendor):
    play(upstream, vendor, vendor.reply("Hello."))
    move = await dialogue(make(vendor), Conversation(system="", question="Hi")).move([FIND])
    (request,) = upstream.seen(vendor.path)
    assert move.text == "Hello." and b"effort" not in request.body
    assert b"thinking" not in request.body


@pytest.mark.parametrize(
    ("vendor", "model", "effort"),
    [
        (OPENAI, "openai:gpt-6.1-sol", "high"),
        (OPENAI, "openai:gpt-5.1", "xhigh"),
        (OPENAI, "openai:unheard-of", "high"),
        (ANTHROPIC, "anthropic:claude-sonnet-4-6", "xhigh"),
        (GOOGLE, "google:gemini-3-pro-preview", "medium"),
        (GOOGLE, "google:unheard-of", "high"),
        (OPENROUTER, "openrouter:new/unheard-of", "xhigh"),
    ],
)
async def test_an_effort_that_a_model_may_lack_is_sent_as_it_is(
    make, upstream, vendor, model, effort
):
    play(upstream, vendor, vendor.reply("Hello."))
    tools = make(vendor, llm_reasoning_effort=effort, llm_prices=f"{model}=1/1")
    await tools.chat.complete(HELLO, model=model, tools=[FIND])
    assert vendor.effort(upstream.seen(vendor.path)[0].json()) == effort


async def test_the_cap_leaves_room_for_a_fixed_thinking_budget(make, upstream):
    play(upstream, ANTHROPIC, ANTHROPIC.reply("Hello."))
    tools = make(ANTHROPIC, llm_model="anthropic:claude-haiku-4-5", llm_reasoning_effort="high")
    await tools.chat.complete(HELLO, max_tokens=1500)
    body = upstream.seen(ANTHROPIC.path)[0].json()
    assert body["max_tokens"] == body["thinking"]["budget_tokens"] + 1500
    assert await tools.chat.estimate(HELLO, 1500) > body["max_tokens"] * 5 / 1e6


@every_vendor
async def test_typed_answers_and_pictures(make, upstream, vendor):
    class Verdict(BaseModel):
        true: bool
        why: str = ""

    play(upstream, vendor, vendor.reply('{"true": true}'))
    chat = make(vendor).chat
    assert await chat.structured("Judge.", "It.", Verdict) == Verdict(true=True)
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,UE5HUE5H"}}
    await chat.complete([{"role": "user", "content": [{"type": "text", "text": "Read."}, picture]}])
    typed, seeing = upstream.seen(vendor.path)
    assert '"why": {' in json.dumps(typed.json()) and b"UE5HUE5H" in seeing.body


@every_vendor
@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (Answer({"error": {"message": f"invalid x-api-key {KEY}"}}, 401), "bad_key"),
        (Answer({"error": {"message": "slow down"}}, 429), "throttled"),
        (Answer({"error": {"message": "Your credit balance is too low"}}, 400), "out_of_credit"),
        (Answer({"error": {"message": "overloaded"}}, 529), "outage"),
        (Answer("<html>"), "unreadable"),
        (RESET, "unreachable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_failure_is_named_free_and_not_retried_by_the_sdk(
    make, upstream, vendor, answer, kind
):
    upstream.on(vendor.path, answer)
    tools = make(vendor)
    with pytest.raises(Failure) as caught:
        await tools.chat.complete(HELLO)
    assert (caught.value.kind, len(upstream.requests), tools.spend.today()) == (kind, 1, [])
    assert KEY not in caught.value.message


@every_vendor
async def test_a_missing_key_is_named(make, vendor):
    with pytest.raises(Failure, match=f"set {vendor.variable.replace('GEMINI', 'GOOGLE')}"):
        await make(llm_model=vendor.model).chat.complete(HELLO)


async def test_a_missing_sdk_gets_its_install_command(make, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(Failure, match=r"uv tool install '\.\[anthropic\]'"):
        await make(ANTHROPIC).chat.complete(HELLO)


async def test_a_vendors_key_and_account_go_to_no_other_endpoint(make, upstream, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    upstream.on("llm/v1/v1/messages", ANTHROPIC.reply("Hi."))
    script(upstream, "Hi.")
    upstream.on("llm/v1/responses", OPENAI.reply("Hi."))
    for name in ("qwen3:8b", OPENAI.model, ANTHROPIC.model):
        own = model_settings(upstream) | {"llm_model": name, "llm_api_key": "its-own"}
        await make(**own).chat.complete(HELLO)
    names = [request.json()["model"] for request in upstream.requests]
    assert names == ["qwen3:8b", "gpt-5.4", "claude-sonnet-4-6"]
    assert all("its-own" in str(request.headers) for request in upstream.requests)
    assert KEY not in str([request.headers for request in upstream.requests])


@every_vendor
async def test_the_proxy_is_used(make, upstream, monkeypatch, vendor):
    monkeypatch.setenv("HTTPS_PROXY", upstream.base)
    monkeypatch.setenv("https_proxy", upstream.base)
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("TOOLROOMS_UPSTREAM_BASE", raising=False)
    tools = Tools(Settings(**vendor_settings(vendor)))
    with pytest.raises(Failure, match="through the proxy"):
        await tools.chat.complete(HELLO)
    await tools.close()
    (request,), host = upstream.requests, vendor.path.partition("/")[0]
    assert (request.method, request.headers["host"]) == ("CONNECT", f"{host}:443")


async def test_a_dear_call_is_refused_by_the_cap_at_its_real_price(make, upstream):
    with pytest.raises(Failure, match="daily cap"):
        await make(OPENAI, llm_model="openai:gpt-5-pro", spend_cap=0.1).chat.complete(HELLO)
    assert not upstream.requests


async def test_a_paid_model_is_refused_until_its_price_is_set(make, upstream):
    play(upstream, OPENAI, OPENAI.reply("Hi."))
    new = {"llm_model": "openai:unheard-of"}
    for prices in ({}, {"llm_input_price": 10}):
        with pytest.raises(Failure, match=r"not known.*TOOLROOMS_LLM_OUTPUT_PRICE"):
            await make(OPENAI, **new, **prices).chat.complete(HELLO)
    with pytest.raises(Failure, match="not known"):
        await make(llm_base_url="https://llm.invalid/v1", llm_model="gpt-5").chat.price()
    assert not upstream.requests
    priced = make(OPENAI, **new, llm_input_price=10, llm_output_price=50)
    assert (await priced.chat.complete(HELLO)).dollars == pytest.approx(0.02)


async def test_a_free_default_model_makes_no_other_free(make, upstream):
    free = model_settings(upstream) | {"llm_input_price": 0, "llm_output_price": 0}
    chat = make(OPENAI, **free, llm_prices="openai:named=2/8").chat
    assert (await chat.price("openai:gpt-5"))[:2] == (1.25, 10)
    assert (await chat.price("openai:named"))[:2] == (2, 8)
    with pytest.raises(Failure, match="TOOLROOMS_LLM_PRICES=openai:unheard-of=INPUT/OUTPUT"):
        await chat.price("openai:unheard-of")


async def test_a_model_on_loopback_is_free_whatever_its_name(make, upstream):
    script(upstream, "Hi.")
    tools = make(llm_base_url=f"{upstream.base}/llm/v1", llm_model="gpt-5", spend_cap=0)
    assert (await tools.chat.complete(HELLO)).dollars == 0


async def test_a_base_url_is_priced_by_its_host(make):
    chat = make(llm_base_url="https://api.openai.com/v1", llm_model="gpt-5").chat
    assert (await chat.price())[:2] == (1.25, 10)
    chat = make(llm_base_url="https://api.mistral.ai/v1", llm_model="mistral-large-latest").chat
    assert (await chat.price()).listed
