"""A scripted model behind the OpenAI-compatible route of the loopback upstream."""

import json

from tests.support.upstream import Answer

MODEL = "llm/v1/chat/completions"


def model_settings(upstream):
    """With prices, since a model on loopback is otherwise free."""
    prices = {"llm_input_price": "1", "llm_output_price": "4"}
    return {"llm_base_url": f"{upstream.base}/llm/v1", "llm_model": "scripted", **prices}


def model_variables(upstream, **changes):
    """The same, as environment variables."""
    settings = model_settings(upstream) | changes
    return {f"TOOLROOMS_{name.upper()}": str(value) for name, value in settings.items()}


def completion(said, **usage):
    """A reply with that text, or with that data as JSON."""
    message = {"role": "assistant", "content": said if isinstance(said, str) else json.dumps(said)}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, **usage}
    return Answer({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})


def script(upstream, *turns):
    """Answer each call with the next turn, and later calls with the last."""
    turns = [turn if isinstance(turn, Answer) else completion(turn) for turn in turns]
    upstream.on(MODEL, lambda request: turns.pop(0) if turns[1:] else turns[0])
