"""Accounts, their passwords and their credentials."""
