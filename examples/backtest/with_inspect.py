"""An Inspect forecaster. It needs inspect-ai, mcp, openai and OPENAI_API_KEY."""

import os
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import mcp_server_http

toolrooms = mcp_server_http(
    url=os.environ["TOOLROOMS_MCP_URL"],
    headers={"Authorization": f"Bearer {os.environ['TOOLROOMS_TOKEN']}"},
    timeout=600,  # A call waits its turn at a slow service.
)
task = Task(
    dataset=[Sample(sys.stdin.read())],
    solver=[
        system_message("Research the question, then answer with the forecast tool."),
        use_tools(toolrooms),
        generate(),
    ],
    message_limit=40,
)
model = f"openai/{os.environ['MODEL']}"
(log,) = eval(task, model=model, model_args={"responses_api": False}, display="none")
sys.exit(log.error.message if log.error else 0)
