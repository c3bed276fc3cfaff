"""Settings of the language model and of spending."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from pydantic_settings import NoDecode

from toolrooms.engine.settings.core import Key, Url, vendor

_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def _prices(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    entries = [entry.rpartition("=") for entry in value.split(",") if entry.strip()]
    if not all(name and price.count("/") == 1 for name, _, price in entries):
        raise ValueError("write NAME=INPUT/OUTPUT for each model, such as openai:new=2/8,qwen3=0/0")
    return {name.strip(): price.split("/") for name, _, price in entries}


_Prices = Annotated[dict[str, tuple[_Dollars, _Dollars]], BeforeValidator(_prices)]


class ModelSettings:
    """Models and spending"""

    llm_model: str = Field(
        "",
        description="`openai:NAME`, `anthropic:NAME`, `google:NAME`, `openrouter:NAME`, "
        "or a name at the base URL.",
    )
    anthropic_api_key: Key | None = vendor("ANTHROPIC_API_KEY", "Anthropic's models.")
    google_api_key: Key | None = vendor("GOOGLE_API_KEY", "Google's models.")
    gemini_api_key: Key | None = vendor("GEMINI_API_KEY", "The same, if that is not set.")
    llm_base_url: Url | None = Field(
        None, description="An OpenAI-compatible endpoint, such as `http://localhost:11434/v1`."
    )
    llm_api_key: Key | None = Field(None, description="Its key, if it needs one.")
    llm_seconds: float = Field(120, gt=0, description="Time allowed for one model call.")
    llm_at_once: int = Field(
        16, ge=1, le=128, description="Requests under way at one vendor or base URL."
    )
    llm_max_tokens: int | None = Field(
        None, ge=1, description="The cap on an answer, thinking included; else 1,500 to 3,000."
    )
    llm_reasoning_effort: str = Field("", description="Such as `low`; `none` turns thinking off.")
    llm_temperature: float | None = Field(None, ge=0, le=2, description="Sent only if it is set.")
    llm_seed: int | None = Field(None, description="Sent only if it is set.")
    llm_input_price: _Dollars | None = Field(
        None, description="The model's dollars per million input tokens; else its listed price."
    )
    llm_output_price: _Dollars | None = Field(None, description="The same for output.")
    llm_prices: Annotated[_Prices | None, NoDecode] = Field(
        None, description="Both prices for other models, such as `openai:new=2/8,qwen3=0/0`."
    )
    spend_cap: float = Field(50, ge=0, description="Dollars that the world may spend in a UTC day.")
    entity_spend_cap: float = Field(5, ge=0, description="The same for one entity.")
