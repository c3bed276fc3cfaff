"""`toolrooms doctor`: ask each configured service a known question and check the answer."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import partial

from pydantic_core import to_json

from toolrooms.engine.bounds import parse_instant
from toolrooms.engine.failures import Failure
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.scope import current, within
from toolrooms.engine.search.provider_calls import ProviderCalls
from toolrooms.engine.search.registry import Broken
from toolrooms.engine.search_providers.provider import Provider, Query
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.availability import fix_for
from toolrooms.engine.upstream.declared import DeclaredSource

Ask = Callable[[], Awaitable[object]]
_CHANGED = "The service may have changed. Upgrade Toolrooms, or report this line."
_FIXES = {
    "throttled": "Run this again with --wait 300.",
    "skipped": "Run this again with --wait 300.",
    "unreachable": "Check the network, and HTTPS_PROXY if it needs one.",
    "unreadable": _CHANGED,
    "rejected": _CHANGED,
    "not_found": _CHANGED,
    "spend_cap": "Raise TOOLROOMS_SPEND_CAP.",
}
_CHECK_SETTINGS = "Check TOOLROOMS_LLM_MODEL and the other TOOLROOMS_LLM_ settings."
_MODEL_FIXES = _FIXES | {
    "rejected": _CHECK_SETTINGS,
    "unreadable": _CHECK_SETTINGS,
    "unconfigured": "",  # Its message names the fix.
}
_REQUEST = {"role": "user", "content": "When is high tide at Dover? Use the tool."}
_TOOL = {
    "name": "high_tide",
    "description": "The time of the next high tide at a port.",
    "parameters": {
        "type": "object",
        "properties": {"port": {"type": "string"}},
        "required": ["port"],
    },
}


async def examine(tools: Tools, *, paid: bool, wait: float) -> list[Check]:
    """Check every source. A queue or a transient error is waited out for up to `wait` seconds."""
    calls = ProviderCalls(tools.http, tools.source_calls, tools.spend)

    async def search(provider: Provider) -> object:
        if isinstance(provider, Broken):
            raise Failure(provider.cause)
        return await calls.ask(provider, Query(provider.known.question, current().bound))

    async def check(source: DeclaredSource, costs: bool, ask: Ask) -> Check:
        name, missing, known = source.name, source.missing, source.known
        if missing:
            return Check(name=name, state="off", detail="not configured", fix=f"Set {missing}.")
        if costs and not paid:
            return Check(name=name, state="off", detail="paid, so not asked", fix="Add --paid.")
        bound = parse_instant(known.asof) if known.asof else None
        asked = f"{known.question} as of {known.asof}" if bound else known.question
        try:
            with within(bound, trouble=[], complete_by=tools.clock.monotonic() + wait):
                answer = await ask()
        except Failure as failure:
            return _fault(tools, name, failure, _FIXES)
        if re.search(known.holds, to_json(answer).decode(), re.IGNORECASE):
            return Check(name=name, state="ok", detail=asked)
        detail = f"it answered, but not with what is known: {asked}"
        return Check(name=name, state="degraded", detail=detail, fix=_CHANGED)

    engines = [p for p in tools.providers.listed.values() if p.name == p.backend]
    return await asyncio.gather(
        *(check(p, p.price > 0, partial(search, p)) for p in engines),
        *(check(s, s.paid, s.answer_known) for s in tools.data.listed),
        _check_model(tools, paid, wait),
    )


async def _check_model(tools: Tools, paid: bool, wait: float) -> Check:
    """Have the model make one tool call."""
    name, model = "model", tools.settings.llm_model
    if missing := tools.chat.missing():
        return Check(name=name, state="off", detail="not configured", fix=f"Set {missing}.")
    try:
        price = await tools.chat.price()
        if (price.input or price.output) and not paid:
            return Check(name=name, state="off", detail="paid, so not asked", fix="Add --paid.")
        with within(None, trouble=[], complete_by=tools.clock.monotonic() + wait):
            answer = await tools.chat.complete([_REQUEST], tools=[_TOOL])
    except Failure as failure:
        return _fault(tools, name, failure, _MODEL_FIXES)
    calls = [(call.name, str((call.arguments or {}).get("port"))) for call in answer.tool_calls]
    if any(tool == _TOOL["name"] and "dover" in port.lower() for tool, port in calls):
        detail = f"{model} made a tool call, for ${answer.dollars:.4f}"
        return Check(name=name, state="ok", detail=detail)
    did = "made the wrong tool call" if calls else "answered, but made no tool call"
    fix = "Residents need a model that calls tools. Choose another, or check its chat template."
    return Check(name=name, state="degraded", detail=f"{model} {did}", fix=fix)


def _fault(tools: Tools, name: str, failure: Failure, fixes: dict[str, str]) -> Check:
    fix = fixes[failure.kind] if failure.kind in fixes else fix_for(failure.kind)
    detail = tools.settings.redact(failure.message)
    return Check(name=name, state="degraded", detail=detail, fix=fix)
