"""The one model client: each call is recorded, traced by the GenAI conventions, and billed."""

import asyncio
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from opentelemetry.trace import SpanKind
from pydantic import BaseModel, ValidationError

from toolrooms.engine.failures import (
    Failure,
    Outage,
    Rejected,
    Skipped,
    Throttled,
    TimedOut,
    Unreachable,
    Unreadable,
)
from toolrooms.engine.hosts import host_of
from toolrooms.engine.models.messages import Message, ModelAnswer, json_object
from toolrooms.engine.models.prices import ModelPrice, by_list, price_of
from toolrooms.engine.models.routes import (
    ModelRoute,
    gen_ai_provider,
    missing_settings,
    require_sdk,
    route_to,
)
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.retries import retry, retry_if_complete
from toolrooms.engine.upstream.spend import Ledger
from toolrooms.engine.web.client import Http

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelResponse

    from toolrooms.engine.models.connection import ModelConnection, ModelReply

SOURCE = "model"
CAP_GROWTH = 4
_CHARS_PER_TOKEN = 3  # Low, so that the estimate held against the spend caps errs high.
_INLINE_IMAGE = re.compile(r"data:image/[^\"]+")
_IMAGE_CHARS = 6000

M = TypeVar("M", bound=BaseModel)


class _Misfit(Unreadable):
    """The answer does not fit its schema."""


class _Loaded(NamedTuple):
    route: ModelRoute
    connection: "ModelConnection"
    price: ModelPrice


class _Prompt(NamedTuple):
    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]]
    schema: dict[str, Any] | None = None

    def tokens(self) -> int:
        sent = _INLINE_IMAGE.sub("x" * _IMAGE_CHARS, json.dumps([self.messages, self.tools]))
        return len(sent) // _CHARS_PER_TOKEN


