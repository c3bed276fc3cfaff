"""LLM agents that live in rooms."""
