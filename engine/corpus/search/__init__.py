"""Searching one corpus as of a date."""