class Chat:
    """The chat model client. Each method's `model` overrides the `llm_model` setting."""

    def __init__(
        self, settings: Settings, http: Http, ledger: Ledger, telemetry: Telemetry
    ) -> None:
        self._settings, self._http = settings, http
        self._ledger, self._telemetry = ledger, telemetry
        self._loaded: dict[str, _Loaded] = {}
        self._loading = asyncio.Lock()

    def missing(self, model: str = "") -> str | None:
        """The settings that must be set before the model can be used, or None."""
        return missing_settings(self._settings, model or self._settings.llm_model) or None

    def require(self, model: str = "") -> None:
        """Raise Unconfigured if a setting that the model needs is missing."""
        route_to(self._settings, model or self._settings.llm_model)

    async def prepare(self, model: str = "") -> None:
        """Load the model. Raises Unconfigured if it lacks a setting, its SDK or a price."""
        await self._terms(model)

    async def price(self, model: str = "") -> ModelPrice:
        return (await self._terms(model))[0]

    async def estimate(
        self, messages: Sequence[Message], max_tokens: int, tools: Any = (), model: str = ""
    ) -> float:
        """The most that a call should cost, in dollars."""
        price, thinking = await self._terms(model)
        return price.of(_Prompt(messages, tools).tokens(), self._cap(max_tokens, thinking))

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
        name, prompt = model or self._settings.llm_model, _Prompt(messages, tools, schema)

        def passing(failure: Failure) -> bool:
            billed = isinstance(failure, TimedOut)
            return isinstance(failure, Throttled | Skipped | Outage | Unreachable) and not billed

        once = partial(self._complete, name, prompt, max_tokens)
        ask = partial(retry_if_complete, self._http.clock, once, passing)
        question = _recorded_question(name, prompt, max_tokens)
        return await self._http.recorder.answer(SOURCE, question, ModelAnswer, ask)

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

    async def _terms(self, model: str) -> tuple[ModelPrice, int]:
        """The price, and the tokens set aside for thinking.

        A replay takes them from its recording, so that a budget runs out where it did then.
        """
        name, recorder = model or self._settings.llm_model, self._http.recorder
        if not recorder.offline:
            loaded = await self._load(name)
            return loaded.price, loaded.connection.thinking_tokens
        self.require(name)
        if recorded := await recorder.replayed_terms(name):
            return ModelPrice(recorded["input"], recorded["output"]), recorded["thinking"]
        # A recording of format 1 holds no prices. They were $1 and $4 unless they were set.
        sent, written = self._settings.llm_input_price, self._settings.llm_output_price
        return ModelPrice(1 if sent is None else sent, 4 if written is None else written), 0

    async def _load(self, name: str) -> _Loaded:
        def load() -> _Loaded:  # Importing an SDK takes seconds.
            route = route_to(self._settings, name)
            require_sdk(route)
            price = price_of(self._settings, route, self._http.clock.now())
            from toolrooms.engine.models.connection import ModelConnection

            return _Loaded(route, ModelConnection(route, self._settings, self._http), price)

        if name not in self._loaded:
            async with self._loading:
                if name not in self._loaded:
                    _, connection, price = loaded = await asyncio.to_thread(load)
                    terms = price._asdict() | {"thinking": connection.thinking_tokens}
                    await self._http.recorder.used_model(name, terms)
                    self._loaded[name] = loaded
        return self._loaded[name]

    def _cap(self, usual: int, thinking: int) -> int:
        return self._settings.llm_max_tokens or usual + thinking

    async def _complete(self, name: str, prompt: _Prompt, max_tokens: int) -> ModelAnswer:
        loaded = await self._load(name)
        cap = self._cap(max_tokens, loaded.connection.thinking_tokens)
        calls = [await self._call(loaded, prompt, cap)]
        if calls[0][0].finish_reason == "length":  # Thinking counts too.
            with suppress(Rejected):  # The larger cap may exceed the model's own limit.
                calls.append(await self._call(loaded, prompt, cap * CAP_GROWTH))
        return loaded.connection.read(calls[-1][0])._replace(
            dollars=sum(dollars for _, dollars in calls),
            input_tokens=sum(response.usage.input_tokens for response, _ in calls),
            output_tokens=sum(response.usage.output_tokens for response, _ in calls),
            vendor=loaded.route.vendor,
        )

    async def _call(
        self, loaded: _Loaded, prompt: _Prompt, cap: int
    ) -> tuple["ModelResponse", float]:
        from toolrooms.engine.models.connection import ModelReply

        route, estimate, reply = loaded.route, loaded.price.of(prompt.tokens(), cap), ModelReply()
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": gen_ai_provider(f"{route.vendor}:{route.model}"),
            "gen_ai.request.model": route.model,
            "gen_ai.request.max_tokens": cap,
            "server.address": host_of(route.url),
        }
        with self._telemetry.span(f"chat {route.model}", attributes, SpanKind.CLIENT) as span:
            async with self._ledger.paying(SOURCE, estimate) as bill:
                try:
                    response = await loaded.connection.ask(*prompt, cap, reply)
                except Failure as failure:
                    # The model may well have done the work if its reply was lost or unreadable.
                    lost = isinstance(failure, TimedOut) or (
                        isinstance(failure, Unreadable) and bool(reply.raw and reply.raw.fields())
                    )
                    bill.dollars = self._cost(loaded, reply, estimate if lost else None)
                    raise
                bill.dollars = dollars = self._cost(loaded, reply, estimate) or 0.0
                span.set_attributes(_seen(response))
                return response, dollars

    def _cost(self, loaded: _Loaded, reply: "ModelReply", unknown: float | None) -> float | None:
        if (stated := reply.stated_cost) is not None:
            return stated
        usage = reply.parsed.usage if reply.parsed else None
        if not (usage and usage.input_tokens > 0 and usage.output_tokens >= 0):
            return unknown
        if loaded.price.listed:
            with suppress(ValueError):  # Its counts of cached tokens may not add up.
                return float(by_list(loaded.route, usage, self._http.clock.now()).total_price)
        return loaded.price.of(usage.input_tokens, usage.output_tokens)


def _seen(response: "ModelResponse") -> dict[str, Any]:
    seen = {
        "gen_ai.response.id": response.provider_response_id,
        "gen_ai.response.model": response.model_name,
        "gen_ai.usage.input_tokens": response.usage.input_tokens,
        "gen_ai.usage.output_tokens": response.usage.output_tokens,
        "gen_ai.response.finish_reasons": [response.finish_reason or ""],
    }
    return {name: value for name, value in seen.items() if value is not None}


def _recorded_question(name: str, prompt: _Prompt, max_tokens: int) -> str:
    """The key of an answer in a recording, and so part of that file's format."""
    body: dict[str, Any] = {"model": name, "messages": prompt.messages}
    if prompt.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in prompt.tools]
    if prompt.schema:
        shape = {"name": "answer", "schema": prompt.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": shape}
    return json.dumps([body, max_tokens])
