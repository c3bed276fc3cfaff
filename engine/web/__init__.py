"""The guarded HTTP client and the page reader."""
