"""Toolrooms as a `verifiers` environment. It needs verifiers 0.2, OPENAI_API_KEY and MODEL.

python with_verifiers.py gazette ../backtest/gazette.csv
"""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack

import verifiers as vf
from datasets import Dataset

from toolrooms import Environment


class Forecasting(vf.ToolEnv):
    """Give this to a trainer, for as long as `env` is open."""

    def __init__(self, env, prompts):
        rows = [{"question": text, "info": {"place": n}} for n, text in enumerate(prompts)]
        super().__init__(dataset=Dataset.from_list(rows), rubric=vf.Rubric([score]), max_turns=20)
        self.env, self.open_runs = env, {}

    async def setup_state(self, state):
        ending = AsyncExitStack()
        run = await ending.enter_async_context(self.env.run(self.env.items[state["info"]["place"]]))
        self.open_runs[state["trajectory_id"]] = run, ending
        state["tool_defs"] = [vf.Tool(**tool) for tool in run.tools]
        return state

    async def env_response(self, messages, state, **kwargs):
        run, _ = self.open_runs[state["trajectory_id"]]
        replies = []
        for call in messages[-1].tool_calls:
            try:
                text = await run.call(call.name, **json.loads(call.arguments))
            except (ValueError, TypeError):
                text = "The arguments must be a JSON object."
            replies.append(vf.ToolMessage(role="tool", content=text, tool_call_id=call.id))
        return replies

    @vf.cleanup
    async def end_run(self, state):
        run, ending = self.open_runs.pop(state["trajectory_id"])
        await ending.aclose()
        state["score"] = run.score


def score(state):
    return state["score"]


async def main(corpus, questions):
    async with Environment(corpus=corpus, questions=questions) as env:
        prompts = []
        for item in env.items:
            async with env.run(item) as run:
                prompts.append(run.prompt)
        address = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
        client = vf.ClientConfig(api_base_url=address, api_key_var="OPENAI_API_KEY")
        forecasting = Forecasting(env, prompts)
        results = await forecasting.evaluate(client, os.environ["MODEL"], rollouts_per_example=2)
    print(json.dumps([rollout["reward"] for rollout in results["outputs"]]))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
