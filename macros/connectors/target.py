"""Where a connector leads, with its variables read and its secrets known."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus

from engine.failures import Unconfigured
from world.problems import Problem
from world.spec import ConnectorSpec

HIDDEN = "[key]"
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_FIRST_KEYS = ("command", "env", "url", "headers", "timeout")
_ADDRESS = re.compile(r"\$\{|https?://[^\s/?#@]+(?:[/?#]|$)", re.IGNORECASE)
_SECRET_NAME = re.compile(r"key|token|secret|auth|pass|cookie|credential|sig", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Target:
    spec: ConnectorSpec
    owner: str | None = None
    """Who added it in the world; None for the operator's file, which is trusted."""
    folder: Path = field(default_factory=Path)

    @property
    def where(self) -> str:
        """The host or the program alone: keys travel in paths, queries and arguments."""
        if self.spec.command:
            return Path(self.spec.command[0]).name
        host = re.match(r"\w+://(?:[^/?#]*@)?([^/?#]*)", self.spec.url or "")
        return host[1] if host else "(from the environment)"

    @cached_property
    def fingerprint(self) -> str:
        """It is stored, so a key newer than format 1 counts only where it is set."""
        keys = {*_FIRST_KEYS, *self.spec.model_dump(exclude_defaults=True)}
        return hashlib.sha256(self.spec.model_dump_json(include=keys).encode()).hexdigest()[:32]

    @property
    def url(self) -> str:
        return self._expand(self.spec.url or "")

    @property
    def command(self) -> list[str]:
        program, *arguments = map(self._expand, self.spec.command or ())
        return [sys.executable if program == "python" else program, *arguments]

    @property
    def env(self) -> dict[str, str]:
        return {name: self._expand(value) for name, value in self.spec.env.items()}

    @property
    def headers(self) -> dict[str, str]:
        headers = {name: self._expand(value).strip() for name, value in self.spec.headers.items()}
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise Unconfigured(f"its header {name} must be printable ASCII")
        return headers

    def _expand(self, text: str) -> str:
        def read(match: re.Match[str]) -> str:
            if value := os.environ.get(match[1]):
                return value
            raise Unconfigured(f"it needs {match[1]}, which is not set in the environment or .env")

        # Only the operator may read the server's environment.
        return text if self.owner else VARIABLE.sub(read, text)

    @cached_property
    def _secrets(self) -> re.Pattern[str] | None:
        spec, found = self.spec, set[str]()
        url, command = spec.url or "", spec.command or []
        flags = [
            (flag.partition("=")[0], flag.partition("=")[2] or following)
            for flag, following in zip(command, [*command[1:], ""], strict=False)
            if flag.startswith("-")
        ]
        query = parse_qsl(url.partition("?")[2])
        for name, value in [*spec.headers.items(), *spec.env.items(), *query, *flags]:
            typed_in = self.owner and (name in spec.headers or name in spec.env)
            if typed_in or _SECRET_NAME.search(name):
                value = VARIABLE.sub(lambda match: os.environ.get(match[1], ""), value).strip()
                found |= {value, value.rpartition(" ")[2]}  # The token of "Bearer TOKEN".
        if not self.owner:
            sent = VARIABLE.findall(" ".join([url, *spec.headers.values()]))
            given = VARIABLE.findall(" ".join([*command, *spec.env.values()]))
            names = [*sent, *filter(_SECRET_NAME.search, given)]
            found |= {os.environ.get(name, "").strip() for name in names}
        if "${" not in url:
            found |= {part for part in url.partition("?")[0].split("/")[3:] if len(part) >= 20}
        forms = {
            form
            for secret in found
            if len(secret) > 5
            for form in (secret, quote(secret), quote_plus(secret), json.dumps(secret)[1:-1])
        }
        longest_first = sorted(forms, key=len, reverse=True)
        return re.compile("|".join(map(re.escape, longest_first))) if forms else None

    def redact(self, value: Any) -> Any:
        """Text or JSON data without this connector's secrets, which a server may echo."""
        if self._secrets is None:
            return value
        if isinstance(value, Mapping):
            return {self.redact(key): self.redact(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact(item) for item in value]
        return self._secrets.sub(HIDDEN, value) if isinstance(value, str) else value


def spec_problems(name: str, spec: ConnectorSpec) -> Iterator[Problem]:
    """What can be seen to be wrong without asking the server. No value is quoted."""
    if spec.url is not None and not _ADDRESS.match(spec.url):
        fix = "Write it as https://HOST/PATH, and put any password in `headers`."
        yield Problem(("connectors", name, "url"), "That is no http(s) address.", fix)
    for header in spec.headers:
        if not HEADER_NAME.fullmatch(header):
            place = ("connectors", name, "headers", header)
            yield Problem(place, "That is no header name.", "Use letters, digits and -.")
