"""The command path: from a line or typed arguments to one reply."""
