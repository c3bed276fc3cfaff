"""Embedding documents and queries."""
