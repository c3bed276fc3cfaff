"""The one model client: each call is traced by the GenAI conventions and priced in the ledger."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from opentelemetry.trace import SpanKind
from pydantic import BaseModel, ValidationError

from toolrooms.engine.failures import (
    Failure,
    Outage,
    Rejected,
    Skipped,
    Throttled,
    TimedOut,
    Unconfigured,
    Unreachable,
    Unreadable,
)
from toolrooms.engine.models.endpoint import BadRequest, model_service, post
from toolrooms.engine.models.messages import (
    Completion,
    Message,
    ModelAnswer,
    TokenUsage,
    json_object,
    read_answer,
)
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.retries import retry, retry_if_complete
from toolrooms.engine.upstream.spend import Ledger
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response

SOURCE = "model"
_CHARS_PER_TOKEN = 3  # On the dear side, since it is used to hold the spend cap.
_INLINE_IMAGE = re.compile(r"data:image/[^\"]+")
_IMAGE_CHARS = 6000
CAP_GROWTH = 4

M = TypeVar("M", bound=BaseModel)


class _Misfit(Unreadable):
    """The answer does not fit its schema."""


class Chat:
    def __init__(
        self, settings: Settings, http: Http, ledger: Ledger, telemetry: Telemetry
    ) -> None:
        self._settings, self._http = settings, http
        self._ledger, self._telemetry = ledger, telemetry
        self._service = model_service(SOURCE, settings.llm_seconds)
        self._newer_cap: set[str] = set()
        self._tools_without_thinking: set[str] = set()

    def missing(self, model: str = "") -> str | None:
        """The settings without which there is no model."""
        values = {
            "llm_base_url": self._settings.llm_base_url,
            "llm_model": model or self._settings.llm_model,
        }
        return (
            " and ".join(Settings.variable(k) for k, value in values.items() if not value) or None
        )

    def require(self, model: str = "") -> None:
        if missing := self.missing(model):
            raise Unconfigured(f"No model is configured: set {missing}.")

    async def estimate(
        self, messages: Sequence[Message], max_tokens: int, tools: Any = (), model: str = ""
    ) -> float:
        """The most that a call should cost, in dollars."""
        sent = _INLINE_IMAGE.sub("x" * _IMAGE_CHARS, json.dumps([messages, tools]))
        return self._price(len(sent) // _CHARS_PER_TOKEN, self._cap(max_tokens))

    async def complete(
        self,
        messages: Sequence[Message],
        *,
        model: str = "",
        tools: Sequence[dict[str, Any]] = (),
        schema: dict[str, Any] | None = None,
        max_tokens: int = 1500,
    ) -> ModelAnswer:
        """One answer. `tools` are `{name, description, parameters}`; `schema` asks for JSON."""
        self.require(model)
        body: dict[str, Any] = {"model": model or self._settings.llm_model, "messages": messages}
        if tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        if schema:
            shape = {"name": "answer", "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}

        def passing(failure: Failure) -> bool:
            billed = isinstance(failure, TimedOut)
            return isinstance(failure, Throttled | Skipped | Outage | Unreachable) and not billed

        once = partial(self._complete, body, tools, max_tokens)
        ask = partial(retry_if_complete, self._http.clock, once, passing)
        question = json.dumps([body, max_tokens])
        return await self._http.recorder.answer(SOURCE, question, ModelAnswer, ask)

    async def _complete(
        self, body: dict[str, Any], tools: Sequence[dict[str, Any]], max_tokens: int
    ) -> ModelAnswer:
        chosen = {
            "reasoning_effort": self._settings.llm_reasoning_effort or None,
            "temperature": self._settings.llm_temperature,
            "seed": self._settings.llm_seed,
        }
        body = body | {name: value for name, value in chosen.items() if value is not None}
        cap = self._cap(max_tokens)
        estimate = await self.estimate(body["messages"], max_tokens, tools)
        response, reply, dollars = await self._call(body, cap, estimate)
        if reply.choices and reply.choices[0].finish_reason == "length":  # Thinking counts too.
            estimate += self._price(0, cap * (CAP_GROWTH - 1))
            with suppress(Rejected):  # The larger cap may be more than the model has.
                response, reply, more = await self._call(body, cap * CAP_GROWTH, estimate)
                dollars += more
        return read_answer(response, reply, dollars)

    def _cap(self, usual: int) -> int:
        return self._settings.llm_max_tokens or usual

    async def _call(
        self, body: dict[str, Any], max_tokens: int, estimate: float
    ) -> tuple[Response, Completion, float]:
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": body["model"],
            "gen_ai.request.max_tokens": max_tokens,
            "server.address": urlsplit(self._settings.llm_base_url or "").hostname or "",
        }
        with self._telemetry.span(f"chat {body['model']}", attributes, SpanKind.CLIENT) as span:
            async with self._ledger.paying(SOURCE, estimate) as bill:
                try:
                    response = await self._post(body, max_tokens)
                except TimedOut:
                    bill.dollars = estimate  # The model may well have done the work.
                    raise
                reply = response.parse(Completion)
                usage = reply.usage or TokenUsage()
                bill.dollars = self._cost(usage, 0.0 if reply.error else estimate)
                seen = {
                    "gen_ai.response.id": reply.id if isinstance(reply.id, str) else None,
                    "gen_ai.response.model": reply.model,
                    "gen_ai.usage.input_tokens": usage.prompt_tokens,
                    "gen_ai.usage.output_tokens": usage.written or usage.completion_tokens,
                    "gen_ai.response.finish_reasons": [
                        c.finish_reason or "" for c in reply.choices or []
                    ],
                }
                span.set_attributes(
                    {key: value for key, value in seen.items() if value is not None}
                )
                return response, reply, bill.dollars

    async def structured(
        self,
        instructions: str,
        material: str,
        into: type[M],
        *,
        model: str = "",
        max_tokens: int = 1500,
    ) -> M:
        """A typed answer. Bad JSON gets one more try, as does a server that refuses a schema."""
        schema: dict[str, Any] | None = into.model_json_schema()
        system = f"{instructions}\nAnswer with one JSON object of this schema: {json.dumps(schema)}"
        messages = [{"role": "system", "content": system}, {"role": "user", "content": material}]

        async def attempt() -> M:
            nonlocal schema
            ask = partial(self.complete, messages, model=model, max_tokens=max_tokens)
            try:
                answer = await ask(schema=schema)
            except Rejected:
                if schema is None:
                    raise
                schema = None
                answer = await ask()
            try:
                return into.model_validate(json_object(answer.text))
            except ValidationError:
                again = "That did not fit the schema. Send only the JSON."
                messages.append({"role": "assistant", "content": answer.text})
                messages.append({"role": "user", "content": again})
                raise _Misfit("the model did not answer with the JSON that was asked for") from None

        def worth(failure: Failure) -> bool:
            return isinstance(failure, _Misfit)

        return await retry(self._http.clock, attempt, times=1, pause=0, worth=worth)

    async def _post(self, body: dict[str, Any], max_tokens: int) -> Response:
        """It learns from a refusal what a model wants, and then asks in that way."""
        model, url = body["model"], f"{self._settings.llm_base_url}/chat/completions"
        if "tools" in body and model in self._tools_without_thinking:
            body = body | {"reasoning_effort": "none"}
        # Some models take only the newer name for the cap, and Ollama reads only the older.
        cap = "max_completion_tokens" if model in self._newer_cap else "max_tokens"
        key = self._settings.llm_api_key
        try:
            return await post(self._http, self._service, url, key, body | {cap: max_tokens})
        except BadRequest as refusal:
            may_think = "tools" in body and body.get("reasoning_effort") != "none"
            if cap == "max_tokens" and "max_completion_tokens" in refusal.body:
                self._newer_cap.add(model)
            elif may_think and "reasoning_effort" in refusal.body:
                self._tools_without_thinking.add(model)
            else:
                raise
        return await self._post(body, max_tokens)

    def _cost(self, usage: TokenUsage, unknown: float) -> float:
        if isinstance(usage.cost, int | float):
            return float(usage.cost)
        if usage.prompt_tokens is None:
            return unknown
        return self._price(usage.prompt_tokens, usage.written)

    def _price(self, sent: int, written: int) -> float:
        prices = self._settings
        return (sent * prices.llm_input_price + written * prices.llm_output_price) / 1e6
