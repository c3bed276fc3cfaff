"""One pipeline (plan, search, read, quote, verify), and the judgements that are built on it."""
