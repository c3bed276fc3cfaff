"""Toolrooms as an Inspect task. It needs inspect-ai, openai, OPENAI_API_KEY and MODEL.

python with_inspect.py gazette ../backtest/gazette.csv
"""

import asyncio
import json
import os
import sys

from inspect_ai import Task, eval_async
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.tool import ToolDef, ToolParams

from toolrooms import Environment


def as_tool(run, name, description, parameters):
    async def call(**kwargs: object) -> str:
        return await run.call(name, **kwargs)

    inputs = ToolParams(**parameters)
    for word, one in inputs.properties.items():
        one.description = one.description or word  # Inspect insists on one.
    return ToolDef(call, name, description, inputs).as_tool()


@solver
def forecast(env):
    async def solve(state, generate):
        async with env.run(env.items[state.metadata["place"]]) as run:
            state.user_prompt.text = run.prompt
            state.tools = [as_tool(run, **tool) for tool in run.tools]
            try:
                return await generate(state)
            finally:  # The message limit ends a sample with an exception.
                state.store.set("score", run.score)

    return solve


@scorer(metrics=[mean()])
def reward():
    async def score(state, target):
        return Score(value=state.store.get("score"))

    return score


async def main(corpus, questions):
    async with Environment(corpus=corpus, questions=questions) as env:
        samples = [Sample(item.question, metadata={"place": n}) for n, item in enumerate(env.items)]
        task = Task(dataset=samples, solver=forecast(env), scorer=reward(), message_limit=40)
        model = f"openai/{os.environ['MODEL']}"
        (log,) = await eval_async(task, model=model, model_args={"responses_api": False})
    if log.error:
        sys.exit(log.error.message)
    print(json.dumps([sample.scores["reward"].value for sample in log.samples]))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
