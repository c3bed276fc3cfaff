"""Feeds, sitemaps and pages that a corpus follows, and the capture of what is new in them."""
