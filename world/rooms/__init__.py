"""The kits that a room can mount, each with its replies."""
