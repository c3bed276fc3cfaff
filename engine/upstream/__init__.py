"""Asking outside services: shared calls, their availability, limits and spend."""
