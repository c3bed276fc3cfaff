"""Macros and MCP connectors."""
