"""A request to an `http` connector: kept inside its base, cached, and without its secrets."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlencode, urljoin, urlsplit

from toolrooms.connectors import dating
from toolrooms.connectors.apis.answers import ApiAnswer, ApiBody, read_body, shown
from toolrooms.connectors.apis.styles import in_query
from toolrooms.connectors.connectors import Connectors, admit
from toolrooms.connectors.mcp.packing import LARGE_BYTES
from toolrooms.connectors.results import MAX_MESSAGE_BYTES
from toolrooms.connectors.target import Target
from toolrooms.engine.effects import Action, of_method
from toolrooms.engine.failures import NotFound, Rejected, TooLarge, Unconfigured, Usage
from toolrooms.engine.scope import current
from toolrooms.engine.text import one_line, shorten, web_text
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import MAX_REDIRECTS, REDIRECTS
from toolrooms.engine.web.freshness import seconds_fresh
from toolrooms.engine.web.response import Response, failure_for
from toolrooms.world.call import Call
from toolrooms.world.dispatch.templates import as_text

READS = ("GET", "HEAD")
MAX_ADDRESS_CHARS = 16_384
_DOT_SEGMENT = re.compile(r"(?:^|[/\\])\.\.?\s*(?:[/\\;\0]|$)")

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class ApiRequest:
    method: str
    path: str
    """Below the base, and already escaped. It may end in a query."""
    query: dict[str, Any] = field(default_factory=dict)
    json: Any = None
    form: dict[str, Any] | None = None
    headers: dict[str, str] = field(default_factory=dict)


def api(connectors: Connectors, name: str) -> Target:
    if not (target := connectors.target(name)).spec.http:
        raise Usage(f"{name} is an MCP server and no API, so it takes no HTTP request.")
    return target


def with_bound(connectors: Connectors, name: str, request: ApiRequest) -> ApiRequest:
    """A request that no specification describes, refused or dated under the present bound."""
    promise = dating.of_request(api(connectors, name).spec, request.method, request.path)
    admit(name, promise)
    if not (dated := promise.dated) or not (bound := current().bound):
        return request
    param = dated.param
    value = dating.bound_value(dated, bound, request.query.get(param))

    def dated_body(body: Any) -> Any:
        return body | {param: value} if isinstance(body, dict) and param in body else body

    if dated.place == "query":
        query, data, form = request.query | {param: value}, request.json, request.form
        return replace(request, query=query, json=dated_body(data), form=dated_body(form))
    if request.form is not None:
        return replace(request, form=request.form | {param: value})
    if request.method in READS or not isinstance(request.json, dict | None):
        raise Usage(f"{name} takes its time bound in a body, which must be a JSON object.")
    return replace(request, json=(request.json or {}) | {param: value})


async def ask(
    connectors: Connectors,
    name: str,
    request: ApiRequest,
    cache_seconds: float | None,
    reply: str = "",
    arguments: dict[str, Any] | None = None,
) -> ApiAnswer:
    """Send a request that already keeps to the bound. `reply` is a template for the text.

    With no `cache_seconds`, the answer to a GET is kept for as long as the service allows.
    """
    world, target, secrets = connectors.world, api(connectors, name), connectors.secrets(name)
    reads = request.method in READS
    what, effect = f"a {request.method} to {name}", of_method(request.method)
    current().permit(what, effect)
    if not reads:
        await current().hold_if_needed(Action(what, asdict(request), connector=name), effect)

    async def parsed(size: int, job: Callable[..., T], *given: Any) -> T:
        return await world.tools.workers.run(job, *given) if size > LARGE_BYTES else job(*given)

    async def fetch() -> ApiBody:
        response = await exchange(connectors, name, request, MAX_MESSAGE_BYTES)
        kind = response.headers.get("content-type", "")
        body = await parsed(
            len(response.body), read_body, response.status, kind, response.body, secrets
        )
        if response.url == _address(target, request):  # A redirect may lead elsewhere next time.
            body.seconds_fresh = seconds_fresh(response.headers, world.clock.now())
        if link := response.link("next"):
            body.next_page = secrets.redact(_below_base(target, response.url, link))
        return body

    def lifetime(body: ApiBody) -> float:
        return body.seconds_fresh if cache_seconds is None else cache_seconds

    async def asked() -> ApiBody:
        if reads:
            version = connectors.cache_versions.current(name)
            address = _address(target, request)
            question = [target.fingerprint, version, cache_seconds, address, asdict(request)]
            return await world.tools.source_calls.ask(
                f"api {name}", json.dumps(question), ApiBody, fetch, ttl=lifetime, watched=False
            )
        current().tally.misses += 1
        async with connectors.cache_versions.writing(name):
            return await fetch()

    with connectors.asking(name, request.method):
        body = await connectors.recorded(name, asdict(request), ApiBody, asked)
        answer = await parsed(len(body.text), shown, name, body, reply, arguments, reads)
    if body.next_page and reads:
        # The service's link holds the rest of the query. The bound is ours to send again.
        bound = dating.params(target.spec) if current().bound else ()
        query = {key: value for key, value in request.query.items() if key in bound}
        answer.next_request = replace(request, path=body.next_page, query=query)
    return answer


async def ask_as_verb(
    call: Call,
    connectors: Connectors,
    name: str,
    request: ApiRequest,
    cache_seconds: float | None,
    reply: str = "",
    arguments: dict[str, Any] | None = None,
) -> ApiAnswer:
    """As `ask`, with `more` set to ask for the next page."""
    answer = await ask(connectors, name, request, cache_seconds, reply, arguments)
    if onward := answer.next_request:
        rest = (name, onward, cache_seconds, reply, arguments)
        call.continue_with(lambda call: ask_as_verb(call, connectors, *rest))
    return answer


async def exchange(
    connectors: Connectors, name: str, request: ApiRequest, max_bytes: int
) -> Response:
    """A successful response, or a Failure. A redirect is followed only within the base."""
    target = connectors.target(name)
    for _ in range(MAX_REDIRECTS + 1):
        url = _address(target, request)
        response = await fetch_from(connectors, name, url, request, max_bytes)
        if response.status not in REDIRECTS:
            return checked(connectors, name, response)
        location = response.headers.get("location")
        if location is None or not (onward := _below_base(target, url, location)):
            raise Rejected(f"it redirects outside its base (HTTP {response.status})")
        # The query goes along whatever the new address says, for the bound may be in it.
        request = replace(request, path=onward)
        if response.status < 307 and request.method not in READS:
            if current().bound and (request.json or request.form):
                raise Rejected("it redirects in a way that would drop the request's body")
            request = replace(request, method="GET", json=None, form=None)
    raise Rejected(f"it redirects more than {MAX_REDIRECTS} times")


async def fetch_from(
    connectors: Connectors, name: str, url: str, request: ApiRequest, max_bytes: int
) -> Response:
    """One exchange with the connector's headers, at an address of its own."""
    target = connectors.target(name)
    service = Service(
        f"api {name}",
        calls=50,
        patience=10,
        cooldown=5,
        timeout=connectors.pool.seconds(target),
        built_in=False,
    )
    headers = {"Accept": "application/json, */*;q=0.5", **request.headers, **target.headers}
    form: Any = request.form and _texts(request.form)
    return await connectors.world.tools.http.request(
        service,
        url,
        method=request.method,
        headers={key.title(): value for key, value in headers.items()},
        json=request.json,
        form=form,
        dated=True,
        max_bytes=max_bytes,
        shown=_shown(target, connectors.secrets(name).redact(urlsplit(url).path)),
    )


