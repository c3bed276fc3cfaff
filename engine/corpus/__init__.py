"""Local corpora: fixed collections, each with its own index, searched offline."""
