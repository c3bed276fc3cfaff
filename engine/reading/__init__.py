"""From an address to a page's text."""
