"""What a model costs: as the operator set it, or by the list that comes with genai-prices."""

from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from toolrooms.engine.failures import Unconfigured
from toolrooms.engine.hosts import host_of
from toolrooms.engine.models.routes import ModelRoute
from toolrooms.engine.settings import Settings
from toolrooms.engine.web.guard import is_loopback

if TYPE_CHECKING:
    from genai_prices.types import AbstractUsage, PriceCalculation

_SAMPLE_TOKENS = 1000


class ModelPrice(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    listed: bool = False
    """True if it is from genai-prices, which then also prices cached input and long prompts."""

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


def price_of(settings: Settings, route: ModelRoute, now: datetime) -> ModelPrice:
    """Raises Unconfigured for a paid model of unknown price. It loads the list: use a thread."""
    if settings.llm_prices and route.name in settings.llm_prices:
        return ModelPrice(*settings.llm_prices[route.name])
    listed = _listed(route, now)
    # The price settings describe the default model, and any unlisted model at the base URL.
    usual = route.name == settings.llm_model or not (listed or route.vendor)
    sent, written = (settings.llm_input_price, settings.llm_output_price) if usual else (None, None)
    if sent is not None and written is not None:
        return ModelPrice(sent, written)
    if known := listed or (ModelPrice(0, 0) if is_loopback(host_of(route.url)) else None):
        if sent is None and written is None:
            return known
        return ModelPrice(
            known.input if sent is None else sent, known.output if written is None else written
        )
    pair = f"{Settings.variable('llm_input_price')} and {Settings.variable('llm_output_price')}"
    by_name = f"{Settings.variable('llm_prices')}={route.name}=INPUT/OUTPUT"
    raise Unconfigured(
        f"The price of the model {route.name} is not known, so no spend cap could hold. "
        f"Set {pair if usual else by_name}, in dollars for a million tokens (0 if it is free)."
    )


def by_list(route: ModelRoute, usage: "AbstractUsage", now: datetime) -> "PriceCalculation":
    """Price the usage by genai-prices' bundled list, with no download. Raises LookupError."""
    from genai_prices import calc_price

    if route.vendor:
        return calc_price(usage, route.model, provider_id=route.vendor, genai_request_timestamp=now)
    return calc_price(usage, route.model, provider_api_url=route.url, genai_request_timestamp=now)


def _listed(route: ModelRoute, now: datetime) -> ModelPrice | None:
    from genai_prices import Usage

    sample = Usage(input_tokens=_SAMPLE_TOKENS, output_tokens=_SAMPLE_TOKENS)
    try:
        price = by_list(route, sample, now)
    except LookupError:
        return None
    scale = 10**6 // _SAMPLE_TOKENS
    return ModelPrice(float(price.input_price * scale), float(price.output_price * scale), True)
