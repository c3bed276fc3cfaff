"""What turns text into vectors: the interface, and an OpenAI-compatible endpoint or Ollama."""

import struct
from abc import ABC, abstractmethod
from base64 import b64decode
from collections.abc import Sequence
from math import isfinite
from typing import Any

from opentelemetry.trace import SpanKind
from pydantic import BaseModel, Field

from toolrooms.engine.failures import Unconfigured, Unreadable
from toolrooms.engine.models.endpoint import model_service, post, reported_failure
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.spend import Ledger
from toolrooms.engine.web.client import Http

SOURCE = "embeddings"
# Low, so that the estimate checked against the spend cap errs on the high side.
_BYTES_PER_TOKEN = 3

Vectors = list[list[float]]


class Embedder(ABC):
    model: str
    revisions: Sequence[str] = ()
    """The revisions whose vectors it can be compared with, its own first. Set by `prepare`."""
    paid = False

    def missing(self) -> str | None:
        """What must be set or installed before it can work."""
        return None

    @abstractmethod
    async def prepare(self, *, download: bool = False) -> None:
        """Make ready for `embed`, or raise a Failure."""

    @abstractmethod
    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One vector for each text, all of one length."""

    async def embed_query(self, text: str) -> list[float]:
        return (await self.embed([text]))[0]


class _Usage(BaseModel, defer_build=True):
    prompt_tokens: int | None = Field(None, ge=0, le=10**9)
    cost: Any = None


class _Item(BaseModel, defer_build=True):
    index: int | None = None
    embedding: list[float] | str


class _Reply(BaseModel, defer_build=True):
    """OpenAI's shape has `data`, and Ollama's has `embeddings`."""

    data: list[_Item] | None = None
    embeddings: Vectors | None = None
    usage: _Usage | None = None
    error: Any = None


class Remote(Embedder):
    def __init__(
        self, settings: Settings, http: Http, ledger: Ledger, telemetry: Telemetry
    ) -> None:
        self._settings, self._http = settings, http
        self._ledger, self._telemetry = ledger, telemetry
        self.revisions = [settings.embed_revision]
        base, self._key = settings.embed_base_url, settings.embed_api_key
        self._at_openai = settings.embedder == "openai" and not base
        if settings.embedder == "ollama":
            self.model = settings.embed_model or "nomic-embed-text"
            self._url = f"{(base or 'http://localhost:11434').removesuffix('/v1')}/api/embed"
        else:
            self.model = settings.embed_model or "text-embedding-3-small"
            self._url = f"{base or 'https://api.openai.com/v1'}/embeddings"
            self.paid = settings.embed_price > 0
        if self._at_openai:  # OpenAI's key goes to no other endpoint.
            self._key = self._key or settings.openai_api_key

    def missing(self) -> str | None:
        if self._at_openai and not self._key:
            return "set OPENAI_API_KEY, or TOOLROOMS_EMBED_BASE_URL for another endpoint"
        return None

    async def prepare(self, *, download: bool = False) -> None:
        if missing := self.missing():
            raise Unconfigured(f"the embedder has no key: {missing}")

    async def embed(self, texts: Sequence[str]) -> Vectors:
        return await self._embed(texts, self._settings.embed_seconds)

    async def embed_query(self, text: str) -> list[float]:
        return (await self._embed([text], self._settings.embed_query_seconds))[0]

    async def _embed(self, texts: Sequence[str], seconds: float) -> Vectors:
        attributes = {
            "gen_ai.operation.name": "embeddings",
            "gen_ai.provider.name": self._settings.embedder or "",
            "gen_ai.request.model": self.model,
        }
        texts = [text.encode(errors="replace").decode() for text in texts]
        with self._telemetry.span(f"embeddings {self.model}", attributes, SpanKind.CLIENT):
            if not self.paid:
                return _vectors(await self._post(texts, seconds), len(texts))
            price = self._settings.embed_price / 1e6
            tokens = sum(len(text.encode()) // _BYTES_PER_TOKEN + 1 for text in texts)
            async with self._ledger.paying(SOURCE, _billed(tokens * price)) as bill:
                reply = await self._post(texts, seconds)
                usage = reply.usage or _Usage()
                stated = isinstance(usage.cost, int | float)
                bill.dollars = _billed(
                    usage.cost if stated else (usage.prompt_tokens or tokens) * price
                )
            return _vectors(reply, len(texts))

    async def _post(self, texts: Sequence[str], seconds: float) -> _Reply:
        service = model_service(SOURCE, seconds, built_in=self._at_openai)
        body = {"model": self.model, "input": texts}
        response = await post(self._http, service, self._url, self._key, body)
        reply = response.parse(_Reply)
        if reply.error:
            raise reported_failure(response, reply.error)
        return reply


def _billed(dollars: float) -> float:
    """The ledger counts millionths. A query costs less, and at 0 it would slip under the cap."""
    return max(dollars, 1e-6) if dollars else 0.0


def _vectors(reply: _Reply, expected: int) -> Vectors:
    placed = {
        n if item.index is None else item.index: item for n, item in enumerate(reply.data or [])
    }
    vectors = reply.embeddings or [_floats(placed[n].embedding) for n in sorted(placed)]
    if len(vectors) != expected:
        raise Unreadable(f"the embedder returned {len(vectors)} vectors for {expected} texts")
    if len({len(vector) for vector in vectors}) > 1:
        raise Unreadable("the embedder returned vectors of different lengths")
    if not all(any(vector) and isfinite(sum(vector)) for vector in vectors):
        raise Unreadable("the embedder returned an empty, zero or non-finite vector")
    return vectors


def _floats(embedding: list[float] | str) -> list[float]:
    if isinstance(embedding, list):
        return embedding
    try:
        return [value for (value,) in struct.iter_unpack("<f", b64decode(embedding, validate=True))]
    except (ValueError, struct.error):
        raise Unreadable("the embedder returned a vector that is not base64 of floats") from None
