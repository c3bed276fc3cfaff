"""OAuth on the MCP door, for hosted clients that cannot be given a token."""
