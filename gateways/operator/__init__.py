"""What `toolrooms account` does, and its way into a running server."""
