"""Putting a `${VARIABLE}` in the place of each value that may be secret."""

import re
from collections.abc import Collection
from typing import Any

_VARIABLE = re.compile(r"\$\{\w+\}")
_ONLY_VARIABLES = re.compile(rf"(?:(?:Bearer|Basic|Token) )?(?:{_VARIABLE.pattern})*", re.I)
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|header", re.I)
_SECRET_FLAG = re.compile(rf"-H|-[\w-]*(?i:{_SECRET_NAME.pattern})[\w-]*")
_TOKEN = re.compile(r"(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])[\w+=-]{20,}")
_IN_URL = re.compile(r"(?<=://)[^/?#]+(?=@)|(?<==)[^&#]+")


class SecretVariables:
    def __init__(self, prefix: str = "", taken: Collection[str] = ()) -> None:
        self._prefix, self._taken = prefix, taken
        self.values: dict[str, str] = {}
        """For each variable that was made, what it stands for."""

    def hide_connector(self, name: str, connector: dict[str, Any]) -> None:
        for part in ("headers", "env"):
            for key, value in connector.get(part, {}).items():
                connector[part][key] = self._hidden(f"{name}_{key}", value)
        for key in connector.keys() & {"url", "http"}:
            connector[key] = self._hidden_parts(f"{name}_url", connector[key])
        if secret := connector.get("oauth", {}).get("client_secret"):
            connector["oauth"]["client_secret"] = self._hidden(f"{name}_client_secret", secret)
        words = connector.get("command", [])
        for n, (previous, word) in enumerate(zip(list(words), words[1:], strict=False), 1):
            flag, equals, value = word.partition("=")
            if _SECRET_FLAG.fullmatch(previous) and not word.startswith("--"):
                words[n] = self._hidden(f"{name}_{previous}", word)
            elif equals and "/" not in flag and _SECRET_NAME.search(flag):
                words[n] = f"{flag}={self._hidden(f'{name}_{flag}', value)}"
            elif "://" in word or "/" not in word:
                words[n] = self._hidden_parts(f"{name}_argument", word)

    def hidden_options(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.hidden_options(f"{name}_{key}", item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hidden_options(name, item) for item in value]
        if not isinstance(value, str):
            return value
        return (self._hidden if _SECRET_NAME.search(name) else self._hidden_parts)(name, value)

    def _hidden_parts(self, name: str, text: str) -> str:
        """A URL's user and query values, and whatever looks like a token."""
        if "://" in text:
            text = _IN_URL.sub(lambda found: self._hidden(name, found[0]), text)
        pieces = re.split(f"({_VARIABLE.pattern})", text)
        pieces[::2] = [_TOKEN.sub(lambda t: self._hidden(name, t[0]), each) for each in pieces[::2]]
        return "".join(pieces)

    def _hidden(self, name: str, value: str) -> str:
        if _ONLY_VARIABLES.fullmatch(value):
            return value
        name = "_".join(re.findall(r"[A-Z0-9]+", f"{self._prefix}_{name}".upper()))
        name = f"_{name}" if not name[:1].isalpha() else name
        while name in self.values or name in self._taken:
            name += f"_{len(self.values)}"
        self.values[name] = value
        return f"${{{name}}}"
