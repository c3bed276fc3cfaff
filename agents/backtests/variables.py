"""The settings that shaped a recording, so that its replay needs none of them set."""

import re
from collections.abc import Iterable, Mapping

from toolrooms.engine.settings import Settings
from toolrooms.engine.settings.agents import AgentSettings
from toolrooms.engine.settings.models import ModelSettings
from toolrooms.engine.settings.reading import ReadingSettings
from toolrooms.engine.settings.research import ResearchSettings
from toolrooms.engine.settings.search import SearchSettings

STAND_IN = "http://recorded.invalid"
"""For a key or an address, in a replay that sends nothing. It need only be set."""
_SECTIONS = (SearchSettings, ModelSettings, ReadingSettings, ResearchSettings, AgentSettings)
_SHAPING = {
    *(name for section in _SECTIONS for name in section.__annotations__),
    *("corpus_k1", "corpus_b", "corpus_vector_weight", "embedder", "embed_model", "embed_revision"),
} - {"chromium", "chromium_sandbox", "search_probe", "spend_cap", "entity_spend_cap"}
_PRIVATE = {Settings.variable(n) for n in Settings.model_fields if re.search("_(key|url)$", n)}
_PRIVATE -= {Settings.variable("tls_key")}
_PLAIN = {Settings.variable(name) for name in _SHAPING} - _PRIVATE


def in_force(environment: Mapping[str, str], provider_keys: Iterable[str]) -> dict[str, str | None]:
    """Those that are set. A key or an address is only named."""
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

    Offline, a key that was not set then is not set now: it would add a source to every search.
    """
    environment = {name: value for name, value in recorded.items() if name in _PLAIN and value}
    environment |= {name: value for name, value in own.items() if value}
    if offline:
        for name in _PRIVATE - recorded.keys():
            environment.pop(name, None)
        environment |= dict.fromkeys(missing_keys(own, recorded), STAND_IN)
    return environment


def missing_keys(own: Mapping[str, str], recorded: Mapping[str, str | None]) -> list[str]:
    return [name for name, value in recorded.items() if value is None and not own.get(name)]
