"""What a script can ask of the outside: a command, a URL, a search, a page or a connector."""

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, Protocol
from urllib.parse import urlencode, urlsplit

from pydantic import ValidationError

from toolrooms.engine.bounds import parse_instant
from toolrooms.engine.effects import Effect
from toolrooms.engine.failures import Denied, SourceFailure, TooLarge
from toolrooms.engine.scope import current, refuse_if_bound, within
from toolrooms.engine.text import clean
from toolrooms.engine.validation import explain
from toolrooms.engine.web.freshness import seconds_fresh
from toolrooms.engine.web.guard import web_url
from toolrooms.world.call import Call
from toolrooms.world.dispatch.command import MAX_LINE_CHARS
from toolrooms.world.dispatch.steps import Steps, Stopped, bound_data
from toolrooms.world.rooms.search.pages import not_read, opening
from toolrooms.world.scripts.sandbox import ScriptError
from toolrooms.world.scripts.script import Script
from toolrooms.world.spec.commands import RequestSpec
from toolrooms.world.spec.fields import Method

MAX_BODY_BYTES = 2**20
MAX_PRESENT = 1000
MAX_PAGE_CHARS = 500_000
_HEADER = re.compile(
    r"(?!(?:host|content-length|transfer-encoding):)[\w-]+:[ -~]{0,4000}", re.I | re.A
)


class ScriptConnectors(Protocol):
    """What scripts need of connectors, which enforce time bounds themselves. Results are JSON."""

    async def call_for_script(
        self, connector: str, tool: str, arguments: dict[str, Any]
    ) -> Any: ...

    async def request_for_script(
        self, request: RequestSpec, cache_seconds: float | None
    ) -> Any: ...


class Outside:
    """Arguments come from the script as JSON data, and are checked against these signatures."""

    def __init__(self, call: Call, script: Script, connectors: ScriptConnectors) -> None:
        self._call, self._connectors = call, connectors
        self._cache_seconds, self._everywhere = script.cache, script.everywhere
        self._one_command = asyncio.Lock()
        self.steps = Steps(call, script.name, script.authors, script.rights)
        self._first_run_wrote = False
        self.ran_commands = False
        self.again = False
        """True on a script's rerun after a conflict, when it holds the lock on its room's store."""

    def present(self) -> list[dict[str, str]]:
        here = islice(self._call.world.present(self._call.room.id), MAX_PRESENT)
        return [{"name": entity.name, "kind": entity.kind} for entity in here]

    async def run(self, line: str, named: dict[str, Any]) -> dict[str, Any]:
        if self.again:  # The first run's commands stand, and this one is not among them.
            raise ScriptError("the room's store changed meanwhile, and ctx.run is not repeated")
        if len(line) > MAX_LINE_CHARS:
            raise ValueError(f"a command may have at most {MAX_LINE_CHARS:,} characters")
        async with self._one_command:
            verb, rest = self.steps.resolve(clean(line).strip())
            if named and rest:
                raise ValueError("give ctx.run a whole line, or a verb and arguments by name")
            self.ran_commands = True
            reply = await self.steps.run(verb, named or rest, captured=True)
        if reply.failure:
            raise Stopped(reply.failure, reply.failure.message)
        self._call.more = self._call.entity.more
        data = bound_data(reply)
        self.steps.totals.hold(len(json.dumps(data, ensure_ascii=False)))
        return data

    async def http_get(
        self, url: str, params: dict[str, Any], headers: dict[str, str]
    ) -> dict[str, Any]:
        refuse_if_bound("ctx.http_get")
        parts = urlsplit(web_url(url))
        query = "&".join(filter(None, [parts.query, urlencode(params, doseq=True)]))
        url = parts._replace(query=query).geturl()
        if not all(_HEADER.fullmatch(f"{name}:{value}") for name, value in headers.items()):
            raise ValueError("a header is one line of ASCII, and cannot be Host or a length")
        tools = self._call.tools

        async def get() -> dict[str, Any]:
            response = await tools.http.fetch(url, headers=headers, max_bytes=MAX_BODY_BYTES)
            if response.capped:
                raise TooLarge(
                    f"The answer of {parts.hostname} is over {MAX_BODY_BYTES >> 20} MiB."
                )
            return {
                "url": response.url,
                "status": response.status,
                "ok": 200 <= response.status < 300,
                "headers": dict(response.headers),
                "text": response.text,
            }

        def lifetime(answer: dict[str, Any]) -> float:
            if not answer["ok"]:
                return 0
            if self._cache_seconds is not None:
                return self._cache_seconds
            direct = answer["url"] == web_url(url)  # A redirect may lead elsewhere next time.
            return seconds_fresh(answer["headers"], tools.clock.now()) if direct else 0

        try:
            return await tools.source_calls.ask(
                "web",
                f"get {json.dumps([url, headers, self._cache_seconds])}",
                dict[str, Any],
                get,
                ttl=lifetime,
                watched=False,
            )
        except SourceFailure as failure:
            message = f"{parts.hostname} gave no answer: {failure.message}."
            raise type(failure)(message, retry_after=failure.retry_after) from None

    async def search(
        self, query: str, engine: str, before: str | None, limit: int
    ) -> list[dict[str, Any]]:
        with within(parse_instant(before) if before else None, carry_on=None):
            found = await self._call.tools.search.search(query, engine.replace(",", " ").split())
        fields = {"title", "url", "snippet", "published", "engine"}
        return [hit.model_dump(mode="json", include=fields) for hit in found.hits[:limit]]

    async def read(self, url: str, asof: str | None) -> dict[str, Any]:
        with within(parse_instant(asof) if asof else None):
            page = await self._call.tools.reader.read(url)
        view = opening(page, MAX_PAGE_CHARS)
        if view.status != "read":
            raise not_read(page, view.refusal(), view)
        return view.model_dump(mode="json", include={"url", "title", "text", "published"})

    async def call(self, connector: str, tool: str, arguments: dict[str, Any]) -> Any:
        with self._writes_in_one_run():
            return await self._connectors.call_for_script(self._granted(connector), tool, arguments)

    async def request(
        self,
        connector: str,
        method: Method,
        path: str,
        query: dict[str, Any],
        json: Any,
        form: dict[str, Any] | None,
    ) -> Any:
        parts = {"method": method, "path": path, "query": query, "json": json, "form": form}
        try:
            request = RequestSpec.model_validate({"connector": self._granted(connector), **parts})
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        with self._writes_in_one_run():
            return await self._connectors.request_for_script(request, self._cache_seconds)

    @contextmanager
    def _writes_in_one_run(self) -> Iterator[None]:
        """The first run's writes stand, so a second run must not send others on top of them."""
        outer = current().permit

        def permit(what: str, effect: Effect) -> None:
            outer(what, effect)
            if effect.changes and not self.again:
                self._first_run_wrote = True
            elif effect.changes and self._first_run_wrote:
                raise ScriptError(
                    f"the room's store changed after its first write, so {what} was not sent"
                )

        with within(permit=permit):
            yield

    def _granted(self, connector: str) -> str:
        grants = self._call.world.layout.spec if self._everywhere else self._call.room.spec
        if connector.lower() not in grants.connectors:
            raise Denied(f"This room is not granted the connector {connector[:40]}.")
        return connector.lower()
