"""Verbs that work everywhere, a file per family."""