def checked(connectors: Connectors, name: str, response: Response) -> Response:
    if not 200 <= response.status < 300:
        text = web_text(response.body[:8000], response.headers.get("content-type", ""))
        text = connectors.secrets(name).redact(text)
        said = "" if text.lstrip().startswith("<") else shorten(one_line(text), 400)
        if response.status in (404, 410):
            failure: Any = NotFound(f"{name} has no such thing (HTTP {response.status}) {said}")
        else:
            keyed = bool(connectors.target(name).spec.headers)
            failure = failure_for(response.status, said, keyed=keyed)
        failure.data = {"connector": name, "status": response.status}
        raise failure
    if response.capped:
        raise TooLarge(f"its answer is over {len(response.body) >> 20} MiB")
    return response


def _shown(target: Target, path: str) -> str:
    return f"http://{urlsplit(target.url).netloc.rpartition('@')[2]}{path}"


def _base(target: Target) -> str:
    if not re.match(r"https?://[^/?#@\s]+(?:[/?]|$)", target.url, re.IGNORECASE):
        raise Unconfigured("its `http` is no http(s) address")
    return target.url.partition("?")[0].rstrip("/")


def _below_base(target: Target, url: str, link: str) -> str:
    """The path and query to which a link leads from `url`; "" if that is outside the base."""
    try:
        onward, base = urljoin(url, link).partition("#")[0], _base(target)
    except ValueError:
        return ""
    return onward.removeprefix(base) if onward.startswith((f"{base}/", f"{base}?")) else ""


def _address(target: Target, request: ApiRequest) -> str:
    path, _, written = request.path.partition("?")
    # Twice, since a proxy and the service behind it may each decode the path.
    if re.match(r"//|\w+://", path) or _DOT_SEGMENT.search(unquote(unquote(path))):
        raise Usage("A path cannot lead out of the connector's base, so . and .. are refused.")
    path = quote(path.removeprefix("/"), safe="/%:@,;=+$!*'()&")
    # Later parameters win, so a caller cannot replace the base URL's own or the date bound.
    query: dict[str, Any] = {}
    for key, value in parse_qsl(written, keep_blank_values=True):
        query.setdefault(key, []).append(value)
    firm = _texts(request.query) | dict(parse_qsl(target.url.partition("?")[2]))
    folded = {key.lower() for key in firm}
    query = {key: values for key, values in query.items() if key.lower() not in folded} | firm
    url = f"{_base(target)}/{path}" if request.path.partition("?")[0] else _base(target)
    url += f"?{urlencode(query, doseq=True, quote_via=in_query)}" if query else ""
    if len(url) > MAX_ADDRESS_CHARS:
        raise Usage(f"With those arguments the address is over {MAX_ADDRESS_CHARS:,} characters.")
    return url


def _texts(values: dict[str, Any]) -> dict[str, str | list[str]]:
    """A list repeats its name, and null leaves it out."""
    return {
        key: [as_text(item) for item in value] if isinstance(value, list) else as_text(value)
        for key, value in values.items()
        if value is not None
    }
