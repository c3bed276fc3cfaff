"""Search engines, a file each, and the orchestrator that asks them."""
