"""Where OpenAPI documents come from: a file beside the world file, or an address."""

import asyncio
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from toolrooms.connectors.apis import client
from toolrooms.connectors.apis.openapi import MAX_BYTES, read_operations
from toolrooms.connectors.apis.operation import Operation
from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.results import as_records
from toolrooms.connectors.secrets import VARIABLE
from toolrooms.engine.failures import Failure, TooLarge, Unconfigured
from toolrooms.engine.storage.store import StoreError
from toolrooms.world.spec.connectors import ConnectorSpec

TABLE = "connector-operations"

Operations = dict[str, Operation]


def is_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://", "${"))


def from_file(path: Path, spec: ConnectorSpec) -> Operations:
    """Raises ValueError, with a cause that quotes nothing from the file."""
    try:
        facts = path.stat()
        if facts.st_size > MAX_BYTES or not path.is_file():
            raise ValueError(f"{path.name} must be a file of at most {MAX_BYTES >> 20} MiB")
        return _read(path, facts.st_mtime_ns, _supplied(spec))
    except OSError as error:
        raise ValueError(f"{path} cannot be read ({error.strerror})") from None
    except Failure as failure:
        raise ValueError(f"{path.name} cannot be used, for {failure.message}") from None


@lru_cache(maxsize=32)
def _read(path: Path, changed: int, supplied: frozenset[str]) -> Operations:
    return read_operations(path.read_bytes(), supplied)


def _supplied(spec: ConnectorSpec) -> frozenset[str]:
    query = dict(parse_qsl((spec.http or "").partition("?")[2]))
    return frozenset(name.lower() for name in (*spec.headers, *query))


class Specifications:
    """Documents at addresses. Each is stored, so that its verbs outlast an outage."""

    def __init__(self, connectors: Connectors) -> None:
        self._connectors, self._store = connectors, connectors.world.store
        self._known: dict[tuple[str, str], Operations | None] = {}
        self.fresh: set[tuple[str, str]] = set()
        """Each connector and address that was fetched since the start or the last reload."""

    def known(self, name: str, source: str) -> Operations | None:
        if (name, source) not in self._known:
            stored = self._store.get(_key(name, source))
            found = stored and {op.name: op for op in map(Operation.model_validate_json, stored)}
            self._known.setdefault((name, source), found or None)
        return self._known[name, source]

    async def fetch(self, name: str, source: str) -> bool:
        """Whether its operations have changed."""
        connectors = self._connectors

        async def read() -> Operations:
            supplied = _supplied(connectors.target(name).spec)
            data = await self._download(name, source)
            return await connectors.world.tools.workers.run(read_operations, data, supplied)

        with connectors.asking(name, "specification"):
            found = await connectors.recorded(name, ["specification", source], Operations, read)
        changed = await asyncio.to_thread(lambda: found != self.known(name, source))
        self._known[name, source] = found
        self.fresh.add((name, source))
        if changed:
            with suppress(StoreError):  # It is fetched again at the next start.
                record = await asyncio.to_thread(as_records, found.values())
                await self._store.put(_key(name, source), record)
        return changed

    async def _download(self, name: str, source: str) -> bytes:
        """With the connector's headers from its own site, and otherwise like any public page."""
        connectors = self._connectors
        target = connectors.target(name)
        variables = set(VARIABLE.findall(source))
        own_variables = variables <= set(VARIABLE.findall(target.spec.http or ""))
        url = target.expand(source) if own_variables else source
        if own_variables and urlsplit(url)[:2] == urlsplit(target.url)[:2]:
            request = client.ApiRequest("GET", "")
            response = await client.fetch_from(connectors, name, url, request, MAX_BYTES)
        elif variables:
            raise Unconfigured("a `spec` may use only its connector's variables, for that site")
        else:
            response = await connectors.world.tools.http.fetch(url, max_bytes=MAX_BYTES)
        if response.capped:
            raise TooLarge(f"its specification is over {MAX_BYTES >> 20} MiB")
        response.check(keyed=bool(target.spec.headers))
        return response.body


def _key(name: str, source: str) -> tuple[str, ...]:
    return (TABLE, name, sha256(source.encode()).hexdigest())
