"""Inputs that are fetched: an address, a Hugging Face data set, or Common Crawl's news."""
