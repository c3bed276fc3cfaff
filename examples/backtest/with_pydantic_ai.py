"""A pydantic-ai forecaster. It needs pydantic-ai-slim[openai,mcp] and OPENAI_API_KEY."""

import os
import sys

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset

toolrooms = MCPToolset(
    os.environ["TOOLROOMS_MCP_URL"],
    headers={"Authorization": f"Bearer {os.environ['TOOLROOMS_TOKEN']}"},
    read_timeout=600,  # A call waits its turn at a slow service.
)
agent = Agent(
    f"openai-chat:{os.environ['MODEL']}",
    instructions="Research the question, then answer with the forecast tool.",
    toolsets=[toolrooms],
)
print(agent.run_sync(sys.stdin.read()).output)
