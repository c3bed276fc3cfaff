"""Accounts, their passwords and their tokens."""
