"""Storage, HTTP, search, reading, corpora and models. Nothing here imports `world`."""
