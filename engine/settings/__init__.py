"""Settings: flags first, then the environment, then `.env`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

from dotenv import dotenv_values
from pydantic import SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from toolrooms.engine.failures import SetupError
from toolrooms.engine.settings.agents import AgentSettings
from toolrooms.engine.settings.core import LimitSettings, ServerSettings, UpstreamSettings
from toolrooms.engine.settings.corpus import CorpusSettings
from toolrooms.engine.settings.doors import DoorSettings
from toolrooms.engine.settings.models import ModelSettings
from toolrooms.engine.settings.mqtt import MqttSettings
from toolrooms.engine.settings.reading import ReadingSettings
from toolrooms.engine.settings.research import ResearchSettings
from toolrooms.engine.settings.search import SearchSettings
from toolrooms.engine.text import saved_text
from toolrooms.engine.validation import cause

PREFIX = "TOOLROOMS_"
_OF_CLIENTS = ("TOOLROOMS_PASSWORD", "TOOLROOMS_TOKEN")


class Settings(
    ServerSettings,
    LimitSettings,
    UpstreamSettings,
    SearchSettings,
    ModelSettings,
    ReadingSettings,
    ResearchSettings,
    DoorSettings,
    CorpusSettings,
    AgentSettings,
    MqttSettings,
    BaseSettings,
):
    """Each base is a section of the reference, and each field's description is its entry."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        extra="ignore",
        validate_by_name=True,
        defer_build=True,
    )

    _environment: Mapping[str, str] | None = None
    """The variables in which `secret` looks for other keys. None means `os.environ`."""

    @classmethod
    def variable(cls, name: str) -> str:
        """The environment variable that sets a field."""
        alias = cls.model_fields[name].validation_alias
        return alias if isinstance(alias, str) else PREFIX + name.upper()

    @cached_property
    def _secrets(self) -> set[str]:
        keys = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        return {form for key in keys for form in _forms(key)}

    def secret(self, variable: str) -> str:
        """The key in a variable, which need not be one of the fields. `redact` then hides it."""
        for name, value in self:
            if self.variable(name) == variable:
                return value.get_secret_value() if value else ""
        key = (self._environment or os.environ).get(variable, "").strip()
        self._secrets.update(_forms(key))
        return key

    @classmethod
    def unknown_variables(cls, others: Callable[[], Iterable[str]]) -> Iterator[str]:
        """A warning for each variable of our prefix that is neither a setting nor in `others`."""
        names = {*map(cls.variable, cls.model_fields), *_OF_CLIENTS}
        stems = {name.removeprefix(PREFIX): name for name in names}
        for name in sorted(map(str.upper, os.environ)):
            if name.startswith(PREFIX) and name not in names and name not in others():
                near = get_close_matches(name.removeprefix(PREFIX), stems, n=1, cutoff=0)
                yield f"{name} is no setting, and is ignored. The nearest is {stems[near[0]]}."

    def redact(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):  # One may hold another.
            text = text.replace(secret, "[key]")
        return text


def _forms(key: str) -> set[str]:
    return {key, quote_plus(key)} if len(key) > 3 else set()


def load_settings(**flags: Any) -> Settings:
    """Read the settings, or raise SetupError. A flag that is None was not given."""
    _adopt_dotenv(Path(".env"))
    return _validated({name: value for name, value in flags.items() if value is not None})


def settings_in(environment: Mapping[str, str], **flags: Any) -> Settings:
    """As `load_settings`, but as if these were the process's variables."""
    differing = {
        name: environment.get(variable) or field.get_default(call_default_factory=True)
        for name, field in Settings.model_fields.items()
        if environment.get(variable := Settings.variable(name)) != os.environ.get(variable)
    }
    settings = _validated(differing | {name: one for name, one in flags.items() if one is not None})
    settings._environment = environment
    return settings


def _validated(given: dict[str, Any]) -> Settings:
    try:
        return Settings(**given)
    except ValidationError as error:
        raise SetupError("\n".join(_explain(e, given) for e in error.errors())) from None


def read_dotenv(path: Path) -> dict[str, str]:
    """The variables in a `.env` file. Raises OSError or ValueError."""
    values = dotenv_values(stream=StringIO(saved_text(path.read_bytes()), newline=None))
    return {name: value for name, value in values.items() if value is not None}


def _adopt_dotenv(path: Path) -> None:
    """Put `.env` into the environment, where the OpenTelemetry SDK looks for its variables."""
    if not path.is_file():
        return
    try:
        for name, value in read_dotenv(path).items():
            if value:
                os.environ.setdefault(name, value)
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {error}") from None


def _explain(error: Any, flags: dict[str, Any]) -> str:
    problem = cause(error)
    if not error["loc"]:
        return problem
    name = str(error["loc"][0])
    if name in flags:
        return f"--{name.replace('_', '-')}: {problem}"
    return f"{Settings.variable(name) if name in Settings.model_fields else name}: {problem}"
