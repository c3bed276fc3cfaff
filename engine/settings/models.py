"""Settings of the language model and of spending."""

from pydantic import Field

from toolrooms.engine.settings.core import Key, Url


class ModelSettings:
    """Models and spending"""

    llm_base_url: Url | None = Field(
        None, description="An OpenAI-compatible endpoint, such as `http://localhost:11434/v1`."
    )
    llm_model: str = Field("", description="The model to use there.")
    llm_api_key: Key | None = Field(None, description="Its key, if it needs one.")
    llm_seconds: float = Field(120, gt=0, description="Time allowed for one model call.")
    llm_max_tokens: int | None = Field(
        None, ge=1, description="The cap on an answer, thinking included; else 1,500 to 3,000."
    )
    llm_reasoning_effort: str = Field("", description="Such as `low`; `none` turns thinking off.")
    llm_temperature: float | None = Field(None, ge=0, le=2, description="Sent only if it is set.")
    llm_seed: int | None = Field(None, description="Sent only if it is set.")
    llm_input_price: float = Field(
        1, ge=0, description="Dollars per million input tokens, where the reply gives no cost."
    )
    llm_output_price: float = Field(
        4, ge=0, description="The same for output. Set both to 0 for a local model."
    )
    spend_cap: float = Field(50, ge=0, description="Dollars that the world may spend in a UTC day.")
    entity_spend_cap: float = Field(5, ge=0, description="The same for one entity.")
