"""Each vendor's pydantic-ai model, and how it is told the reasoning effort. Slow to import.

The effort is sent in the vendor's own field wherever there is one. The library's common setting
would round it to a level that the model has, or drop it for a model that it does not know.
"""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, cast, get_args

from openai.types.chat import ChatCompletion
from pydantic_ai.models import Model
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ThinkingEffort

from toolrooms.engine.failures import Unconfigured
from toolrooms.engine.models.routes import ModelRoute
from toolrooms.engine.settings import Settings


class VendorModel(NamedTuple):
    model: Model
    options: dict[str, Any]
    """Model settings for every request."""
    thinking_tokens: int = 0
    """A fixed allowance for thinking, which the token cap must hold as well as the answer."""


class _CompatibleModel(OpenAIChatModel):
    """For servers that only resemble OpenAI's."""

    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        reply = response.model_dump(warnings=False)
        reply |= {"object": "chat.completion", "id": str(reply["id"] or ""), "created": 0}
        reply |= {"model": reply["model"] or self.model_name, "usage": None}
        reply["choices"] = [_choice(choice) for choice in reply["choices"] or ()]
        completion = LenientChatCompletion.model_validate(reply)
        if (usage := response.usage) and isinstance(usage.prompt_tokens, int):
            # Gemini leaves thinking out of `completion_tokens`, but bills it.
            rest = (usage.total_tokens or 0) - usage.prompt_tokens
            usage.completion_tokens = max(usage.completion_tokens or 0, rest)
            completion.usage = usage
        return completion


def _choice(choice: dict[str, Any]) -> dict[str, Any]:
    message: dict[str, Any] = (choice["message"] or {}) | {"role": "assistant"}
    for call in message.get("tool_calls") or ():
        arguments = call["function"]["arguments"] or ""
        call["function"]["arguments"] = (
            arguments if isinstance(arguments, str) else json.dumps(arguments)
        )
        call["id"] = str(call["id"] or "")
    return choice | {"index": 0, "message": message}


def _compatible(route: ModelRoute, access: dict[str, Any], effort: str) -> VendorModel:
    # A name says little about the server, so assume nothing from it. Ollama reads only max_tokens.
    profile = OpenAIModelProfile(
        supports_json_schema_output=True,
        openai_supports_strict_tool_definition=False,
        openai_chat_supports_max_completion_tokens=False,
    )
    provider = OpenAIProvider(**access)
    # We retry ourselves. As a model setting, this would copy the client for every request.
    provider.client.max_retries = 0
    model = _CompatibleModel(route.model, provider=provider, profile=lambda usual: profile)
    provider.client.chat.completions  # noqa: B018  The SDK imports this on first use.
    return VendorModel(model, {"openai_reasoning_effort": effort} if effort else {})


def _openai(route: ModelRoute, access: dict[str, Any], effort: str) -> VendorModel:
    provider = OpenAIProvider(**access)
    provider.client.max_retries = 0
    provider.client.responses  # noqa: B018
    options: dict[str, Any] = {"openai_store": False}  # Thinking comes back encrypted instead.
    if effort:
        options["openai_reasoning_effort"] = effort
    profile = OpenAIModelProfile()
    if not re.search("gpt-[34]|chat", route.model):
        # pydantic-ai assumes that a model it does not know has no reasoning.
        profile["openai_supports_encrypted_reasoning_content"] = True
        options["openai_send_reasoning_ids"] = True
    model = OpenAIResponsesModel(route.model, provider=provider, profile=profile)
    return VendorModel(model, options)


def _openrouter(route: ModelRoute, access: dict[str, Any], effort: str) -> VendorModel:
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    provider = OpenRouterProvider(**access)
    provider.client.max_retries = 0
    provider.client.chat.completions  # noqa: B018
    options = {"openrouter_reasoning": {"effort": effort}} if effort else {}
    return VendorModel(OpenRouterModel(route.model, provider=provider), options)


def _anthropic(route: ModelRoute, access: dict[str, Any], effort: str) -> VendorModel:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(**access)
    provider.client.max_retries = 0
    provider.client.beta.messages  # noqa: B018
    model = AnthropicModel(route.model, provider=provider)
    if effort in ("", "none"):
        return VendorModel(model, {"thinking": False} if effort else {})
    level = _level(route, effort)
    if model.profile.get("anthropic_supports_adaptive_thinking"):
        exact = "low" if level == "minimal" else level
        return VendorModel(
            model, {"anthropic_thinking": {"type": "adaptive"}, "anthropic_effort": exact}
        )
    budget = ANTHROPIC_THINKING_BUDGET_MAP[level]
    thinking = {"type": "enabled", "budget_tokens": budget}
    return VendorModel(model, {"anthropic_thinking": thinking}, budget)


def _google(route: ModelRoute, access: dict[str, Any], effort: str) -> VendorModel:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    model = GoogleModel(route.model, provider=GoogleProvider(**access))
    once: dict[str, Any] = {"max_retries": 0}
    if effort in ("", "none"):
        return VendorModel(model, once | {"thinking": False} if effort else once)
    level, profile = _level(route, effort), model.profile
    if profile.get("supports_thinking") and not profile.get("google_supports_thinking_level", True):
        return VendorModel(model, once | {"thinking": level})  # It takes a number of tokens.
    return VendorModel(model, once | {"google_thinking_config": {"thinking_level": level.upper()}})


def _level(route: ModelRoute, effort: str) -> ThinkingEffort:
    if effort not in (levels := get_args(ThinkingEffort)):
        setting = Settings.variable("llm_reasoning_effort")
        raise Unconfigured(
            f"For {route.name}, {setting} must be none, {', '.join(levels)} or unset."
        )
    return cast(ThinkingEffort, effort)


MAKERS: dict[str, Callable[[ModelRoute, dict[str, Any], str], VendorModel]] = {
    "": _compatible,
    "openai": _openai,
    "openrouter": _openrouter,
    "anthropic": _anthropic,
    "google": _google,
}
"""By vendor. Each takes the route, its provider's arguments and the effort."""
