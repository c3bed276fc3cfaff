"""The HTTP client, its address guard, and its adapters for the MCP and model SDKs."""
