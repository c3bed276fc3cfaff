"""One model, asked through pydantic-ai over our own HTTP client. Slow to import and to make."""

import json
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, cast

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelRequestRejectedError, UserError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from toolrooms.engine.failures import Failure, Rejected, Unconfigured, Unreadable
from toolrooms.engine.hosts import host_of
from toolrooms.engine.json_data import well_formed
from toolrooms.engine.models.endpoint import check, model_service, reported_failure
from toolrooms.engine.models.messages import Message, ModelAnswer
from toolrooms.engine.models.routes import ModelRoute
from toolrooms.engine.models.translation import answer_of, history
from toolrooms.engine.models.vendors import MAKERS
from toolrooms.engine.settings import Settings
from toolrooms.engine.tasks import GiveWay
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.guard import is_loopback
from toolrooms.engine.web.response import Response
from toolrooms.engine.web.sdk_client import sdk_client

_UNPACED = 10_000
_MOST_TOKENS = 10**9
_PROTOCOL_HEADERS = ("accept", "content-type", "anthropic-version", "anthropic-beta")


@dataclass(slots=True)
class ModelReply:
    """The state of one request. It is filled in even on failure, so that it can be billed."""

    raw: Response | None = None
    parsed: ModelResponse | None = None
    failure: Failure | None = None
    """Why nothing came back. An SDK would wrap it in an error of its own."""

    @property
    def stated_cost(self) -> float | None:
        if self.parsed and self.parsed.usage.cost is not None:
            return float(self.parsed.usage.cost)
        return self.raw.figure("usage", "cost") if self.raw else None


_REPLY: ContextVar[ModelReply] = ContextVar("the reply to the request under way")


class ModelConnection:
    def __init__(self, route: ModelRoute, settings: Settings, http: Http) -> None:
        self._route, self._http, self._redact = route, http, settings.redact
        self._service = replace(
            model_service(route.service, settings.llm_seconds, route.built_in),
            at_once=settings.llm_at_once,
        )
        if is_loopback(host_of(route.url)):  # A local model is limited only by concurrency.
            self._service = replace(self._service, calls=_UNPACED)
        # The SDK takes milliseconds to write a request, and again to read the reply.
        self._give_way = GiveWay()
        access = {
            "base_url": route.url,
            # An empty key would make the SDK read one from the environment.
            "api_key": route.key or "none",
            "http_client": sdk_client(self._post, settings.llm_seconds),
        }
        try:
            made = MAKERS[route.vendor](route, access, settings.llm_reasoning_effort)
            made.model.profile  # noqa: B018  It is worked out on first use.
        except UserError as error:
            raise Unconfigured(str(error)) from None
        self._model, self.thinking_tokens = made.model, made.thinking_tokens
        sampling = {"temperature": settings.llm_temperature, "seed": settings.llm_seed}
        self._options = made.options | {"timeout": settings.llm_seconds}
        self._options |= {name: value for name, value in sampling.items() if value is not None}
        self._newer_cap = False

    async def ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[dict[str, Any]],
        schema: dict[str, Any] | None,
        max_tokens: int,
        reply: ModelReply,
    ) -> ModelResponse:
        """Send one request to the model, and keep its response in `reply`. Raises Failure."""
        await self._give_way()
        asking = _REPLY.set(reply)
        try:
            reply.parsed = await model_request(
                self._model,
                history(messages, self._route.name, self._model),
                model_settings=cast(ModelSettings, self._options | {"max_tokens": max_tokens}),
                model_request_parameters=_parameters(tools, schema),
                instrument=False,
            )
        except Exception as error:  # On an odd reply, each SDK raises in its own way.
            raise self._failure(reply, error) from None
        finally:
            _REPLY.reset(asking)
        usage = reply.parsed.usage
        if not all(
            0 <= count < _MOST_TOKENS for count in (usage.input_tokens, usage.output_tokens)
        ):
            reply.parsed.usage = RequestUsage()  # It is then billed as a reply with no counts.
        if failure := _error_in(reply.raw):
            raise failure
        return reply.parsed

    def read(self, response: ModelResponse) -> ModelAnswer:
        """Raises Failure if the model gave no answer."""
        if refusal := (response.provider_details or {}).get("refusal"):
            raise Rejected(f"the model refused: {self._quote(refusal)}")
        if response.finish_reason == "content_filter":
            raise Rejected("the endpoint's content filter stopped the answer")
        answer = answer_of(response, self._route.name)
        if answer.text or answer.tool_calls:
            return answer
        if response.finish_reason == "length":
            setting = Settings.variable("llm_max_tokens")
            raise Unreadable(f"the model used its whole token cap ({setting})")
        raise Unreadable("the model said nothing")

    async def _post(self, url: str, headers: dict[str, str], body: Any) -> Response:
        reply = _REPLY.get()
        if not self._route.at_vendor:
            # An SDK adds tokens and account ids from the environment, meant for its vendor alone.
            key = self._route.key.get_secret_value() if self._route.key else None
            headers = {
                name: value
                for name, value in headers.items()
                if name in _PROTOCOL_HEADERS or value.removeprefix("Bearer ") == key
            }
        if self._newer_cap:
            body["max_completion_tokens"] = body.pop("max_tokens")
        try:
            reply.raw = response = await self._http.request(
                self._service, url, json=body, headers=headers, throttling=False
            )
        except Failure as failure:
            reply.raw, reply.failure = None, failure
            raise
        older_cap = not self._route.vendor and "max_tokens" in body
        if older_cap and response.status == 400 and "max_completion_tokens" in response.text:
            self._newer_cap = True
            return await self._post(url, headers, body)
        await self._give_way()
        if b"\\ud" in response.body.lower() and (fields := response.fields()):
            response = replace(response, body=json.dumps(well_formed(fields)).encode())
        if self._route.vendor or response.status >= 300:
            return response
        # The SDK reads JSON only if it is labelled so, which not every server does.
        return replace(response, headers={"content-type": "application/json"})

    def _failure(self, reply: ModelReply, error: Exception) -> Failure:
        if reply.failure:
            return reply.failure
        if reply.raw is None:
            if not isinstance(error, UserError | ModelRequestRejectedError | ValueError):
                raise error
            return Rejected(f"the model cannot take this request: {self._quote(error)}")
        try:
            check(self._http, self._service, reply.raw)
            reply.raw.parse(dict)
        except Failure as failure:
            return failure
        return _error_in(reply.raw) or Unreadable("the model's reply has an unexpected shape")

    def _quote(self, said: object) -> str:
        return shorten(one_line(self._redact(str(said))), 200)


def _parameters(
    tools: Sequence[dict[str, Any]], schema: dict[str, Any] | None
) -> ModelRequestParameters:
    definitions = [
        ToolDefinition(
            name=tool["name"],
            description=tool["description"],
            parameters_json_schema=tool["parameters"],
            strict=False,  # Strict mode would make the model fill in every optional argument.
        )
        for tool in tools
    ]
    return ModelRequestParameters(
        function_tools=definitions,
        output_mode="native" if schema else "text",
        output_object=OutputObjectDefinition(schema, name="answer") if schema else None,
    )


def _error_in(response: Response | None) -> Failure | None:
    """Once generation has begun the status stays 200, and an error comes in the body."""
    if response is None or b'"error"' not in response.body:
        return None
    fields = response.fields()
    choices = fields.get("choices")
    first = choices[0] if isinstance(choices, list) and choices else None
    error = fields.get("error") or (first.get("error") if isinstance(first, dict) else None)
    return reported_failure(response, error) if error else None
