"""A connector's secrets, so that none is shown when a server echoes it."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus

from toolrooms.engine.json_data import map_text
from toolrooms.world.spec.connectors import ConnectorSpec

HIDDEN = "[key]"
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-[^{}]*)?\}")
_SECRET_NAME = re.compile(r"key|token|secret|auth|pass|cookie|credential|sig", re.IGNORECASE)


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        forms = {
            form
            for secret in values
            if len(secret) > 5
            for form in (secret, quote(secret), quote_plus(secret), json.dumps(secret)[1:-1])
        }
        longest_first = sorted(forms, key=len, reverse=True)
        self._any = re.compile("|".join(map(re.escape, longest_first))) if forms else None

    def redact(self, value: Any) -> Any:
        """Text or JSON data without them."""
        return map_text(value, partial(self._any.sub, HIDDEN)) if self._any else value


def default_of(variable: re.Match[str]) -> str | None:
    """Of `${NAME:-default}`."""
    _, has_one, default = variable[0][:-1].partition(":-")
    return default if has_one else None


def secret_values(spec: ConnectorSpec, typed_in: bool, filed: Mapping[str, str]) -> set[str]:
    """`typed_in`: it was added from inside, so it reads no variables. `filed`: its `env_file`."""
    found = {value for name, value in filed.items() if _SECRET_NAME.search(name)}
    url, command = spec.url or spec.http or "", spec.command or []
    flags = [
        (flag.partition("=")[0], flag.partition("=")[2] or following)
        for flag, following in zip(command, [*command[1:], ""], strict=False)
        if flag.startswith("-")
    ]
    query = parse_qsl(url.partition("?")[2])
    client = [("secret", spec.oauth.client_secret or "")] if spec.oauth else []
    for name, value in [*spec.headers.items(), *spec.env.items(), *query, *flags, *client]:
        if (typed_in and (name in spec.headers or name in spec.env)) or _SECRET_NAME.search(name):
            value = VARIABLE.sub(
                lambda m: os.environ.get(m[1]) or default_of(m) or "", value
            ).strip()
            found |= {value, value.rpartition(" ")[2]}  # The token of "Bearer TOKEN".
    if not typed_in:
        sent = VARIABLE.findall(" ".join([url, *spec.headers.values()]))
        given = VARIABLE.findall(" ".join([*command, *spec.env.values()]))
        names = [*sent, *filter(_SECRET_NAME.search, given)]
        found |= {os.environ.get(name, "").strip() for name in names}
    if "${" not in url:
        found |= {part for part in url.partition("?")[0].split("/")[3:] if len(part) >= 20}
    return found
