"""An openai-agents forecaster. It needs openai-agents and OPENAI_API_KEY."""

import asyncio
import os
import sys

from agents import Agent, Runner, set_default_openai_api, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp


async def main() -> None:
    set_default_openai_api("chat_completions")  # Which any compatible endpoint has.
    set_tracing_disabled(True)
    async with MCPServerStreamableHttp(
        {
            "url": os.environ["TOOLROOMS_MCP_URL"],
            "headers": {"Authorization": f"Bearer {os.environ['TOOLROOMS_TOKEN']}"},
        },
        client_session_timeout_seconds=600,  # A call waits its turn at a slow service.
    ) as toolrooms:
        agent = Agent(
            name="Forecaster",
            model=os.environ["MODEL"],
            instructions="Research the question, then answer with the forecast tool.",
            mcp_servers=[toolrooms],
        )
        print((await Runner.run(agent, sys.stdin.read())).final_output)


asyncio.run(main())
