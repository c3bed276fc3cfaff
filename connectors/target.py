"""Where a connector leads, with its variables read."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from toolrooms.connectors.secrets import VARIABLE, default_of
from toolrooms.engine.failures import Unconfigured
from toolrooms.engine.hosts import host_of
from toolrooms.engine.settings import read_dotenv
from toolrooms.engine.web.guard import is_loopback
from toolrooms.world.problems import Problem
from toolrooms.world.spec.connectors import ConnectorSpec

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")
OUR_HEADERS = re.compile(r"host|accept.*|content-.*|transfer-encoding|connection|mcp-.*")
"""The client and the protocol set these."""
OWN_ADDRESS = "THIS_SERVER"
_FIRST_KEYS = ("command", "env", "url", "headers", "timeout")
_ADDRESS = re.compile(r"\$\{|https?://[^\s/?#@]+(?:[/?#]|$)", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Target:
    spec: ConnectorSpec
    owner: str | None = None
    """Who added it in the world; None for the operator's file, which is trusted."""
    folder: Path = field(default_factory=Path)
    ours: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Variables that the running server provides."""

    @property
    def where(self) -> str:
        """The host or the program alone: keys travel in paths, queries and arguments."""
        if self.spec.command:
            return Path(self.spec.command[0]).name
        host = re.match(r"\w+://(?:[^/?#]*@)?([^/?#]*)", self.spec.url or self.spec.http or "")
        return host[1] if host else "(from the environment)"

    @property
    def kind(self) -> str:
        if self.spec.command:
            return "stdio"
        return "api" if self.spec.http else self.spec.transport or "http"

    @property
    def is_local(self) -> bool:
        """Whether it is a program, or a service at a loopback address."""
        try:
            return bool(self.spec.command) or is_loopback(host_of(self.url))
        except Unconfigured:
            return False

    @property
    def cwd(self) -> Path:
        return self.folder / os.path.expanduser(self.expand(self.spec.cwd or ""))

    @cached_property
    def fingerprint(self) -> str:
        """It is stored, so a key newer than format 1 counts only where it is set."""
        keys = {*_FIRST_KEYS, *self.spec.model_dump(exclude_defaults=True)}
        return hashlib.sha256(self.spec.model_dump_json(include=keys).encode()).hexdigest()[:32]

    @property
    def url(self) -> str:
        return self.expand(self.spec.url or self.spec.http or "")

    @property
    def command(self) -> list[str]:
        program, *arguments = map(self.expand, self.spec.command or ())
        return [sys.executable if program == "python" else program, *arguments]

    @property
    def env(self) -> dict[str, str]:
        return self.filed_env | {name: self.expand(value) for name, value in self.spec.env.items()}

    @property
    def filed_env(self) -> dict[str, str]:
        if self.spec.env_file is None:
            return {}
        path = self.folder / os.path.expanduser(self.expand(self.spec.env_file))
        try:
            return _variables_in(path, path.stat().st_mtime_ns)
        except (OSError, ValueError):
            raise Unconfigured(f"its env file {path.name} is missing or cannot be read") from None

    @property
    def headers(self) -> dict[str, str]:
        headers = {name: self.expand(value).strip() for name, value in self.spec.headers.items()}
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise Unconfigured(f"its header {name} must be printable ASCII")
        return headers

    def expand(self, text: str) -> str:
        def read(match: re.Match[str]) -> str:
            if value := self.ours.get(match[1]) or os.environ.get(match[1]):
                return value
            if (default := default_of(match)) is not None:
                return default
            if match[1] == OWN_ADDRESS:
                raise Unconfigured("it asks this server's own HTTP door, which is not open")
            raise Unconfigured(f"it needs {match[1]}, which is not set in the environment or .env")

        # Only the operator may read the server's environment.
        return text if self.owner else VARIABLE.sub(read, text)


@lru_cache(maxsize=64)
def _variables_in(path: Path, changed: int) -> dict[str, str]:
    return read_dotenv(path)


def spec_problems(name: str, spec: ConnectorSpec) -> Iterator[Problem]:
    """What can be seen to be wrong without asking the server. No value is quoted."""
    for key, url in (("url", spec.url), ("http", spec.http)):
        if url is not None and not _ADDRESS.match(url):
            fix = "Write it as https://HOST/PATH, and put any password in `headers`."
            yield Problem(("connectors", name, key), "That is no http(s) address.", fix)
    for header in spec.headers:
        if not HEADER_NAME.fullmatch(header):
            place = ("connectors", name, "headers", header)
            yield Problem(place, "That is no header name.", "Use letters, digits and -.")
