"""Entities, rooms, accounts, verbs and the dispatcher."""
