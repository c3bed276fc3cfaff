"""Search engines, a file each. `engine.search.registry` lists them."""
