"""Agents' calls that are held until a person agrees."""
