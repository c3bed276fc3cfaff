"""A run: one agent's sealed visit to one date."""
