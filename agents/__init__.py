"""Agents that the server runs. `agents/` is a source root: openai-agents owns that import name."""
