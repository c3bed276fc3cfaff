"""The MCP door: any room as a server, or the whole world, over HTTP or stdio."""
