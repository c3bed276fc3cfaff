"""The worlds that ship with the server."""
