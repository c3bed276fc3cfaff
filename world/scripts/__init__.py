"""Room scripts: sandboxed Python as verbs and hooks."""
