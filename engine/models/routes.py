"""Resolving a model's name to a vendor's API, or to the endpoint that the operator chose."""

from dataclasses import dataclass
from typing import NamedTuple

from pydantic import SecretStr

from toolrooms.engine.extras import require_extra
from toolrooms.engine.failures import Unconfigured
from toolrooms.engine.hosts import host_of
from toolrooms.engine.settings import Settings


class ModelVendor(NamedTuple):
    url: str
    keys: tuple[str, ...]
    """The settings that may hold its key."""
    needs_extra: bool = False
    """Whether its SDK comes from the extra that has the vendor's name."""


VENDORS = {
    "openai": ModelVendor("https://api.openai.com/v1", ("openai_api_key",)),
    "anthropic": ModelVendor("https://api.anthropic.com", ("anthropic_api_key",), needs_extra=True),
    "google": ModelVendor(
        "https://generativelanguage.googleapis.com",
        ("google_api_key", "gemini_api_key"),
        needs_extra=True,
    ),
    "openrouter": ModelVendor("https://openrouter.ai/api/v1", ("openrouter_api_key",)),
}
_BY_URL = {VENDORS[name].url: name for name in ("openai", "openrouter")}
"""Base URLs that get their vendor's own protocol, since chat completions lose reasoning."""


@dataclass(frozen=True, slots=True)
class ModelRoute:
    name: str
    """As the user wrote it."""
    vendor: str
    """The vendor whose protocol is used; '' for OpenAI-compatible chat completions."""
    model: str
    url: str
    key: SecretStr | None
    built_in: bool
    """False for the operator's base URL."""

    @property
    def at_vendor(self) -> bool:
        return _is_own(self.vendor, self.url)

    @property
    def service(self) -> str:
        """The name of its queue. Each vendor has one, so that one's 429 does not stop the rest."""
        return f"{self.vendor} model" if self.built_in else "model"


def missing_settings(settings: Settings, name: str, setting: str = "llm_model") -> str:
    """What to set before this model can be asked, or ''. `setting` is where its name belongs."""
    vendor, model = _split(name)
    if not model:
        both = not (vendor or settings.llm_base_url)
        return (f"{Settings.variable('llm_base_url')} and " if both else "") + Settings.variable(
            setting
        )
    if _at_base_url(settings, vendor) or (vendor and _vendor_key(settings, vendor)):
        return ""
    return Settings.variable(VENDORS[vendor].keys[0] if vendor else "llm_base_url")


def route_to(settings: Settings, name: str) -> ModelRoute:
    """The route for a model's name. A vendor's key is sent only to it. Raises Unconfigured."""
    vendor, model = _split(name)
    if missing := missing_settings(settings, name):
        names = ", ".join(f"{one}:NAME" for one in VENDORS)
        hint = "" if vendor or settings.llm_base_url else f" Or name a vendor's model: {names}."
        raise Unconfigured(f"No model is configured: set {missing}.{hint}")
    if url := _at_base_url(settings, vendor):
        vendor, key = vendor or _BY_URL.get(url, ""), settings.llm_api_key
        if _is_own(vendor, url):
            key = key or _vendor_key(settings, vendor)
        return ModelRoute(name, vendor, model, url, key, built_in=False)
    url, key = VENDORS[vendor].url, _vendor_key(settings, vendor)
    return ModelRoute(name, vendor, model, url, key, built_in=True)


def require_sdk(route: ModelRoute) -> None:
    if route.vendor and VENDORS[route.vendor].needs_extra:
        require_extra(route.vendor, f"The model {route.name}", Unconfigured)


def gen_ai_provider(name: str) -> str:
    """The model's `gen_ai.provider.name`, from OpenTelemetry's GenAI conventions."""
    vendor = _split(name)[0]
    return {"": "openai", "google": "gcp.gemini"}.get(vendor, vendor)


def _split(name: str) -> tuple[str, str]:
    """Split `vendor:model`. Only a known vendor counts, since names like `qwen3:8b` exist."""
    vendor, colon, model = name.strip().partition(":")
    return (vendor.lower(), model.strip()) if colon and vendor.lower() in VENDORS else ("", name)


def _at_base_url(settings: Settings, vendor: str) -> str | None:
    """The base URL, if it applies: to names with no vendor, or with the default model's vendor."""
    return settings.llm_base_url if vendor in ("", _split(settings.llm_model)[0]) else None


def _is_own(vendor: str, url: str) -> bool:
    return bool(vendor) and f"{url}/".startswith(f"https://{host_of(VENDORS[vendor].url)}/")


def _vendor_key(settings: Settings, vendor: str) -> SecretStr | None:
    return next(filter(None, (getattr(settings, name) for name in VENDORS[vendor].keys)), None)
