"""Keeping and sharing work: boards, watches, timed scripts and a room's members."""
