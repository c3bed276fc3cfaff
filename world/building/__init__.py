"""Building from inside: edits kept as versions, and laid over the world file."""
