"""The settings that shaped a recording, so that its replay needs none of them set."""

import os
import re
from collections.abc import Iterable, Mapping

from engine.settings import Settings
from engine.settings.agents import AgentSettings
from engine.settings.models import ModelSettings
from engine.settings.reading import ReadingSettings
from engine.settings.research import ResearchSettings
from engine.settings.search import SearchSettings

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


def in_force(provider_keys: Iterable[str]) -> dict[str, str | None]:
    """Those that are set. A key or an address is only named."""
    private = _PRIVATE | set(provider_keys)
    return {
        name: None if name in private else os.environ[name]
        for name in sorted(_PLAIN | private)
        if os.environ.get(name)
    }


def adopt(recorded: Mapping[str, str | None], offline: bool) -> list[str]:
    """Put them into the environment, under the user's own. Returns the keys that are wanting.

    Offline, a key that was not set then is not set now: it would add a source to every search.
    """
    for name, value in recorded.items():
        if name in _PLAIN and value and not os.environ.get(name):
            os.environ[name] = value
    private = [name for name, value in recorded.items() if value is None]
    wanting = [name for name in private if not os.environ.get(name)]
    if not offline:
        return wanting
    for name in _PRIVATE - set(private):
        os.environ.pop(name, None)
    os.environ.update({name: STAND_IN for name in wanting if re.fullmatch(r"\w+", name)})
    return []
