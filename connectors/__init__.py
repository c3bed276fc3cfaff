"""Outside servers whose tools become verbs."""
