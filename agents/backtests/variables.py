"""A backtest's environment variables: what an agent is given, and what a recording holds."""

import re
from collections.abc import Iterable, Mapping

from toolrooms.engine.settings import PREFIX, Settings
from toolrooms.engine.settings.agents import AgentSettings
from toolrooms.engine.settings.models import ModelSettings
from toolrooms.engine.settings.reading import ReadingSettings
from toolrooms.engine.settings.research import ResearchSettings
from toolrooms.engine.settings.search import SearchSettings

STAND_IN = "http://recorded.invalid"
"""The value of a missing key or address in an offline replay, where any value will do."""
SECRET_NAME = r"\w*(?:KEY|TOKEN|SECRET|PASSWORD)\w*"
_OF_MODELS = re.compile(
    rf"{PREFIX}LLM_\w+|(OPENAI|ANTHROPIC|GEMINI|GOOGLE|OPENROUTER|DEEPSEEK)_API_KEY"
)
"""Model settings and keys. An agent gets these even if one of our sources shares a key."""
_SECTIONS = (SearchSettings, ModelSettings, ReadingSettings, ResearchSettings, AgentSettings)
_SHAPING = {
    *(name for section in _SECTIONS for name in section.__annotations__),
    *("corpus_k1", "corpus_b", "corpus_vector_weight", "embedder", "embed_model", "embed_revision"),
    "entity_spend_cap",  # It is also the built-in agent's budget.
} - {"chromium", "chromium_sandbox", "search_probe", "spend_cap"}
_PRIVATE = {Settings.variable(n) for n in Settings.model_fields if re.search("_(key|url)$", n)}
_PRIVATE -= {Settings.variable("tls_key")}
_PLAIN = {Settings.variable(name) for name in _SHAPING} - _PRIVATE


def for_agent(own: Mapping[str, str], of_sources: Iterable[str]) -> dict[str, str]:
    """An agent's environment, without the settings and keys that could bypass its time lock."""
    keys = _PRIVATE | {name for name in of_sources if re.fullmatch(SECRET_NAME, name, re.I)}
    return {
        name: value
        for name, value in own.items()
        if _OF_MODELS.fullmatch(name) or not (name in keys or name.upper().startswith(PREFIX))
    }


def in_force(environment: Mapping[str, str], provider_keys: Iterable[str]) -> dict[str, str | None]:
    """The variables to record with a backtest. Keys and addresses are recorded as None."""
    private = _PRIVATE | set(provider_keys)
    return {
        name: None if name in private else environment[name]
        for name in sorted(_PLAIN | private)
        if environment.get(name)
    }


def replaying(
    own: Mapping[str, str], recorded: Mapping[str, str | None], offline: bool
) -> dict[str, str]:
    """The user's own variables, with the recorded ones where they set none.

    Offline, only the recorded settings apply, since others would ask unrecorded questions.
    """
    environment = {name: value for name, value in own.items() if value}
    if offline:
        for name in _PLAIN | (_PRIVATE - recorded.keys()):
            environment.pop(name, None)
        environment |= dict.fromkeys(missing_keys(own, recorded), STAND_IN)
    settings = {name: value for name, value in recorded.items() if name in _PLAIN and value}
    return settings | environment


def missing_keys(own: Mapping[str, str], recorded: Mapping[str, str | None]) -> list[str]:
    return [name for name, value in recorded.items() if value is None and not own.get(name)]
