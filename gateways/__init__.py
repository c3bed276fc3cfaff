"""Doors into the world: bytes to lines, replies to bytes."""
