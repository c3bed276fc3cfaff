"""Connectors to MCP servers."""
