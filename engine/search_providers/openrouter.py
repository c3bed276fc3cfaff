"""OpenRouter's web search tool, which rides on a model call. Only its citations are hits."""

import json
import re
from dataclasses import replace
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from toolrooms.engine.failures import Rejected, SourceFailure, Unreadable
from toolrooms.engine.operators import SITE_OPERATORS
from toolrooms.engine.search_providers import exa
from toolrooms.engine.search_providers.provider import (
    PAGE_HITS,
    Api,
    Hit,
    Provider,
    Query,
    hit,
    one_of,
)
from toolrooms.engine.settings import Settings
from toolrooms.engine.settings.search import SEARCH_MODEL, check_model
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import bearer
from toolrooms.engine.web.response import Response, failure_for

URL = "https://openrouter.ai/api/v1/chat/completions"
# Each engine's modes and their prices. The first mode is the default.
ENGINES = {
    "exa": exa.MODES,
    "native": {"": 0.01},
    "parallel": {"basic": 0.005, "advanced": 0.005, "turbo": 0.001, "fast": 0.001},
    "perplexity": {"": 0.005},
    "firecrawl": {"": 0.005},
}
INSTRUCTION = "Search the web once for the user's text, exactly as given. List the pages found."
MAX_TOKENS = 600
MODEL_ALLOWANCE = 0.01  # Held for the model's tokens until the reply gives the real cost.
_NO_MODEL = re.compile(r"valid model|no endpoints|model.*(?:not found|deprecated)", re.IGNORECASE)
_FURTHER_RESULT = {"exa": 0.001, "parallel": 0.001}
_FIRECRAWL_RESULT = 0.0125
_ANNOTATIONS = AliasPath("message", "annotations")


class _Citation(BaseModel, defer_build=True):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Annotation(BaseModel, defer_build=True):
    url_citation: _Citation | None = None


class _Error(BaseModel, defer_build=True):
    code: Any = None
    message: str = ""


class _Choice(BaseModel, defer_build=True):
    annotations: list[_Annotation] | None = Field(None, validation_alias=_ANNOTATIONS)
    error: _Error | None = None


class _Completion(BaseModel, defer_build=True):
    choices: list[_Choice] = []
    error: _Error | None = None


class OpenRouter(Api):
    name = "openrouter"
    key_variable = "OPENROUTER_API_KEY"
    operators = SITE_OPERATORS
    other_names = ("openrouter-web",)
    service = Service("openrouter", cooldown=20, timeout=55)
    price = ENGINES["exa"]["auto"]
    model = engine = ""

    def variant(self, name: str, mode: str | None) -> Provider:
        """`MODEL@ENGINE:MODE`, of which the model or the engine may be left out."""
        if mode is None:
            return self
        other = OpenRouter(self.settings)
        model, at, how = mode.partition("@")
        if not at and "/" not in model:  # Every model there is `vendor/name`.
            model, how = "", mode
        if at or how:
            engine, colon, depth = how.partition(":")
            other.engine = engine = one_of(engine, ENGINES, "openrouter has no engine")
            if colon:
                depths = tuple(filter(None, ENGINES[engine]))
                other.mode = one_of(depth, depths, f"openrouter's {engine} has no mode")
        if model or not other.engine:
            other.model = check_model(model)
        chosen = "@".join(filter(None, (other.model, other.engine)))
        other.name = ":".join(filter(None, ("openrouter-web", chosen, other.mode)))
        return other

    @property
    def _engine(self) -> str:
        """The search engine. By default a named model uses its vendor's, which may cite nothing."""
        return self.engine or ("" if self.model else "exa")

    @property
    def _model(self) -> str:
        return self.model or self.settings.search_model

    def estimate(self, query: Query) -> float:
        engine = self._engine or "native"
        modes = ENGINES[engine]
        search = modes[self.mode or next(iter(modes))]
        search += _FURTHER_RESULT.get(engine, 0) * max(0, query.count - PAGE_HITS)
        if engine == "firecrawl":
            search += _FIRECRAWL_RESULT * query.count
        return search + MODEL_ALLOWANCE

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        parameters = {
            "engine": self._engine,
            "mode": self.mode,
            "max_results": query.count,
            "max_uses": 1,
            "allowed_domains": query.domains,
            "excluded_domains": () if query.domains else query.exclude,
        }
        given = {name: value for name, value in parameters.items() if value}
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": INSTRUCTION},
                {"role": "user", "content": query.text},
            ],
            "tools": [{"type": "openrouter:web_search", "parameters": given}],
            "max_tokens": MAX_TOKENS,
        }
        if self._model == SEARCH_MODEL:  # Thinking would use up the tokens before it searched.
            body["reasoning"] = {"effort": "none"}
        return URL, {"json": body, "headers": bearer(self.key)}

    def refusal(self, response: Response) -> SourceFailure | None:
        if response.status == 403:  # Not the key: moderation, which is about this query alone.
            return Rejected("its moderation refused the query (HTTP 403)")
        if response.status in (400, 404) and _NO_MODEL.search(said := response.complaint()):
            fix = "name another" if self.model else f"set {Settings.variable('search_model')}"
            return Rejected(f"it does not serve the model {self._model}; {fix} ({said})")
        return super().refusal(response)

    def parse(self, response: Response, query: Query) -> list[Hit]:
        response = _unstreamed(response)
        query.bill.dollars = response.figure("usage", "cost")  # The search is included in it.
        reply = response.parse(_Completion)
        choice = reply.choices[0] if reply.choices else _Choice()
        if error := reply.error or choice.error:  # Once generation has begun, the status stays 200.
            status = error.code if isinstance(error.code, int) else 502
            raise failure_for(status, response.quote(error.message), keyed=True)
        cited = [a.url_citation for a in choice.annotations or () if a.url_citation]
        if cited:
            return [hit(citation.url, citation.title, citation.content) for citation in cited]
        if not response.figure("usage", "server_tool_use_details", "web_search_requests"):
            raise Unreadable("the model answered without searching")
        if self._engine in ("", "native"):
            raise Unreadable("the model searched but cited no page; try another engine, as in @exa")
        return []


def _unstreamed(response: Response) -> Response:
    """Merge a streamed reply, which we never ask for, so that its error and cost are read."""
    merged: dict[str, Any] = {}
    for chunk in re.findall(rb"(?m)^data: ?(\{.*)", response.body):
        merged |= replace(response, body=chunk).fields()
    return replace(response, body=json.dumps(merged).encode()) if merged else response
